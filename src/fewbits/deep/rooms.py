"""The rules of the multi-room world, for many agents at once.

The functions take NumPy or JAX arrays, so training and exact evaluation follow the same rules.
A grid is a flat row of 121 tiles, and cell `x * 11 + y` is MiniGrid's `(x, y)`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewbits.errors import InputError

Array = Any
"""A NumPy or a JAX array."""

SIDE = 11
CELLS = SIDE * SIDE
HORIZON = 60
ACTIONS = 7
LEFT, RIGHT, FORWARD, TOGGLE = 0, 1, 2, 5

COLOURS = 6
EMPTY, WALL, GOAL, CLOSED_DOOR = 0, 1, 2, 3
OPEN_DOOR = CLOSED_DOOR + COLOURS
AGENT = OPEN_DOOR + COLOURS

PALETTE = np.array(
    [(1, 0, 0), (2, 5, 0), (8, 1, 0)]
    + [(4, colour, closed) for closed in (1, 0) for colour in range(COLOURS)]
    + [(10, 0, direction) for direction in range(4)],
    dtype=np.uint8,
)
"""MiniGrid's (type, colour, state) for each tile."""


class Levels(NamedTuple):
    """N levels, as arrays. An episode starts anywhere in the first room, facing any way."""

    tiles: Array
    """(N, 121), with the doors closed and no agent."""
    goal: Array
    """(N,): the cell that pays and ends the episode."""
    doors: Array
    """(N, 2) cells, or -1."""
    first_room: Array
    """(N, 4): x, y, width and height of the floor."""
    last_room: Array

    def __repr__(self) -> str:
        return f"Levels({self.size})"

    @property
    def size(self) -> int:
        """The number of levels."""
        return len(self.goal)

    def take(self, which: Array | slice) -> "Levels":
        """The levels at some indices, a mask or a slice."""
        return Levels(*(column[which] for column in self))


class Pose(NamedTuple):
    """The state of each agent. Bit k of `opened` is set while door k is open."""

    level: Array
    cell: Array
    direction: Array
    opened: Array


def start_count(levels: Levels, level: Array) -> Array:
    """How many poses an episode of each level can start from."""
    room = levels.first_room[level]
    return 4 * (room[..., 2] * room[..., 3] - _has_one_room(levels, level))


def start(levels: Levels, level: Array, index: Array) -> Pose:
    """The starting pose with a given index below `start_count`."""
    room, place = levels.first_room[level], index // 4
    past_goal = _has_one_room(levels, level) & (floor_cell(room, place) >= levels.goal[level])
    return Pose(level, floor_cell(room, place + past_goal), index % 4, 0 * index)


def floor_cell(room: Array, index: Array) -> Array:
    """Number a room's floor in the order of its cells."""
    return (room[..., 0] + index // room[..., 3]) * SIDE + room[..., 1] + index % room[..., 3]


def move(levels: Levels, pose: Pose, action: Array) -> tuple[Pose, Array]:
    """Take one of MiniGrid's seven actions. Returns the new pose and whether it is the goal."""
    xp = pose.cell.__array_namespace__()
    stride = xp.where(pose.direction % 2 == 0, SIDE, 1)
    ahead = pose.cell + xp.where(pose.direction < 2, stride, -stride)
    doors = levels.doors[pose.level]
    door_bit = (doors[..., 0] == ahead) + 2 * (doors[..., 1] == ahead)
    free = (levels.tiles[pose.level, ahead] != WALL) & (door_bit & ~pose.opened == 0)
    cell = xp.where((action == FORWARD) & free, ahead, pose.cell)
    direction = (pose.direction + (action == RIGHT) + 3 * (action == LEFT)) % 4
    opened = pose.opened ^ (door_bit * (action == TOGGLE))
    return Pose(pose.level, cell, direction, opened), cell == levels.goal[pose.level]


def observe(levels: Levels, pose: Pose) -> Array:
    """The whole grid as each agent sees it: (agents, 121) tiles."""
    xp = pose.cell.__array_namespace__()
    cells, tiles = xp.arange(CELLS), levels.tiles[pose.level]
    for door in range(2):
        open_cell = xp.where(pose.opened >> door & 1, levels.doors[pose.level, door], -1)
        tiles = xp.where(cells == open_cell[:, None], tiles + COLOURS, tiles)
    agent = (AGENT + pose.direction).astype(tiles.dtype)
    return xp.where(cells == pose.cell[:, None], agent[:, None], tiles)


def goal_reward(steps: Array) -> Array:
    """MiniGrid's reward for reaching the goal on a given step, counted from 1."""
    return 1 - 0.9 * steps / HORIZON


def as_tiles(observations: Sequence[Any]) -> NDArray[np.uint8]:
    """Stack the tabular tasks' observations, which are `bytes`, into (n, 121) tiles."""
    if not all(isinstance(one, bytes) and len(one) == CELLS for one in observations):
        raise InputError("observations must come from multi-room tasks, as deep.tasks makes them")
    return np.frombuffer(b"".join(observations), dtype=np.uint8).reshape(-1, CELLS)


def images(observations: Sequence[Any]) -> NDArray[np.uint8]:
    """The tabular tasks' observations as MiniGrid's fully observed images, (n, 11, 11, 3)."""
    return PALETTE[as_tiles(observations)].reshape(-1, SIDE, SIDE, 3)


def _has_one_room(levels: Levels, level: Array) -> Array:
    return levels.doors[level, 0] < 0
