"""Gymnasium environments that carry their own model, in `P` and `initial_state_distrib`."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fewbits.envs import cells as alphabet
from fewbits.envs.cells import FLOOR, GOAL, HAZARD, MOVE_NAMES, MOVES, START, paint
from fewbits.envs.features import observe
from fewbits.errors import InputError
from fewbits.mdp import MDP, Grid


def read_model(
    env: Any, discount: float, observation: str | Callable[[Any], Any] | None, radius: int
) -> MDP:
    """Read an unwrapped environment's table of (chance, next state, reward, terminated)."""
    _refuse_hidden_dynamics(env)
    shape = int(env.observation_space.n), int(env.action_space.n)
    rows, chances, successors, rewards, terminated = _outcomes(env, shape).T
    rows, onward = rows.astype(np.int64), terminated == 0
    if not ((successors >= 0) & (successors < shape[0]))[onward].all():
        raise InputError(f"{type(env).__name__}.P names a next state outside 0 to {shape[0] - 1}")
    size = shape[0] * shape[1]
    places = rows[onward], successors[onward].astype(np.int64)
    grid = _grid(env)
    return MDP(
        sparse.csr_array((chances[onward], places), shape=(size, shape[0])),
        np.bincount(rows, chances * rewards, size).reshape(shape),
        env.initial_state_distrib,
        discount,
        _observations(observation, grid, shape[0], radius),
        np.bincount(rows, chances * ~onward, size).reshape(shape),
        grid=grid,
    )


def _outcomes(env: Any, shape: tuple[int, int]) -> Any:
    n_states, n_actions = shape
    try:
        outcomes = [
            (state * n_actions + action, *outcome)
            for state in range(n_states)
            for action in range(n_actions)
            for outcome in env.P[state][action]
        ]
        return np.array(outcomes, dtype=np.float64).reshape(len(outcomes), 5)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"{type(env).__name__}.P[state][action] must list (probability, next state, reward, "
            f"terminated) for each of {n_states} states and {n_actions} actions"
        ) from None


def _refuse_hidden_dynamics(env: Any) -> None:
    from gymnasium.spaces import Discrete

    name = type(env).__name__
    spaces = env.observation_space, env.action_space
    tabular = all(isinstance(space, Discrete) for space in spaces)
    if not (tabular and hasattr(env, "P") and hasattr(env, "initial_state_distrib")):
        raise InputError(
            f"{name} cannot be made tabular: it is not MiniGrid, and has no table P with an "
            "initial_state_distrib; give its arrays to MDP instead"
        )
    if getattr(env, "fickle_passenger", False):
        raise InputError(
            "Taxi's fickle passenger is not in its table P; use fickle_passenger=False"
        )
    for original in _originals():
        if isinstance(env, original) and type(env).step is not original.step:
            raise InputError(
                f"{name} overrides step, so its table P may not describe it; make the change in "
                f"the P of a plain {original.__name__} instead"
            )


def _originals() -> dict[Any, Callable[[Any], Grid]]:
    """Gymnasium's own tabular environments, and how to draw each."""
    from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

    return {FrozenLakeEnv: _lake_grid, CliffWalkingEnv: _cliff_grid, TaxiEnv: _taxi_grid}


def _grid(env: Any) -> Grid | None:
    return next((draw(env) for kind, draw in _originals().items() if isinstance(env, kind)), None)


def _lake_grid(env: Any) -> Grid:
    cells = np.where(np.isin(env.desc, [b"S", b"G", b"H"]), env.desc.astype("U1"), FLOOR)
    positions = np.argwhere(np.ones(cells.shape))
    return Grid(tuple(map("".join, cells)), positions, np.array(MOVES), None, MOVE_NAMES)


def _cliff_grid(env: Any) -> Grid:
    cells = np.where(env._cliff, HAZARD, FLOOR)
    cells.flat[env.start_state_index], cells[-1, -1] = START, GOAL
    positions = np.argwhere(np.ones(cells.shape))
    moves = np.array(MOVES[::-1])
    return Grid(tuple(map("".join, cells)), positions, moves, None, MOVE_NAMES[::-1])


def _taxi_grid(env: Any) -> Grid:
    fenced = env.desc[1:-1, 2::2] == b"|"
    fenced[:, -1] = False
    cells = tuple(map("".join, np.where(fenced, alphabet.FENCED_FLOOR, FLOOR)))
    for stop in env.locs:
        cells = paint(
            cells, alphabet.FENCED_LANDMARK if fenced[stop] else alphabet.LANDMARK, [stop]
        )
    positions = [tuple(env.decode(state))[:2] for state in range(env.observation_space.n)]
    moves = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0), (0, 0)])
    names = ("south", "north", "east", "west", "pick up", "drop off")
    return Grid(cells, np.array(positions), moves, None, names)


def _observations(
    observation: str | Callable[[Any], Any] | None, grid: Grid | None, n_states: int, radius: int
) -> Sequence[Hashable] | None:
    if observation is None or observation == "state":
        return None
    if callable(observation):
        return [observation(state) for state in range(n_states)]
    if grid is None:
        raise InputError(
            f"observation {observation!r} needs a map, and this environment has none; give a "
            "function of the state number"
        )
    features = "position" if observation == "pose" else observation
    return observe(grid.cells, grid.positions, features, radius)
