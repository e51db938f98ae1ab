"""Random floor plans: one to three rooms with pillars and hazards, and a start and goal in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np

from fewbits.arrays import as_count
from fewbits.envs.cells import (
    FLOOR,
    GOAL,
    HAZARD,
    START,
    WALL,
    Cells,
    Position,
    find,
    paint,
    solvable,
)
from fewbits.errors import InputError

Item = TypeVar("Item")
Room = tuple[range, range]

MAX_SIZE = 1000
SIDES = ("east", "west", "anywhere")


@dataclass(frozen=True)
class Floorplan:
    """A square of `size` x `size` cells inside a wall, divided into `rooms` joined by doorways."""

    size: int = 7
    rooms: int = 1
    pillars: int = 4
    hazards: int = 2

    def __post_init__(self) -> None:
        as_count(self.rooms, "rooms", high=3)
        as_count(self.size, "size", low=3 if self.rooms == 1 else 5, high=MAX_SIZE)
        for name in ("pillars", "hazards"):
            as_count(getattr(self, name), name, low=0)
        if self.pillars + self.hazards > self.size**2 // 2:
            raise InputError(
                f"{self.pillars} pillars and {self.hazards} hazards would fill more than half of a "
                f"room of size {self.size}; ask for fewer, or a larger size"
            )

    def draw(self, goals: str, rng: np.random.Generator) -> Cells | None:
        """Draw a map with the start in the first room and the goal in the last. None is a miss."""
        cells, rooms = self._divide(rng)
        first, last = (list(product(*room)) for room in (rooms[0], rooms[-1]))
        marked = self.place(cells, first, last, goals, rng)
        return marked and self.furnish(marked, rng)

    def empty(self) -> Cells:
        """Return the outer wall with nothing in it."""
        edge = WALL * (self.size + 2)
        return (edge, *[WALL + FLOOR * self.size + WALL] * self.size, edge)

    def place(
        self,
        cells: Cells,
        starts: Sequence[Position],
        ends: Sequence[Position],
        goals: str,
        rng: np.random.Generator,
    ) -> Cells | None:
        """Mark a start among `starts` and a goal among `ends`, on the side named by `goals`.

        They share no row or column, so that no single repeated move solves the task.
        """
        if goals not in SIDES:
            raise InputError(f"goals must be one of {', '.join(SIDES)}, not {goals!r}")
        start, goal = pick(starts, rng), pick(ends, rng)
        side = {"east": 1, "west": -1}.get(goals)
        if side and side * (2 * goal[1] - self.size - 1) <= 0:
            return None
        apart = abs(start[0] - goal[0]), abs(start[1] - goal[1])
        if min(apart) == 0 or sum(apart) <= self.size // 2:
            return None
        return paint(paint(cells, START, [start]), GOAL, [goal])

    def furnish(self, cells: Cells, rng: np.random.Generator) -> Cells | None:
        """Add pillars and hazards. None if they cut the goal off from the start."""
        floor = find(cells, FLOOR)
        spots = [floor[i] for i in rng.permutation(len(floor))[: self.pillars + self.hazards]]
        furnished = paint(paint(cells, WALL, spots[: self.pillars]), HAZARD, spots[self.pillars :])
        return furnished if solvable(furnished) else None

    def _divide(self, rng: np.random.Generator) -> tuple[Cells, list[Room]]:
        inside = range(1, self.size + 1)
        cells, rooms = self.empty(), [(inside, inside)]
        axis = int(rng.integers(2))
        for _ in range(self.rooms - 1):
            room = rooms.pop()
            across, along = room[axis], room[1 - axis]
            cut, doorway = pick(across[2:-2], rng), pick(along, rng)
            wall = [(cut, i) if axis == 0 else (i, cut) for i in along if i != doorway]
            cells = paint(cells, WALL, wall)
            halves = [range(across.start, cut), range(cut + 1, across.stop)]
            for half in halves[:: pick((1, -1), rng)]:
                rooms.append((half, along) if axis == 0 else (along, half))
            axis = 1 - axis
        return cells, rooms


def pick(items: Sequence[Item], rng: np.random.Generator) -> Item:
    """Return one of the items, each as likely as the next."""
    return items[int(rng.random() * len(items))]
