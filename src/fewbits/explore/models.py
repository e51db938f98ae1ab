"""What an episodic agent believes about an MDP."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats, Seed, as_count, as_floats, as_weights
from fewbits.compression.elementary import exp, log
from fewbits.errors import InputError
from fewbits.explore.checks import LARGEST, as_index, as_reward, broadcast, check_size
from fewbits.explore.saving import Record, Saved
from fewbits.explore.streams import Stream, gamma, inlined, normal, spawn, uniform
from fewbits.jit import kernel
from fewbits.mdp.model import MDP, as_mdp

ModelBelief = tuple[Floats, Floats, Bools]
"""(Dirichlet counts (S, A, S + 1), normal-gamma parameters (S, A, 4), available (S, A))."""

_MEAN, _COUNT, _SHAPE, _RATE = range(4)
_FORBIDDEN = -1e150  # The reward of an unavailable action. Unlike -inf, it cancels in a distortion.


class DirichletNormalGamma(Saved):
    """A Dirichlet belief about where each action leads, and a normal-gamma one about its reward.

    The defaults are those of Osband, Russo and Van Roy.

    Args:
        states: S.
        actions: A.
        concentration: The pseudo-count of each next state: a number, 1 / S by default, or
            (S, A, S) with 0 for a transition known to be impossible.
        reward_prior: (mean, pseudo-count, shape, rate), each a number or (S, A). A reward's
            precision is gamma(shape, rate), and its mean is normal with `pseudo-count` times that.
        ends: The pseudo-count of the episode ending early: a number or (S, A).
        available: (S, A), False where an action cannot be taken.
    """

    state = ("counts", "rewards")

    def __init__(
        self,
        states: int,
        actions: int,
        concentration: ArrayLike | None = None,
        reward_prior: tuple[ArrayLike, ...] = (1.0, 1.0, 1.0, 1.0),
        *,
        ends: ArrayLike = 0.0,
        available: ArrayLike = True,
    ) -> None:
        shape = as_count(states, "states"), as_count(actions, "actions")
        self.states, self.actions = shape
        check_size("states x actions x states", *shape, self.states)
        given = 1 / self.states if concentration is None else concentration
        moves = broadcast(as_weights(given, "concentration"), "concentration", (*shape, states))
        stops = broadcast(as_weights(ends, "ends"), "ends", shape)
        self.counts = np.concatenate([moves, stops[..., None]], axis=2)
        self.rewards = _as_reward_prior(reward_prior, shape)
        self.available = broadcast(available, "available", shape) != 0
        for state in np.flatnonzero(~self.available.any(axis=1))[:1]:
            raise InputError(f"available[{state}] allows no action; allow one")
        for state, action in np.argwhere(self.available & (self.counts.max(2) < 1 / LARGEST))[:1]:
            raise InputError(f"concentration[{state}, {action}] is all 0; allow some next state")

    @classmethod
    def for_task(cls, task: MDP, **options: Any) -> Self:
        """A prior that knows a task's size, its available actions, and whether it can end."""
        ends = 1 / as_mdp(task, "task").n_states if task.ends.any() else 0.0
        known: dict[str, Any] = {"ends": ends, "available": task.available}
        return cls(task.n_states, task.n_actions, **known | options)

    @property
    def belief(self) -> ModelBelief:
        """The posterior as kernels take it."""
        return self.counts, self.rewards, self.available

    def sample(self, start: ArrayLike, rng: Seed = None) -> MDP:
        """Draw an undiscounted MDP whose first state has the distribution `start`."""
        moves, rewards = np.empty(self.counts.shape), np.empty(self.available.shape)
        draw_models(self.belief, spawn(rng), moves[None], rewards[None])
        rewards[~self.available] = 0.0
        return MDP(
            moves[..., :-1], rewards, start, 1.0, ends=moves[..., -1], available=self.available
        )

    def update(self, state: int, action: int, reward: float, next_state: int | None) -> None:
        """Condition on one step. `next_state` is None if the episode ended early."""
        observe_step(self.belief, *self.checked(state, action, reward, next_state))

    def checked(
        self, state: Any, action: Any, reward: Any, next_state: Any, at: str = ""
    ) -> tuple[int, int, float, int]:
        """The step as kernels take it, unless this model rules it out."""
        state = as_index(state, "state" + at, self.states)
        action = as_index(action, "action" + at, self.actions)
        ended = next_state is None
        outcome = self.states if ended else as_index(next_state, "next_state" + at, self.states)
        if not self.available[state, action]:
            raise InputError(f"action{at} is {action}, which is not available in state {state}")
        if self.counts[state, action, outcome] == 0:
            raise InputError(
                f"next_state{at} is {next_state}, which the prior rules out after action {action} "
                f"in state {state}; give it a positive {'ends' if ended else 'concentration'}"
            )
        return state, action, as_reward(reward, "reward" + at), outcome

    def settings(self) -> dict[str, Any]:
        """Arguments that build a posterior of this shape."""
        return {"states": self.states, "actions": self.actions, "available": self.available}

    def restore(self, record: Record, part: str) -> None:
        """Take the state from a record, unless sampling from it would never end."""
        super().restore(record, part)
        if self.counts.min() < 0 or self.rewards[..., _COUNT:].min() <= 0:
            raise InputError(f"{part}.state holds a pseudo-count that is not positive")

    def __repr__(self) -> str:
        return f"DirichletNormalGamma(states={self.states}, actions={self.actions})"


def _as_reward_prior(prior: Any, shape: tuple[int, int]) -> Floats:
    if not isinstance(prior, tuple | list) or len(prior) != 4:
        raise InputError(f"reward_prior must be (mean, pseudo-count, shape, rate), not {prior!r}")
    parts = [
        broadcast(part, f"reward_prior[{index}]", shape, positive=index != _MEAN)
        for index, part in enumerate(prior)
    ]
    if as_floats(prior[_SHAPE], "shape").min() < 0.1:
        raise InputError("reward_prior[2] must be at least 0.1, or sampled rewards can overflow")
    return np.stack(parts, axis=2)


@kernel
def draw_models(belief: ModelBelief, stream: Stream, moves: Floats, rewards: Floats) -> None:
    """Fill moves (Z, S, A, S + 1), whose last outcome is an early end, and rewards (Z, S, A)."""
    counts, parameters, available = belief
    samples, states, actions, outcomes = moves.shape
    gammas, totals = np.empty((outcomes, samples)), np.empty(samples)
    for state in range(states):
        for action in range(actions):
            allowed = available[state, action]
            _draw_shares(stream, counts[state, action], gammas, totals)
            mean, count = parameters[state, action, _MEAN], parameters[state, action, _COUNT]
            shape, rate = parameters[state, action, _SHAPE], parameters[state, action, _RATE]
            for sample in range(samples):
                scale = 1 / totals[sample] if allowed else 0.0
                for outcome in range(outcomes):
                    moves[sample, state, action, outcome] = gammas[outcome, sample] * scale
                precision = gamma(stream, shape + (shape < 1))
                if shape < 1:
                    precision *= uniform(stream) ** (1 / shape)
                reward = mean + normal(stream) * math.sqrt(rate / (precision * count))
                rewards[sample, state, action] = reward if allowed else _FORBIDDEN


@inlined
def _draw_shares(stream: Stream, counts: Floats, gammas: Floats, totals: Floats) -> None:
    """Fill each column of `gammas` with a Dirichlet draw times that column's entry in `totals`.

    Below 1, gamma(a) is gamma(a + 1) * uniform^(1 / a). Those powers are taken relative to the
    largest in their column, or they could all underflow.
    """
    outcomes, samples = gammas.shape
    flat = gammas.reshape(gammas.size)
    for outcome in range(outcomes):
        for sample in range(samples):
            gammas[outcome, sample] = uniform(stream) if 0 < counts[outcome] < 1 else 1.0
    for k in range(len(flat)):
        flat[k] = log(flat[k])
    for sample in range(samples):
        top = -LARGEST * LARGEST
        for outcome in range(outcomes):
            count = counts[outcome]
            gammas[outcome, sample] = gammas[outcome, sample] / count if count > 0 else -math.inf
            top = max(top, gammas[outcome, sample])
        for outcome in range(outcomes):
            gammas[outcome, sample] -= top
        totals[sample] = 0.0
    for k in range(len(flat)):
        flat[k] = exp(flat[k])
    for outcome in range(outcomes):
        shape = counts[outcome] + (counts[outcome] < 1)
        for sample in range(samples):
            if gammas[outcome, sample] > 0:
                gammas[outcome, sample] *= gamma(stream, shape)
                totals[sample] += gammas[outcome, sample]


@kernel
def observe_step(belief: ModelBelief, state: int, action: int, reward: float, outcome: int) -> None:
    """Condition on one step."""
    counts, parameters, _ = belief
    counts[state, action, outcome] += 1
    count = parameters[state, action, _COUNT]
    surprise = reward - parameters[state, action, _MEAN]
    parameters[state, action, _MEAN] += surprise / (count + 1)
    parameters[state, action, _COUNT] += 1
    parameters[state, action, _SHAPE] += 0.5
    parameters[state, action, _RATE] += count * surprise * surprise / (2 * (count + 1))
