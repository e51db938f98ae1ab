"""Draw multi-room levels, and split them into training levels and five test families.

A checksum of the walls reserves a fifth of all layouts for testing, whatever the seed. A checksum
of walls and goal reserves a fifth of the goals in the other layouts.
"""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from fewbits.arrays import Bools, Ints, Seed, as_count
from fewbits.deep.rooms import (
    CELLS,
    CLOSED_DOOR,
    COLOURS,
    EMPTY,
    GOAL,
    SIDE,
    WALL,
    Levels,
    floor_cell,
)
from fewbits.errors import InputError

FAMILIES = ("one-room", "moved-positions", "inverted-goals", "two-rooms", "three-rooms")
MAX_LEVELS = 2_000_000
SMALLEST_FLOOR, LARGEST_FLOOR = 2, 4
RESERVED_ONE_IN = 5
LARGEST_DRAW = 100_000


def training_levels(count: int = 50_000, rooms: Sequence[int] = (1,), rng: Seed = 0) -> Levels:
    """Draw levels to train on, with repeats, shared evenly among the given numbers of rooms."""
    count = as_count(count, "count", high=MAX_LEVELS)
    if len(rooms) == 0:
        raise InputError("rooms is empty; list the numbers of rooms to train on, such as [1]")
    generator = np.random.default_rng(rng)
    share = -(-count // len(rooms))
    parts = [
        _draw_until(share, as_count(number, "rooms", high=3), _is_for_training, generator)
        for number in rooms
    ]
    return join(parts).take(generator.permutation(share * len(rooms))[:count])


def held_out_levels(training: Levels, count: int = 200, rng: Seed = 0) -> dict[str, Levels]:
    """Draw up to `count` distinct levels of each family in `FAMILIES`.

    "one-room", "two-rooms" and "three-rooms" have layouts that training never draws.
    "moved-positions" keeps a training layout and moves the goal to a reserved cell.
    "inverted-goals" looks exactly like a training level, but pays at the cell opposite the green
    square, through the centre of the room. A family with no such level is left out.
    """
    count = as_count(count, "count", high=10_000)
    generator = np.random.default_rng(rng)
    one, two, three = (
        _draw_until(4 * count, rooms, _has_reserved_layout, generator) for rooms in (1, 2, 3)
    )
    seen = training.take(np.arange(20 * count) % training.size)
    moved = _with_random_goal(seen, generator)
    families = (one, moved.take(_has_reserved_goal(moved)), _inverted(seen), two, three)
    named = zip(FAMILIES, families, strict=True)
    return {name: distinct(levels, count) for name, levels in named if levels.size}


def distinct(levels: Levels, count: int) -> Levels:
    """The first `count` different levels, or all of them if there are fewer."""
    first: dict[bytes, int] = {}
    for index, tiles in enumerate(levels.tiles):
        first.setdefault(tiles.tobytes(), index)
        if len(first) == count:
            break
    return levels.take(list(first.values()))


def join(parts: Sequence[Levels]) -> Levels:
    """Put sets of levels end to end."""
    return Levels(*map(np.concatenate, zip(*parts, strict=True)))


def _draw_until(
    count: int, rooms: int, wanted: Callable[[Levels], Bools], rng: np.random.Generator
) -> Levels:
    parts: list[Levels] = []
    while sum(part.size for part in parts) < count:
        levels = _draw(min(2 * count + 100, LARGEST_DRAW), rooms, rng)
        parts.append(levels.take(wanted(levels)))
    return join(parts).take(slice(count))


def _draw(attempts: int, rooms: int, rng: np.random.Generator) -> Levels:
    """Chain rooms at random, drop the chains that overlap or do not fit, and place the others."""
    corners, sizes, doors = _chain(attempts, rooms, rng)
    low, high = corners.min(axis=1) - 1, (corners + sizes).max(axis=1)
    fits = (high - low < SIDE).all(axis=1)
    if rooms == 3:
        ends = corners + sizes
        fits &= ((ends[:, 0] < corners[:, 2]) | (ends[:, 2] < corners[:, 0])).any(axis=1)
    shift = rng.integers(-low[fits], SIDE - high[fits])[:, None]
    floors = np.concatenate([corners[fits] + shift, sizes[fits]], axis=-1)
    return _with_random_goal(_build(floors, (doors[fits] + shift) @ [SIDE, 1], rng), rng)


def _chain(count: int, rooms: int, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """The floors' corners and sizes (count, rooms, 2), and the doors between neighbours."""
    sizes = rng.integers(SMALLEST_FLOOR, LARGEST_FLOOR + 1, (count, rooms, 2))
    corners, doors = np.zeros_like(sizes), np.zeros_like(sizes[:, 1:])
    for room in range(rooms - 1):
        corner, size, next_size = corners[:, room], sizes[:, room], sizes[:, room + 1]
        across = rng.integers(2, size=(count, 1)) == np.arange(2)
        onward = rng.integers(2, size=(count, 1)) == 1
        door = corner + np.where(across, np.where(onward, size, -1), rng.integers(size))
        offset = np.where(across, np.where(onward, 1, -next_size), -rng.integers(next_size))
        doors[:, room], corners[:, room + 1] = door, door + offset
    return corners, sizes, doors


def _build(floors: Ints, door_cells: Ints, rng: np.random.Generator) -> Levels:
    count, door_count = door_cells.shape
    tiles = np.full((count, CELLS), EMPTY, dtype=np.uint8)
    for floor in floors.swapaxes(0, 1):
        tiles[_covers(floor, margin=1) & ~_covers(floor, margin=0)] = WALL
    # Each door's colour differs from the one before it.
    colours = rng.integers(COLOURS, size=(count, 1)) + rng.integers(1, COLOURS, (count, 2)).cumsum(
        1
    )
    np.put_along_axis(tiles, door_cells, CLOSED_DOOR + colours[:, :door_count] % COLOURS, axis=1)
    doors = np.full((count, 2), -1)
    doors[:, :door_count] = door_cells
    return Levels(tiles, np.zeros(count, int), doors, floors[:, 0], floors[:, -1])


def _covers(floor: Ints, margin: int) -> Bools:
    offset = np.arange(SIDE) - floor[:, :2, None]
    within = (offset >= -margin) & (offset < floor[:, 2:, None] + margin)
    return (within[:, 0, :, None] & within[:, 1, None, :]).reshape(-1, CELLS)


def _with_random_goal(levels: Levels, rng: np.random.Generator) -> Levels:
    room = levels.last_room
    goal = floor_cell(room, rng.integers(room[:, 2] * room[:, 3], dtype=np.int32))
    tiles = np.where(levels.tiles == GOAL, EMPTY, levels.tiles)
    tiles[np.arange(levels.size), goal] = GOAL
    return levels._replace(tiles=tiles, goal=goal)


def _inverted(levels: Levels) -> Levels:
    room = levels.last_room
    opposite = floor_cell(room, 0) + floor_cell(room, room[:, 2] * room[:, 3] - 1) - levels.goal
    return levels._replace(goal=opposite).take(opposite != levels.goal)


def _is_for_training(levels: Levels) -> Bools:
    return ~_has_reserved_layout(levels) & ~_has_reserved_goal(levels)


def _has_reserved_layout(levels: Levels) -> Bools:
    return _reserved(np.where(levels.tiles == GOAL, EMPTY, np.minimum(levels.tiles, WALL)))


def _has_reserved_goal(levels: Levels) -> Bools:
    return _reserved(np.where(levels.tiles >= CLOSED_DOOR, WALL, levels.tiles))


def _reserved(rows: Ints) -> Bools:
    return np.array([zlib.crc32(row) % RESERVED_ONE_IN == 0 for row in rows], dtype=bool)
