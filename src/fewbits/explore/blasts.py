"""BLASTS: Thompson sampling aimed at a compressed target in place of the best arm."""

from typing import Any

from fewbits.arrays import Floats, Seed, as_count
from fewbits.explore.bandit import Trace
from fewbits.explore.ensemble import EnsembleAgent, squared_regrets
from fewbits.explore.posteriors import BetaBernoulli, Conjugate, Posterior
from fewbits.explore.target import Budget, Target
from fewbits.jit import simd_kernel

BETA_SCALE = 1 / 16
"""The default beta is this times the horizon, over the variance of a reward."""

_NO_BUDGET = Budget()


class Blasts(EnsembleAgent):
    """Blahut-Arimoto satisficing Thompson sampling (Arumugam and Van Roy).

    Each decision finds the channel from posterior samples to arms that minimises
    I(sample; arm) + beta * E (regret of the arm in the sample)^2, and sends a random sample through
    it. Give at most one of `beta`, `distortion` and `rate`. At `distortion=0` this is `Thompson`.

    Args:
        posterior: A built-in posterior, or any object with `sample` and `update`.
        beta: The price of squared regret. A larger beta keeps more bits. The default follows from
            the horizon and the posterior.
        distortion: The most expected squared regret to accept in the target.
        rate: The most bits that the target may hold.
        horizon: The number of steps in all, for the default beta. `simulate` supplies it.
        samples: Posterior samples for each decision. The rate cannot exceed their base-2 logarithm.
        reuse: Keep samples from one decision to the next, where they are still valid.
        rng: The seed of the agent's choices.

    Attributes:
        target: The last decision's `channel`, `rate` in bits, `distortion` and `beta`.
    """

    state = (*EnsembleAgent.state, "guess")
    compresses = True
    guess: float

    def __init__(
        self,
        posterior: Posterior,
        beta: float | None = None,
        *,
        distortion: float | None = None,
        rate: float | None = None,
        horizon: int | None = None,
        samples: int = 64,
        reuse: bool = True,
        rng: Seed = None,
    ) -> None:
        self.budget = Budget.checked(beta, distortion, rate)
        self.horizon = None if horizon is None else as_count(horizon, "horizon")
        self.target: Target | None = None
        super().__init__(posterior, samples, reuse, rng)

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return self.budget._asdict() | {"horizon": self.horizon} | super().settings()

    def _steps_to_plan_for(self) -> float:
        if self.horizon is not None and self.observed < self.horizon:
            return self.horizon
        return 4 * (self.observed + self.arms)

    def _policies(self, ensemble: Floats, marginal: Floats) -> Floats:
        budget = self.budget
        if budget == _NO_BUDGET:
            coin_flips = isinstance(self.posterior, BetaBernoulli)
            noise = self.posterior.noise if isinstance(self.posterior, Conjugate) else 0.0
            variance = _reward_variance(ensemble, coin_flips, noise)
            budget = Budget(BETA_SCALE * self._steps_to_plan_for() / max(variance, 1e-200))
        self.target = budget.solve(squared_regrets(ensemble), marginal, self.guess)
        self.guess = self.target.guess
        return self.target.channel

    def _restart(self, steps: int) -> None:
        super()._restart(steps)
        self.guess = 0.0
        if steps and self.horizon is None:
            self.horizon = self.observed + steps

    def _note(self, trace: Trace, step: int) -> None:
        if self.target is not None:
            trace.rate[step], trace.distortion[step] = self.target.rate, self.target.distortion


@simd_kernel
def _reward_variance(ensemble: Floats, coin_flips: bool, noise: float) -> float:
    """The predicted variance of an arm's next reward, averaged over the arms."""
    arms, samples = ensemble.shape
    total = 0.0
    for arm in range(arms):
        origin, mean, square = ensemble[arm, 0], 0.0, 0.0
        for sample in range(samples):
            mean += (ensemble[arm, sample] - origin) * (1 / samples)
            square += (ensemble[arm, sample] - origin) ** 2 * (1 / samples)
        chance = origin + mean
        total += chance * (1 - chance) if coin_flips else square - mean * mean + noise * noise
    return float(total / arms)
