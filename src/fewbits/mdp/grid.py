"""Where a task's states lie on a map. Only drawing reads this."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Ints
from fewbits.errors import InputError
from fewbits.mdp.matrices import frozen


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A map, and the place of each state on it.

    Attributes:
        cells: The map's rows, one ASCII character a cell.
        positions: (S, 2), the row and column of each state. States may share a cell.
        moves: (A, 2), how each action changes the row and column; None if a heading decides.
        headings: (S,), the way that each state faces, or None.
        action_names: A name for each action, or none at all.
    """

    cells: tuple[str, ...]
    positions: Ints
    moves: Ints | None = None
    headings: Ints | None = None
    action_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(cells=tuple(self.cells), action_names=tuple(self.action_names))
        for name in ("positions", "moves", "headings"):
            if (given := getattr(self, name)) is not None:
                vars(self)[name] = frozen(np.array(given, dtype=np.int64))

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns."""
        return len(self.cells), max(map(len, self.cells), default=0)

    def check(self, n_states: int, n_actions: int) -> None:
        """Refuse a grid that does not describe a task of this size."""
        shapes = {"positions": (n_states, 2), "moves": (n_actions, 2), "headings": (n_states,)}
        for name, shape in shapes.items():
            if (given := getattr(self, name)) is not None and given.shape != shape:
                raise InputError(f"grid.{name} has shape {given.shape}; it must be {shape}")
        if len(self.action_names) not in (0, n_actions):
            raise InputError(f"grid.action_names must name all {n_actions} actions")
        outside = (self.positions < 0) | (self.positions >= self.shape)
        if outside.any():
            raise InputError(f"grid.positions[{np.argwhere(outside)[0, 0]}] lies outside the map")

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        """The grid as arrays for an npz file, under names that start with `prefix`."""
        parts = {field.name: getattr(self, field.name) for field in fields(Grid)}
        return {f"{prefix}_{name}": np.array(v) for name, v in parts.items() if v is not None}

    @staticmethod
    def from_arrays(arrays: Mapping[str, NDArray[Any]], prefix: str) -> "Grid":
        """The grid that `to_arrays` stored."""
        cells, names = (
            tuple(map(str, np.ravel(arrays.get(f"{prefix}_{name}", ()))))
            for name in ("cells", "action_names")
        )
        moves, headings = (arrays.get(f"{prefix}_{name}") for name in ("moves", "headings"))
        return Grid(cells, arrays[f"{prefix}_positions"], moves, headings, names)

    def __repr__(self) -> str:
        return f"Grid({self.shape[0]} x {self.shape[1]}, {len(self.positions)} states)"
