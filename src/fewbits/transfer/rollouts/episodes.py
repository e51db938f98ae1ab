"""Logged episodes as arrays of codes, and the labels that stand for rich observations."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from fewbits.arrays import Bools, Floats, Ints
from fewbits.errors import InputError
from fewbits.mdp.observations import as_labels

Names = str | int | Iterable[str | int]


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """E episodes of N steps in all, in order of task, episode and time.

    Attributes:
        tasks: The name of each task code.
        observations: The label of each observation code.
        actions: The label of each action code.
        task: (E,), each episode's task.
        terminated: (E,), whether it truly ended. Any other episode was cut short.
        starts: (E + 1,), each episode's first step, and then N.
        observation: (N,), what was seen before acting.
        action: (N,).
        reward: (N,).
        observation_columns: How many columns of the table made an observation.
    """

    tasks: tuple[str, ...]
    observations: tuple[Hashable, ...]
    actions: tuple[Hashable, ...]
    task: Ints
    terminated: Bools
    starts: Ints
    observation: Ints
    action: Ints
    reward: Floats
    observation_columns: int = 1

    def find_tasks(self, names: Names, argument: str) -> list[int]:
        """The codes of tasks given by name, or by a pattern such as "train*"."""
        codes = {name: code for code, name in enumerate(self.tasks)}
        found: list[int] = []
        for name in map(str, [names] if isinstance(names, str | int | np.integer) else names):
            if name in codes:
                found.append(codes[name])
            elif matches := [code for task, code in codes.items() if fnmatchcase(task, name)]:
                found += matches
            else:
                close = difflib.get_close_matches(name, self.tasks, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"they are {self.listing()}"
                raise InputError(f"{argument}: the episodes have no task {name!r}; {hint}")
        if not found:
            raise InputError(f"{argument} is empty; name one or more of {self.listing()}")
        return list(dict.fromkeys(found))

    def listing(self, most: int = 8) -> str:
        """The first few tasks, for a message."""
        more = f" and {len(self.tasks) - most:,} more" if len(self.tasks) > most else ""
        return ", ".join(repr(name[:40]) for name in self.tasks[:most]) + more

    def __repr__(self) -> str:
        return (
            f"Episodes({len(self.task):,} episodes of {len(self.tasks):,} tasks; "
            f"{len(self.reward):,} steps, {len(self.observations):,} observations, "
            f"{len(self.actions):,} actions)"
        )


class Labeller:
    """Makes observations hashable: an array becomes nested tuples, and a dict its sorted items."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, Hashable] = {}

    def __call__(self, value: Any) -> Hashable:
        """The label of one observation. Equal arrays share one copy of theirs."""
        if isinstance(value, Mapping):
            return tuple((key, self(value[key])) for key in sorted(value, key=str))
        if isinstance(value, list | tuple):
            return tuple(map(self, value))
        if not isinstance(value, np.ndarray) or value.dtype == object:
            return as_labels([value], "observation")[0]
        key = value.dtype, value.shape, value.tobytes()
        if key not in self._arrays:
            self._arrays[key] = as_labels([value], "observation")[0]
        return self._arrays[key]


def object_column(labels: Iterable[Hashable]) -> np.ndarray[Any, Any]:
    """One cell for each label, even where they are tuples of equal length."""
    return np.fromiter(labels, dtype=object)
