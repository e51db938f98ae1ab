"""The one alphabet in which every source of tasks describes its map."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewbits.errors import InputError
from fewbits.mdp import MDP

Cells = tuple[str, ...]
Position = tuple[int, int]

FLOOR, WALL, START, GOAL, HAZARD = ".", "#", "S", "G", "H"
DOOR, OBJECT, LANDMARK = "D", "O", "L"
OUTSIDE = " "
FENCED_FLOOR, FENCED_LANDMARK = "|", "!"
"""A floor or landmark with a thin wall along its right side, as in Taxi."""

MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))
MOVE_NAMES = ("left", "down", "right", "up")
"""FrozenLake's order, so that its policies run on rooms and typed maps too."""

_WITHOUT_ENDPOINTS = str.maketrans(START + GOAL, FLOOR + FLOOR)


def as_array(cells: Cells) -> NDArray[np.str_]:
    """Return the map with one character in each entry."""
    return np.array(cells).view("U1").reshape(len(cells), -1)


def find(cells: Cells, kind: str) -> list[Position]:
    """Return the row and column of each cell of one kind, in reading order."""
    return [(r, c) for r, row in enumerate(cells) for c, cell in enumerate(row) if cell == kind]


def paint(cells: Cells, kind: str, positions: Iterable[Position]) -> Cells:
    """Return the map with some cells changed to `kind`."""
    rows = list(cells)
    for row, column in positions:
        rows[row] = rows[row][:column] + kind + rows[row][column + 1 :]
    return tuple(rows)


def solvable(cells: Cells) -> bool:
    """Whether a path over floor leads from the first start to a goal."""
    width = len(cells[0]) + 1
    flat = WALL.join(cells) + WALL * (width + 1)  # Steps off any edge land on a wall.
    found = [flat.index(START)]
    seen = set(found)
    for here in found:
        for there in (here - 1, here + 1, here - width, here + width):
            if flat[there] == GOAL:
                return True
            if flat[there] == FLOOR and there not in seen:
                seen.add(there)
                found.append(there)
    return False


def without_endpoints(cells: Cells) -> Cells:
    """Return the map with its starts and goals turned into floor."""
    return tuple(row.translate(_WITHOUT_ENDPOINTS) for row in cells)


def layout_of(task: MDP) -> Cells:
    """Return a task's walls, hazards and objects: its map without the start and the goal."""
    if task.grid is None:
        raise InputError(f"{task!r} has no grid, so it has no layout")
    return without_endpoints(task.grid.cells)
