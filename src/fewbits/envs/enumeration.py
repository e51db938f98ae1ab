"""Finding every state of a MiniGrid layout by calling the environment's own `step`."""

import copy
from dataclasses import dataclass, field
from typing import Any

from fewbits.errors import InputError

World = tuple[tuple[Any, ...], Any, tuple[Any, ...]]
"""All but the agent's pose: the object in each cell, the one carried, and the objects' flags."""

State = tuple[int, int, int, int]
"""The number of a world, then the agent's x, y and direction."""

ENDED = -1

_SCALARS = (bool, int, float, str, type(None))
_TRACKED = frozenset({"agent_dir", "carrying", "step_count"})


class Simulator:
    """A private copy of an environment, which can be put in any state that it has been in."""

    def __init__(self, env: Any, seed: int | None) -> None:
        display = (getattr(env, name, None) for name in ("window", "clock"))
        self.env = env = copy.deepcopy(env, {id(item): None for item in display})
        env.render_mode = None
        if seed is not None or env.agent_pos is None:
            env.reset(seed=seed or 0)
        env._reward = lambda: 1.0  # MiniGrid's own reward falls with time, which is not state.
        self.worlds: list[World] = []
        self._numbers: dict[World, int] = {}
        self._flags = _flags([*env.grid.grid, env.carrying])
        self._world = self._number_world()
        self._cells = list(env.grid.grid)

    def enter(self, state: State) -> None:
        """Put the environment in a state."""
        env = self.env
        if state[0] != self._world:
            self._world = state[0]
            cells, env.carrying, values = self.worlds[state[0]]
            env.grid.grid[:] = self._cells = list(cells)
            for (attributes, name), value in zip(self._flags, values, strict=True):
                attributes[name] = value
        env.agent_pos, env.agent_dir, env.step_count = state[1:3], state[3], 0

    def capture(self) -> State:
        """Return the state that the environment is in."""
        env = self.env
        _, carrying, values = self.worlds[self._world]
        if env.carrying is not carrying or env.grid.grid != self._cells or self._values() != values:
            self._world = self._number_world()
            self._cells = list(env.grid.grid)
        x, y = env.agent_pos
        return self._world, int(x), int(y), int(env.agent_dir)

    def _values(self) -> tuple[Any, ...]:
        return tuple([attributes[name] for attributes, name in self._flags])

    def _number_world(self) -> int:
        world = tuple(self.env.grid.grid), self.env.carrying, self._values()
        if world not in self._numbers:
            self._numbers[world] = len(self.worlds)
            self.worlds.append(world)
        return self._numbers[world]


def _flags(objects: list[Any]) -> list[tuple[dict[str, Any], str]]:
    """The attributes that an action could change, such as a door's `is_open`."""
    flags = []
    for item in objects:
        while item is not None:
            for name, value in vars(item).items():
                fixed = name in ("type", "color") and item.type in ("wall", "lava", "goal")
                if value is not None and isinstance(value, _SCALARS) and not fixed:
                    flags.append((vars(item), name))
            item = item.contains
    return flags


@dataclass
class Enumeration:
    """The states in breadth-first order, and for each state and action what follows."""

    states: list[State]
    arrivals: list[tuple[int, int]] = field(default_factory=lambda: [(ENDED, 0)])
    """The state and action by which each state was first reached."""
    successors: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)


def enumerate_states(simulator: Simulator, max_states: int) -> Enumeration:
    """Try every action in every state that the simulator can reach from where it is."""
    env, found = simulator.env, Enumeration([simulator.capture()])
    numbers = {found.states[0]: 0}
    actions, memory = range(env.action_space.n), _Memory(env)
    unseen = env.gen_obs()
    env.gen_obs = lambda: unseen  # Drawing the view is most of a step's cost.
    for number, state in enumerate(found.states):
        for action in actions:
            simulator.enter(state)
            _, reward, terminated, _, _ = env.step(action)
            after = simulator.capture()
            successor = ENDED if terminated else numbers.setdefault(after, len(numbers))
            if successor == len(found.states):
                found.states.append(after)
                found.arrivals.append((number, action))
            found.successors.append(successor)
            found.rewards.append(reward)
        memory.check()
        if len(numbers) > max_states:
            raise InputError(
                f"{type(env).__name__} has more than {max_states:,} states, since each place where "
                "an object can be dropped counts; choose a smaller layout or raise max_states"
            )
    del env.gen_obs
    return found


class _Memory:
    """Notices when `step` draws random numbers or keeps a record outside the grid."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._random = env.np_random.bit_generator.state
        self._scalars = {
            name: value
            for name, value in vars(env).items()
            if isinstance(value, _SCALARS) and name not in _TRACKED
        }

    def check(self) -> None:
        env, name = self._env, type(self._env).__name__
        if env.np_random.bit_generator.state != self._random:
            raise InputError(
                f"{name} has random dynamics, which stepping cannot enumerate; choose a "
                "deterministic environment, or work from logged episodes"
            )
        if not self._scalars.items() <= vars(env).items():
            changed = next(key for key, old in self._scalars.items() if vars(env).get(key) != old)
            raise InputError(
                f"{name} keeps state outside its grid, in {changed!r}, so it cannot be enumerated; "
                "keep that state in an object on the grid, or work from logged episodes"
            )
