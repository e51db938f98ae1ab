"""Sets of generated tasks in which no layout repeats: rooms, frozen lakes, and a ladder."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fewbits.arrays import Seed, as_count, as_number
from fewbits.envs.cells import (
    FLOOR,
    GOAL,
    HAZARD,
    START,
    Cells,
    find,
    layout_of,
    paint,
    solvable,
    without_endpoints,
)
from fewbits.envs.distinct import MAX_TASKS, distinct
from fewbits.envs.floorplans import MAX_SIZE, Floorplan, pick
from fewbits.envs.maps import Rules, build
from fewbits.errors import InputError
from fewbits.mdp import MDP

LADDER_FAMILIES = ("new positions", "new layouts", "inverted goals", "two rooms")
COLOURS = ("grey", "red", "green", "blue", "purple", "yellow")
LAKE_RULES = Rules(slip=2 / 3, discount=0.99)

MAX_TOTAL_CELLS = 20_000_000

Avoid = Iterable[MDP] | frozenset[Cells]
"""Tasks whose layouts are taken, or those layouts themselves."""

_ROOM_REMEDY = "ask for fewer, or change size, pillars or hazards"


def rooms(
    count: int,
    *,
    size: int = 7,
    rooms: int = 1,
    pillars: int = 4,
    hazards: int = 2,
    goals: str = "anywhere",
    family: str = "rooms",
    avoid: Avoid = (),
    rng: Seed = 0,
    **rules: Any,
) -> list[MDP]:
    """Generate `count` solvable tasks with layouts that differ from each other and from `avoid`'s.

    A square of `size` x `size` cells is divided into 1 to 3 `rooms`, with the start in the first
    and the goal in the last. `goals` keeps the goal to the "east" or "west" half. Other keywords
    are the fields of `Rules`; each task's walls get a random colour unless one is given.
    """
    generator, plan = np.random.default_rng(rng), Floorplan(size, rooms, pillars, hazards)
    _check_total(count, size)
    maps = _draw_rooms(plan, goals, count, layouts(avoid), generator)
    return _build_all(maps, Rules(**rules), family, None if "colour" in rules else generator)


def lakes(
    count: int,
    *,
    size: int = 8,
    frozen: float = 0.8,
    family: str = "lakes",
    avoid: Avoid = (),
    rng: Seed = 0,
    **rules: Any,
) -> list[MDP]:
    """Generate `count` distinct, solvable FrozenLake maps, none of them among `avoid`'s.

    Each cell is frozen with chance `frozen`, and the path runs from the top left to the bottom
    right. The model equals Gymnasium's for that map. Other keywords are the fields of `Rules`;
    the default slip of 2/3 is that of `is_slippery=True`.
    """
    generator = np.random.default_rng(rng)
    shape = (as_count(size, "size", low=2, high=MAX_SIZE),) * 2
    _check_total(count, size)
    as_number(frozen, "frozen", low=0, high=1)

    def draw() -> Cells | None:
        array = np.where(generator.random(shape) < frozen, FLOOR, HAZARD)
        array[0, 0], array[-1, -1] = START, GOAL
        cells = tuple(array.view(f"U{size}").ravel().tolist())
        return cells if solvable(cells) else None

    remedy = "ask for fewer, or change size or frozen"
    maps = distinct(draw, without_endpoints, count, layouts(avoid), "solvable lakes", remedy)
    colours = None if "colour" in rules else generator
    return _build_all(maps, replace(LAKE_RULES, **rules), family, colours)


def ladder(
    sources: int = 100,
    targets: int = 120,
    *,
    size: int = 7,
    pillars: int = 4,
    hazards: int = 2,
    avoid: Avoid = (),
    rng: Seed = 0,
    **rules: Any,
) -> tuple[list[MDP], list[MDP]]:
    """Return one-room sources with the goal in the east half, and targets ever less like them.

    This is the design of section 5.1 of Clauw, Polani and Catenacci Volpi. The targets are
    shared evenly among four families:

    - "new positions": a source's layout, with a new start and a new goal in the east half.
    - "new layouts": a source's start and goal, among new pillars and hazards.
    - "inverted goals": a source's layout, with the goal in the west half.
    - "two rooms": a new layout, with a wall and a doorway between the start and the goal.

    No two tasks have the same map, and no new layout is among `avoid`'s. Other keywords are the
    fields of `Rules`.
    """
    as_count(sources, "sources", high=MAX_TASKS)
    as_count(targets, "targets", high=MAX_TASKS)
    counts = [len(range(rung, targets, 4)) for rung in range(4)]
    streams = np.random.default_rng(rng).spawn(5)
    plan, used = Floorplan(size, 1, pillars, hazards), layouts(avoid)
    _check_total(sources + targets, size)
    known = _draw_rooms(plan, "east", sources, used, streams[0])
    used |= set(map(without_endpoints, known))
    moved = _move_endpoints(plan, known, "east", counts[0], streams[1])
    refurnished = _refurnish(plan, known, counts[1], used, streams[2])
    inverted = _move_endpoints(plan, known, "west", counts[2], streams[3])
    used |= set(map(without_endpoints, refurnished))
    divided = _draw_rooms(replace(plan, rooms=2), "east", counts[3], used, streams[4])
    groups = (known, moved, refurnished, inverted, divided)
    tasks = [
        _build_all(maps, Rules(**rules), family, None if "colour" in rules else stream)
        for maps, family, stream in zip(groups, ("source", *LADDER_FAMILIES), streams, strict=True)
    ]
    return tasks[0], [task for group in tasks[1:] for task in group]


def layouts(tasks: Avoid) -> frozenset[Cells]:
    """Return the layouts of those tasks that have a map."""
    if isinstance(tasks, frozenset):
        return tasks
    return frozenset(layout_of(task) for task in tasks if task.grid is not None)


def _check_total(count: int, size: int) -> None:
    if as_count(count, "count", low=0, high=MAX_TASKS) * size**2 > MAX_TOTAL_CELLS:
        raise InputError(
            f"{count:,} maps of size {size} have over {MAX_TOTAL_CELLS:,} cells in all; ask for "
            "fewer or smaller ones"
        )


def _draw_rooms(
    plan: Floorplan, goals: str, count: int, used: Iterable[Cells], rng: np.random.Generator
) -> list[Cells]:
    def draw() -> Cells | None:
        return plan.draw(goals, rng)

    return distinct(draw, without_endpoints, count, used, "room layouts", _ROOM_REMEDY)


def _move_endpoints(
    plan: Floorplan, known: list[Cells], goals: str, count: int, rng: np.random.Generator
) -> list[Cells]:
    def draw() -> Cells | None:
        layout = without_endpoints(pick(known, rng))
        floor = find(layout, FLOOR)
        cells = plan.place(layout, floor, floor, goals, rng)
        return cells if cells and solvable(cells) else None

    remedy = "ask for more sources or fewer targets"
    return distinct(draw, lambda cells: cells, count, known, "pairs of start and goal", remedy)


def _refurnish(
    plan: Floorplan, known: list[Cells], count: int, used: Iterable[Cells], rng: np.random.Generator
) -> list[Cells]:
    def draw() -> Cells | None:
        source = pick(known, rng)
        bare = paint(paint(plan.empty(), START, find(source, START)), GOAL, find(source, GOAL))
        return plan.furnish(bare, rng)

    return distinct(draw, without_endpoints, count, used, "room layouts", _ROOM_REMEDY)


def _build_all(
    maps: list[Cells], rules: Rules, family: str, colours: np.random.Generator | None
) -> list[MDP]:
    tasks = []
    for number, cells in enumerate(maps):
        own = rules if colours is None else replace(rules, colour=pick(COLOURS, colours))
        tasks.append(build(cells, own, f"{family} {number}".strip(), family))
    return tasks
