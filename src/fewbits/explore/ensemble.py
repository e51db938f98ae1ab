"""Agents that decide from many posterior samples at once, and how they keep those samples fresh.

Drawing every sample anew would be most of the cost of a decision. When arms are independent, a
reward changes the belief about one arm only, so the others' samples are still valid. A decision
therefore redraws the arms whose belief has changed, the sample last acted on, and a few at random.
"""

from typing import Any, ClassVar

import numpy as np

from fewbits.arrays import Bools, Floats, Seed, as_count
from fewbits.explore import beliefs
from fewbits.explore.agent import Agent
from fewbits.explore.checks import check_size
from fewbits.explore.posteriors import Posterior, is_built_in
from fewbits.explore.streams import Stream, categorical, uniform
from fewbits.explore.target import MAX_SAMPLES
from fewbits.jit import kernel, simd_kernel

LIFETIME = 64
"""One in this many samples is redrawn at random in each decision."""


class EnsembleAgent(Agent):
    """Holds `ensemble` (arms, samples), drawn when the posterior's table was `drawn_from`."""

    state: ClassVar[tuple[str, ...]] = (*Agent.state, "ensemble", "drawn_from", "spent", "marginal")
    usual_draws = 32

    def __init__(self, posterior: Posterior, samples: int, reuse: bool, rng: Seed) -> None:
        self.samples = as_count(samples, "samples", low=2, high=MAX_SAMPLES)
        self.reuse = bool(reuse)
        super().__init__(posterior, rng=rng)

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"samples": self.samples, "reuse": self.reuse}

    def _policies(self, ensemble: Floats, marginal: Floats) -> Floats:
        """A distribution over the arms of `ensemble` for each sample, or one for them all."""
        raise NotImplementedError

    def _choose(self, mask: Bools) -> int:
        self._refresh()
        if mask is self._everything:
            policies = self._policies(self.ensemble, self.marginal)
            self.spent, arm = _draw_from_any_row(policies, self.stream)
            return arm
        marginal = self.marginal[mask]
        policies = self._policies(self.ensemble[mask], marginal)
        self.marginal[mask] = marginal
        self.spent, arm = _draw_from_any_row(policies, self.stream)
        return int(np.flatnonzero(mask)[arm])

    def _policy(self, mask: Bools, draws: int) -> Floats:
        policy = np.zeros(len(mask))
        for _ in range(draws):
            ensemble = self._sample(self.samples, mask).T[mask]
            policy[mask] += self._policies(ensemble.copy(), np.zeros(len(ensemble))).mean(axis=0)
        return policy / float(policy.sum())

    def _refresh(self) -> None:
        posterior = self.posterior
        if self.reuse and is_built_in(posterior) and posterior.family != beliefs.LINEAR:
            kept = self.ensemble, self.drawn_from, self.spent
            _redraw(posterior.family, posterior.table, *kept, self.stream)
        else:
            self.ensemble[...] = self._sample(self.samples, self._everything).T

    def _count_arms(self) -> None:
        super()._count_arms()
        check_size("arms x samples", self.arms, self.samples)
        self._restart(0)

    def _restart(self, steps: int) -> None:
        # No belief has a table of zeros, so every arm is drawn afresh.
        self.ensemble, self.drawn_from = (
            np.zeros((self.arms, self.samples)),
            np.zeros((self.arms, 2)),
        )
        self.marginal, self.spent = np.zeros(self.arms), 0


@kernel
def _redraw(
    family: int, table: Floats, ensemble: Floats, drawn_from: Floats, spent: int, stream: Stream
) -> None:
    arms, samples = ensemble.shape
    chosen = np.empty(1 + (samples + LIFETIME - 1) // LIFETIME, np.int64)
    for index in range(len(chosen)):
        chosen[index] = int(uniform(stream) * samples) if index else spent % samples
    for arm in range(arms):
        changed = table[arm, 0] != drawn_from[arm, 0] or table[arm, 1] != drawn_from[arm, 1]
        drawn_from[arm, 0], drawn_from[arm, 1] = table[arm, 0], table[arm, 1]
        for index in range(samples if changed else len(chosen)):
            sample = index if changed else chosen[index]
            ensemble[arm, sample] = beliefs.draw_arm(family, table, arm, stream)


@kernel
def _draw_from_any_row(policies: Floats, stream: Stream) -> tuple[int, int]:
    row = int(uniform(stream) * len(policies))
    return row, categorical(stream, policies[row])


@simd_kernel
def squared_regrets(ensemble: Floats) -> Floats:
    """(arms, samples): the square of how far each arm falls short of each sample's best."""
    arms, samples = ensemble.shape
    best, regrets = np.empty(samples), np.empty((arms, samples))
    best.fill(-np.inf)
    for arm in range((arms + 1) // 2):  # Taking two arms at a time avoids a slow masked store.
        for sample in range(samples):
            one, other = ensemble[arm, sample], ensemble[arms - 1 - arm, sample]
            best[sample] = max(max(best[sample], one), other)
    for arm in range(arms):
        for sample in range(samples):
            shortfall = best[sample] - ensemble[arm, sample]
            regrets[arm, sample] = shortfall * shortfall
    return regrets
