"""Observation maps for grids: what an agent can see from its cell."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Ints, as_count
from fewbits.envs.cells import FLOOR, GOAL, START, WALL, Cells, as_array
from fewbits.errors import InputError

MAX_RADIUS = 10


@dataclass(frozen=True)
class _Scene:
    cells: Cells
    positions: Ints
    radius: int
    colour: str


def observe(
    cells: Cells, positions: Ints, observation: str, radius: int = 1, colour: str = "grey"
) -> Sequence[Hashable]:
    """Label each of `positions` (S, 2) with features joined by "+", such as "direction+view".

    One feature gives its own value, and several give a tuple in the order of `FEATURES`.
    """
    scene = _Scene(cells, positions, as_count(radius, "radius", high=MAX_RADIUS), colour)
    columns = [FEATURES[name](scene) for name in feature_names(observation)]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))


def feature_names(observation: str) -> list[str]:
    """Return the features that `observation` names, in a fixed order."""
    names = {name.strip() for name in str(observation).split("+")}
    if not names <= FEATURES.keys():
        raise InputError(
            f"observation {observation!r} is unknown; join any of {', '.join(FEATURES)} with '+'"
        )
    return [name for name in FEATURES if name in names]


def _pairs(array: Ints) -> list[Hashable]:
    return list(zip(*array.T.tolist(), strict=True))


def _goal_offsets(scene: _Scene) -> Ints:
    """Rows and columns to the nearest goal, ignoring walls."""
    elsewhere = as_array(scene.cells) != GOAL
    goals: NDArray[np.signedinteger] = np.argwhere(~elsewhere)
    if not len(goals):
        raise InputError("this map has no fixed goal, so it has no offset or direction to observe")
    if len(goals) > 1:
        from scipy.ndimage import distance_transform_cdt  # Slow to import, and seldom needed.

        _, nearest = distance_transform_cdt(elsewhere, "taxicab", return_indices=True)
        goals = nearest[:, scene.positions[:, 0], scene.positions[:, 1]].T
    return np.asarray(goals - scene.positions, dtype=np.int64)


def _views(scene: _Scene) -> list[Hashable]:
    """The square around each position as text, such as "###/..G/.H."; outside is wall."""
    radius, side = scene.radius, 2 * scene.radius + 1
    margin = WALL * radius
    rows = [margin + row.replace(START, FLOOR) + margin for row in scene.cells]
    edge = [WALL * len(rows[0])] * radius
    rows = edge + rows + edge
    return [
        "/".join([line[column : column + side] for line in rows[row : row + side]])
        for row, column in scene.positions.tolist()
    ]


FEATURES: dict[str, Callable[[_Scene], Sequence[Hashable]]] = {
    "state": lambda scene: range(len(scene.positions)),
    "position": lambda scene: _pairs(scene.positions),
    "offset": lambda scene: _pairs(_goal_offsets(scene)),
    "direction": lambda scene: _pairs(np.sign(_goal_offsets(scene))),
    "view": _views,
    "colour": lambda scene: [scene.colour] * len(scene.positions),
}
