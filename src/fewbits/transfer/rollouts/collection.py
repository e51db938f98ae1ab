"""Logging episodes, from a live Gymnasium environment or from a known task."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fewbits.arrays import Ints, Seed, as_count
from fewbits.errors import InputError
from fewbits.mdp import MDP, solve
from fewbits.mdp.matrices import Sparse
from fewbits.transfer.experts import checked_policies
from fewbits.transfer.rollouts.episodes import Labeller, object_column

MAX_STEPS = 20_000_000
LIVE_STEPS = 1000
LEFT_OVER = 1e-5
"""A known task's episodes are cut once the discount has fallen to this."""

_COLUMNS = ["episode", "step", "observation", "action", "reward", "terminated", "truncated"]


def collect_episodes(
    env: Any,
    policy: Callable[[Any], Any] | ArrayLike | None = None,
    episodes: int = 100,
    *,
    task: str | None = None,
    max_steps: int | None = None,
    observe: Callable[[Any], Any] | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Run a policy, and return a table with a row for each step, as `estimate` reads it.

    Args:
        env: A Gymnasium environment with discrete actions, or an `MDP`. An MDP logs each step's
            expected reward.
        policy: For an environment, a function from its observation to an action. For an MDP,
            an (S, A) array; the default is the optimal expert.
        episodes: How many to run.
        task: The name to log. The default is the environment's id or the MDP's name.
        max_steps: Where to cut an episode. The default is an environment's own limit or else
            1,000, and for an MDP the step at which the discount falls to 1e-5.
        observe: Turns an observation into what is logged, such as one entry of a dict or a
            rounded array. The policy still gets the whole observation.
        rng: Seeds the MDP's draws, or the environment's first reset.
    """
    count, generator = as_count(episodes, "episodes", high=MAX_STEPS), np.random.default_rng(rng)
    limit = None if max_steps is None else as_count(max_steps, "max_steps")
    labeller = Labeller()
    label = labeller if observe is None else lambda seen: labeller(observe(seen))
    if isinstance(env, MDP):
        log, name = _from_model(env, policy, count, limit, label, generator), env.name
    else:
        log = _from_environment(env, policy, count, limit, label, generator)
        name = env.spec.id if env.spec else type(env.unwrapped).__name__
    log.insert(0, "task", (name or "task") if task is None else task)
    return log


def _from_environment(
    env: Any,
    policy: Any,
    count: int,
    limit: int | None,
    label: Callable[[Any], Hashable],
    rng: np.random.Generator,
) -> pd.DataFrame:
    import gymnasium

    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env must be an MDP or one environment from gymnasium.make, not {type(env).__name__}"
        )
    if not isinstance(space := env.action_space, gymnasium.spaces.Discrete):
        raise InputError(f"env has the actions {space}; wrap it so that they are Discrete")
    if not callable(policy):
        raise InputError("policy must be a function from an observation to an action")
    actions = range(int(space.start), int(space.start + space.n))
    limit = limit or (env.spec and env.spec.max_episode_steps) or LIVE_STEPS
    rows: list[tuple[Any, ...]] = []
    for episode in range(count):
        seen, _ = env.reset(seed=None if episode else int(rng.integers(2**31)))
        for step in range(limit):
            # The label comes first, since an environment may reuse its observation's memory.
            logged, action = label(seen), _as_action(policy(seen), actions)
            seen, reward, ended, cut, _ = env.step(action)
            cut = bool(cut) or step == limit - 1
            rows.append((episode, step, logged, action, float(reward), bool(ended), cut))
            if ended or cut:
                break
        _check_size(len(rows))
    log = pd.DataFrame(rows, columns=_COLUMNS)
    return log.assign(action=pd.Categorical(log["action"], actions))


def _as_action(answer: Any, actions: range) -> int:
    try:
        return actions[actions.index(answer.item() if hasattr(answer, "item") else answer)]
    except (ValueError, RuntimeError):
        raise InputError(
            f"policy returned {repr(answer)[:60]}; it must return one action, "
            f"from {actions[0]} to {actions[-1]}"
        ) from None


def _from_model(
    task: MDP,
    policy: Any,
    count: int,
    limit: int | None,
    label: Callable[[Any], Hashable],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Advance all the episodes together, a step at a time."""
    if callable(policy):
        raise InputError("an MDP's policy must be an (S, A) array, not a function")
    (given,) = checked_policies([task], [policy], "policy")
    act = _sampler(sparse.csr_array(solve(task).policy if given is None else given), rng)
    move, show = _sampler(task.transitions, rng), _sampler(task.emission.matrix, rng)
    limit = limit or _horizon(task.discount)
    episode, state = np.arange(count), rng.choice(task.n_states, count, p=task.start)
    parts: list[tuple[NDArray[Any], ...]] = []
    total = 0
    while len(episode) and len(parts) < limit:
        _check_size(total := total + len(episode))
        action = act(state)
        ended = rng.random(len(state)) < task.ends[state, action]
        parts.append((episode, np.full(len(state), len(parts)), state, action, ended))
        episode, state = episode[~ended], move((state * task.n_actions + action)[~ended])
    order = np.argsort(np.concatenate([part[0] for part in parts]), kind="stable")
    episode, step, state, action, ended = (
        np.concatenate(column)[order] for column in zip(*parts, strict=True)
    )
    labels = pd.Series(object_column(map(label, task.emission.labels))).infer_objects()
    columns = (
        episode,
        step,
        labels.array[show(state)],
        pd.Categorical.from_codes(action, pd.RangeIndex(task.n_actions)),
        task.rewards[state, action],
        ended,
        step == limit - 1,
    )
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def _sampler(matrix: Sparse, rng: np.random.Generator) -> Callable[[Ints], Ints]:
    """A function that draws a column from each of the given rows, in proportion to its entries."""
    running = np.append(0.0, matrix.data.cumsum())

    def draw(rows: Ints) -> Ints:
        first, last = matrix.indptr[rows], matrix.indptr[rows + 1]
        spot = running[first] + rng.random(len(rows)) * (running[last] - running[first])
        entry = np.minimum(running.searchsorted(spot, side="right"), last) - 1
        return np.asarray(matrix.indices[entry], dtype=np.int64)

    return draw


def _horizon(discount: float) -> int:
    if discount == 1:
        return LIVE_STEPS
    return math.ceil(math.log(LEFT_OVER) / math.log(max(discount, LEFT_OVER)))


def _check_size(steps: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"the log passed {MAX_STEPS:,} steps; lower episodes or max_steps")
