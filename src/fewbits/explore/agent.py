"""What every bandit agent does online: act, update, report probabilities, grow and save."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats, Seed, as_count, as_floats
from fewbits.errors import InputError
from fewbits.explore import beliefs
from fewbits.explore.bandit import Bandit, Trace, pull
from fewbits.explore.checks import as_index, as_mask, as_reward, as_rows
from fewbits.explore.posteriors import Posterior, is_built_in
from fewbits.explore.saving import Saved, write
from fewbits.explore.streams import Stream, categorical, inlined, spawn, word
from fewbits.jit import kernel

PULLS, TOTAL, FIRST = range(3)
"""The rows of an agent's tally. FIRST is how many rewards came before an arm's first."""


@dataclass(frozen=True)
class Decision:
    """An arm, and the probability with which it was chosen."""

    arm: int
    probability: float


class Agent(Saved):
    """A bandit agent. It updates the posterior that it is given, in place."""

    state: ClassVar[tuple[str, ...]] = ("stream", "tally", "observed")
    usual_draws: ClassVar[int] = 1000
    compresses: ClassVar[bool] = False

    def __init__(self, posterior: Posterior, *, rng: Seed = None) -> None:
        if isinstance(posterior, type) or not all(
            callable(getattr(posterior, method, None)) for method in ("sample", "update")
        ):
            raise InputError(
                "posterior must be an object with sample(count, rng) and update(arm, reward), "
                f"such as BetaBernoulli(arms=10), not {posterior!r}"
            )
        self.posterior: Posterior = posterior
        self.stream = spawn(rng)
        self.observed = 0
        self.tally = np.zeros((3, 0))
        self._count_arms()

    @property
    def arms(self) -> int:
        """The number of arms."""
        self._follow_posterior()
        return len(self._everything)

    @property
    def pulls(self) -> Floats:
        """How many rewards each arm has returned."""
        return np.array(self.tally[PULLS])

    def act(self, available: ArrayLike | None = None) -> int:
        """Choose an arm. `available` is True for each arm that may be chosen."""
        return self._choose(self._as_mask(available))

    def decide(self, available: ArrayLike | None = None, *, draws: int | None = None) -> Decision:
        """Choose an arm and give its probability, for off-policy evaluation.

        The agent averages its policy over `draws` fresh sets of posterior samples and picks from
        that average. So it acts as `act` does, and the probability is the one really used.
        """
        policy = self._policy(self._as_mask(available), self._as_draws(draws))
        arm = categorical(self.stream, policy)
        return Decision(arm, float(policy[arm]))

    def probabilities(
        self, available: ArrayLike | None = None, *, draws: int | None = None
    ) -> Floats:
        """The distribution from which `decide` would now pick. This changes nothing."""
        mask = self._as_mask(available)
        return self._copy(self.posterior)._policy(mask, self._as_draws(draws))

    def update(self, arm: int | ArrayLike, reward: float | ArrayLike) -> None:
        """Learn from one reward or from a batch, in any order and after any delay.

        If any of them is invalid, nothing changes.
        """
        if isinstance(arm, (int, np.integer)) or not np.iterable(arm):
            self._learn(*self._checked(arm, reward, ""))
            return
        batch = [self._checked(a, r, at) for at, (a, r) in as_rows(arm=arm, reward=reward)]
        if not is_built_in(self.posterior):
            rehearsal = copy.deepcopy(self.posterior)  # Only it knows which rewards it refuses.
            for row in batch:
                rehearsal.update(*row)
        for row in batch:
            self._learn(*row)

    def add_arms(self, *arguments: Any, **options: Any) -> range:
        """Add arms, as the posterior's own `add_arms` describes them, and return their numbers."""
        if not hasattr(self.posterior, "add_arms"):
            raise InputError(f"{type(self.posterior).__name__} has no add_arms method; add one")
        before = self.arms
        self.posterior.add_arms(*arguments, **options)
        self._count_arms()
        return range(before, self.arms)

    def save(self, path: Path | str) -> None:
        """Write the agent to a .json or .npz file, from which `load` continues identically."""
        self._follow_posterior()
        write(path, self, self.posterior if is_built_in(self.posterior) else None)

    def fork(self, stream: Stream, steps: int) -> Self:
        """An independent copy, with its own stream, that is about to make `steps` decisions."""
        self._follow_posterior()
        posterior = self.posterior
        clone = self._copy(posterior.copy() if is_built_in(posterior) else copy.deepcopy(posterior))
        clone.stream = stream
        clone._restart(steps)
        return clone

    def play(self, bandit: Bandit, trace: Trace) -> None:
        """Act and learn on a simulated bandit, for as many steps as `trace` holds."""
        for step in range(len(trace.arms)):
            trace.arms[step] = arm = self._choose(self._everything)
            trace.rewards[step] = reward = pull(bandit, arm)
            self._note(trace, step)
            self._learn(arm, reward)

    def _choose(self, mask: Bools) -> int:
        raise NotImplementedError

    def _policy(self, mask: Bools, draws: int) -> Floats:
        raise NotImplementedError

    def _restart(self, steps: int) -> None:
        """Forget whatever was drawn from an earlier stream."""

    def _note(self, trace: Trace, step: int) -> None:
        """Record what lay behind the last decision."""

    def _copy(self, posterior: Posterior) -> Self:
        clone = self.twin()
        clone.posterior = posterior
        return clone

    def _sample(self, count: int, mask: Bools) -> Floats:
        """Fresh posterior samples. Those of unavailable arms may be left at 0."""
        if is_built_in(self.posterior):
            samples = np.zeros((count, len(mask)))
            beliefs.draw(self.posterior.belief, mask, self.stream, samples)
            return samples
        return _ask(self.posterior, count, word(self.stream), len(mask))

    def _checked(self, arm: Any, reward: Any, at: str) -> tuple[int, float]:
        arm, reward = as_index(arm, "arm" + at, self.arms), as_reward(reward, "reward" + at)
        if is_built_in(self.posterior):
            self.posterior.check(reward, "reward" + at)
        return arm, reward

    def _learn(self, arm: int, reward: float) -> None:
        if is_built_in(self.posterior):
            learn(self.posterior.belief, self.tally, self.observed, arm, reward)
        else:
            self.posterior.update(arm, reward)
            _record(self.tally, self.observed, arm, reward)
        self.observed += 1

    def _as_draws(self, draws: int | None) -> int:
        return self.usual_draws if draws is None else as_count(draws, "draws")

    def _as_mask(self, available: ArrayLike | None) -> Bools:
        self._follow_posterior()
        return self._everything if available is None else as_mask(available, self.arms)

    def _follow_posterior(self) -> None:
        """Notice arms that were added to the posterior directly."""
        if is_built_in(self.posterior) and len(self.posterior.table) != len(self._everything):
            self._count_arms()

    def _count_arms(self) -> None:
        if is_built_in(self.posterior):
            arms = self.posterior.arms
        else:
            arms = _ask(self.posterior, 1, 0, None).shape[1]
        self.tally = np.hstack([self.tally, np.zeros((3, arms - self.tally.shape[1]))])
        self._everything = np.ones(arms, np.bool_)

    def __repr__(self) -> str:
        return self.describe(repr(self.posterior))


def _ask(posterior: Posterior, count: int, seed: Any, arms: int | None) -> Floats:
    name = f"{type(posterior).__name__}.sample({count}, rng)"
    samples = as_floats(posterior.sample(count, np.random.default_rng(seed)), name, ndim=2)
    if samples.shape != (count, arms or samples.shape[1]):
        raise InputError(f"{name} has shape {samples.shape}; return ({count}, {arms or 'arms'})")
    return samples.copy()


@inlined
def learn(belief: beliefs.Belief, tally: Floats, observed: int, arm: int, reward: float) -> None:
    """Add one reward to the posterior and to the tally."""
    beliefs.observe(belief, arm, reward)
    _record(tally, observed, arm, reward)


@kernel
def _record(tally: Floats, observed: int, arm: int, reward: float) -> None:
    if tally[PULLS, arm] == 0:
        tally[FIRST, arm] = observed
    tally[PULLS, arm] += 1
    tally[TOTAL, arm] += reward
