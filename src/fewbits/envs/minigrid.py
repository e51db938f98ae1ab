"""MiniGrid layouts as tasks, and the way between state numbers and what the grid looks like."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fewbits.arrays import Ints, as_count
from fewbits.envs.cells import DOOR, FLOOR, GOAL, HAZARD, OBJECT, START, WALL, Cells, paint
from fewbits.envs.enumeration import ENDED, Enumeration, Simulator, enumerate_states
from fewbits.errors import InputError
from fewbits.mdp import MDP, Grid

Image = NDArray[np.uint8]

_CELL_OF_TYPE = {"wall": WALL, "floor": FLOOR, "goal": GOAL, "lava": HAZARD, "door": DOOR}
_AMBIGUOUS = -1


@dataclass(frozen=True, eq=False)
class Scene:
    """The grid and what the agent holds, which the states that differ only in pose share."""

    cells: Cells
    image: Image
    carrying: tuple[int, ...] | None

    @classmethod
    def of(cls, env: Any) -> "Scene":
        """Describe an unwrapped environment as it stands."""
        carrying = None if env.carrying is None else tuple(map(int, env.carrying.encode()))
        return cls(cells_of(env), env.grid.encode(), carrying)

    @cached_property
    def key(self) -> Hashable:
        """Equal for scenes that look the same."""
        return self.image.tobytes(), self.carrying


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EnumeratedGrid(Grid):
    """A grid that also knows each state's scene, and the step that first reached the state."""

    scenes: tuple[Scene, ...]
    scene_numbers: Ints
    arrivals: Ints

    @cached_property
    def numbers(self) -> dict[Hashable, int]:
        """The state for each look of the scene, row, column and heading."""
        assert self.headings is not None
        numbers: dict[Hashable, int] = {}
        columns = np.column_stack([self.scene_numbers, self.positions, self.headings])
        for state, (scene, *pose) in enumerate(columns.tolist()):
            key = (self.scenes[scene].key, *pose)
            numbers[key] = _AMBIGUOUS if key in numbers else state
        return numbers


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One MiniGrid state. `print` draws it.

    Attributes:
        position: The agent's row and column.
        heading: 0 is right, 1 down, 2 left and 3 up, as in MiniGrid.
        carrying: The (type, colour, state) of what the agent holds, or None.
        actions: A shortest sequence of actions that leads here from the start.
        cells: The map, with objects where they now lie.
        image: MiniGrid's own encoding of the whole grid, (width, height, 3), for `Grid.decode`.
    """

    position: tuple[int, int]
    heading: int
    carrying: tuple[int, ...] | None
    actions: tuple[int, ...]
    cells: Cells = field(repr=False)
    image: Image = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(paint(self.cells, ">v<^"[self.heading], [self.position]))


def snapshot(task: MDP, state: int) -> Snapshot:
    """Return the grid, the pose and the route of a state of a task that came from MiniGrid."""
    grid = task.grid
    if not isinstance(grid, EnumeratedGrid) or grid.headings is None:
        raise InputError(f"{task!r} did not come from MiniGrid; see task.grid.positions instead")
    earlier = as_count(state, "state", low=0, high=task.n_states - 1)
    actions = []
    while earlier:
        earlier, action = grid.arrivals[earlier].tolist()
        actions.append(action)
    scene, (row, column) = grid.scenes[grid.scene_numbers[state]], grid.positions[state].tolist()
    heading, route = int(grid.headings[state]), tuple(actions[::-1])
    return Snapshot((row, column), heading, scene.carrying, route, scene.cells, scene.image.copy())


def number_of(grid: EnumeratedGrid, env: Any) -> int:
    """Return the state that an unwrapped environment is in."""
    state = grid.numbers.get((Scene.of(env).key, *_pose(env)))
    if state is None:
        raise InputError(
            "the environment is in none of this task's states: its episode has ended, or it "
            "shows another layout; reset it with the seed that built the task"
        )
    if state == _AMBIGUOUS:
        raise InputError("several states look like this one, since two objects look the same")
    return state


def cells_of(env: Any) -> Cells:
    """Return an unwrapped environment's map, without the agent."""
    text = "".join([_CELL_OF_TYPE.get(o.type, OBJECT) if o else FLOOR for o in env.grid.grid])
    return tuple(text[i : i + env.grid.width] for i in range(0, len(text), env.grid.width))


def enumerate_layout(
    env: Any,
    wrappers: Sequence[Any],
    discount: float,
    seed: int | None,
    observation: str | Callable[[Any], Any] | None,
    max_states: int,
) -> MDP:
    """Build the task of an unwrapped environment. `wrappers` alter its view, innermost first."""
    if any(kind.__name__ == "RoomGridLevel" for kind in type(env).__mro__):
        raise InputError(
            "BabyAI keeps the progress of its instruction outside the grid, so it cannot be "
            "enumerated; use a MiniGrid environment"
        )
    rewind = seed is None and getattr(env, "step_count", 0) > 0
    simulator = Simulator(env, max(env.np_random_seed, 0) if rewind else seed)
    look = _observer(observation, wrappers, simulator.env)
    found = enumerate_states(simulator, as_count(max_states, "max_states"))
    grid = _grid(simulator, found)
    if rewind and Scene.of(env).key not in {scene.key for scene in grid.scenes}:
        raise InputError(
            "the environment is partway through an episode whose start cannot be recovered; "
            "reset it first, or give seed="
        )
    labels = []
    for state in found.states:
        simulator.enter(state)
        labels.append(look(simulator.env))
    successors = np.array(found.successors)
    onward, shape = successors != ENDED, (len(labels), -1)
    parts = np.ones(onward.sum()), successors[onward], np.append(0, onward.cumsum())
    return MDP(
        sparse.csr_array(parts, shape=(len(successors), len(labels))),
        np.reshape(found.rewards, shape),
        np.arange(len(labels)) == 0,
        discount,
        labels,
        ~onward.reshape(shape),
        grid=grid,
    )


def _pose(env: Any) -> tuple[int, int, int]:
    return int(env.agent_pos[1]), int(env.agent_pos[0]), int(env.agent_dir)


def _observer(
    observation: str | Callable[[Any], Any] | None, wrappers: Sequence[Any], env: Any
) -> Callable[[Any], Any]:
    if callable(observation):
        return observation
    if observation == "pose":
        return _pose
    if observation not in (None, "view"):
        raise InputError(
            f"observation {observation!r} is unknown for MiniGrid; use 'view', 'pose' or a "
            "function of the environment"
        )
    lenses = [copy.copy(wrapper) for wrapper in wrappers]
    for lens in lenses:
        lens.env = env

    def view(env: Any) -> Hashable:
        seen = env.gen_obs()
        for lens in lenses:
            seen = lens.observation(seen)
        return np.asarray(seen["image"] if isinstance(seen, dict) else seen).tobytes()

    return view


def _grid(simulator: Simulator, found: Enumeration) -> EnumeratedGrid:
    scenes = []
    for world in range(len(simulator.worlds)):
        simulator.enter((world, *found.states[0][1:]))
        scenes.append(Scene.of(simulator.env))
    states = np.array(found.states)
    names = [action.name for action in simulator.env.actions]
    n_actions = len(found.successors) // len(states)
    return EnumeratedGrid(
        paint(scenes[0].cells, START, [(states[0, 2], states[0, 1])]),
        states[:, [2, 1]],
        headings=states[:, 3],
        action_names=tuple(names[:n_actions]) if n_actions <= len(names) else (),
        scenes=tuple(scenes),
        scene_numbers=states[:, 0].copy(),
        arrivals=np.array(found.arrivals),
    )
