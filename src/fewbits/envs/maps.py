"""Tasks from maps typed as text. Generated rooms and lakes are built here too."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fewbits.arrays import Floats, Ints, as_number
from fewbits.envs.cells import (
    FLOOR,
    GOAL,
    HAZARD,
    MOVE_NAMES,
    MOVES,
    START,
    WALL,
    Cells,
    as_array,
)
from fewbits.envs.features import observe
from fewbits.errors import InputError
from fewbits.mdp import MDP, Grid

MAX_CELLS = 4_000_000

_SPELLINGS = str.maketrans("Ff sgh", FLOOR * 3 + START + GOAL + HAZARD)
_STRANGER = re.compile(f"[^{re.escape(FLOOR + WALL + START + GOAL + HAZARD)}]")
_LEGEND = "use # for a wall, . for floor, S for a start, G for a goal and H for a hazard"
_VEERS = (np.arange(4)[:, None] + (0, -1, 1)) % 4
"""For each action, the move intended and the two at right angles to it."""


@dataclass(frozen=True)
class Rules:
    """How a map becomes a task.

    Attributes:
        slip: The chance of moving at a right angle to the move intended, half to each side.
        discount: The discount. Reaching a goal pays 1, and a goal or a hazard ends the episode.
        observation: Features joined by "+": state, position, offset (to the goal), direction
            (the offset's signs), view, and colour.
        radius: How many cells the view reaches in each direction.
        colour: The colour of the walls: a nuisance feature that says nothing about the task.
    """

    slip: float = 0.1
    discount: float = 0.95
    observation: str = "direction+view"
    radius: int = 1
    colour: str = "grey"


@dataclass(frozen=True, eq=False, repr=False)
class MapGrid(Grid):
    """A grid that remembers its rules, so that its task can be written down and built again."""

    rules: Rules = field(default_factory=Rules)


def from_map(rows: str | Iterable[str], *, name: str = "", family: str = "", **rules: Any) -> MDP:
    """Build a task from a map, given as lines of text or as a list of rows.

    `#` is a wall, `.` floor, `S` a start, `G` a goal and `H` a hazard; FrozenLake's `F` is floor
    too. The states are the cells other than walls, in reading order, and the actions are left,
    down, right and up. Other keywords are the fields of `Rules`.
    """
    return build(parse_map(rows), Rules(**rules), name, family)


def read_map(
    path: str | PathLike[str], *, name: str | None = None, family: str = "", **rules: Any
) -> MDP:
    """Build a task from a UTF-8 text file that holds one map, as `from_map` reads it."""
    file = Path(path)
    try:
        if file.stat().st_size > 4 * MAX_CELLS:
            raise InputError(f"{file} is too large: a map may have {MAX_CELLS:,} cells")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the map {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save the map as UTF-8") from None
    cells = parse_map(text, str(file))
    return build(cells, Rules(**rules), file.stem if name is None else name, family)


def parse_map(rows: str | Iterable[str], source: str = "the map") -> Cells:
    """Return the rows in the cell alphabet, without indentation or blank lines around them."""
    lines = rows.splitlines() if isinstance(rows, str) else ["".join(row) for row in rows]
    numbered = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if not numbered:
        raise InputError(f"{source} is empty; {_LEGEND}")
    if sum(map(len, lines)) > MAX_CELLS:
        raise InputError(f"{source} is too large: a map may have {MAX_CELLS:,} cells")
    if all(set(line[1::2]) <= {" "} for _, line in numbered):  # Spaced out to look square.
        numbered = [(number, line[::2]) for number, line in numbered]
    cells = tuple(line.translate(_SPELLINGS) for _, line in numbered)
    _check_rows(cells, [number for number, _ in numbered], source)
    for kind, word in ((START, "start"), (GOAL, "goal")):
        if not any(kind in row for row in cells):
            raise InputError(f"{source} has no {word}; mark one with {kind}")
    return cells


def _check_rows(cells: Cells, numbers: list[int], source: str) -> None:
    for number, row in zip(numbers, cells, strict=True):
        if stranger := _STRANGER.search(row):
            raise InputError(f"{source}, line {number}: {stranger[0]!r} is not a cell; {_LEGEND}")
    for index, (number, row) in enumerate(zip(numbers, cells, strict=True)):
        if number != numbers[0] + index:
            raise InputError(
                f"{source}, line {number - 1}: a blank line splits the map; remove it, or give "
                "each map separately"
            )
        if len(row) != len(cells[0]):
            raise InputError(
                f"{source}, line {number}: the row has {len(row)} cells, but the first has "
                f"{len(cells[0])}; make the rows equally long, with . for floor at their ends"
            )


def build(cells: Cells, rules: Rules, name: str = "", family: str = "") -> MDP:
    """Build the task on a map that is known to be valid."""
    slip = as_number(rules.slip, "slip", low=0, high=1)
    array = as_array(cells)
    positions = np.argwhere(array != WALL)
    kinds = array[array != WALL]
    live = (kinds != GOAL) & (kinds != HAZARD)
    landings = _neighbours(array.shape, positions)[:, _VEERS]
    chances = np.array([1 - slip, slip / 2, slip / 2])
    onward = live[landings] & live[:, None, None]
    starts = kinds == START
    return MDP(
        _transitions(landings, onward * chances),
        ((kinds == GOAL)[landings] @ chances) * live[:, None],
        starts / starts.sum(),
        rules.discount,
        observe(cells, positions, rules.observation, rules.radius, rules.colour),
        ~onward @ chances,
        name=name,
        family=family,
        grid=MapGrid(cells, positions, np.array(MOVES), None, MOVE_NAMES, rules),
    )


def _neighbours(shape: tuple[int, ...], positions: Ints) -> Ints:
    """The state (S, 4) that each move reaches. Walls and the map's edge stop it."""
    states = np.arange(len(positions))
    numbers = np.full((shape[0] + 2, shape[1] + 2), -1)
    numbers[positions[:, 0] + 1, positions[:, 1] + 1] = states
    beside = positions[:, None] + MOVES + 1
    reached = numbers[beside[..., 0], beside[..., 1]]
    return np.where(reached < 0, states[:, None], reached)


def _transitions(landings: Ints, chances: Floats) -> sparse.csr_array:
    n_states, n_actions, n_outcomes = landings.shape
    row_starts = np.arange(0, landings.size + 1, n_outcomes, dtype=np.int32)
    parts = (chances.ravel(), landings.astype(np.int32).ravel(), row_starts)
    return sparse.csr_array(parts, shape=(n_states * n_actions, n_states))
