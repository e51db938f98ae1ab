"""Information-directed sampling, about the best arm (IDS) or about the BLASTS target (BLAIDS)."""

import numpy as np

from fewbits.arrays import Floats, Ints, Seed
from fewbits.explore.blasts import Blasts
from fewbits.explore.ensemble import EnsembleAgent
from fewbits.explore.posteriors import Posterior
from fewbits.jit import kernel, simd_kernel

_NO_GAIN = 1e-18  # Gains below this share of an arm's squared regret are rounding errors.


class Ids(EnsembleAgent):
    """Variance-based information-directed sampling (Russo and Van Roy).

    Plays the mixture of two arms that minimises (expected regret)^2 / gain, where an arm's gain is
    the variance of its expected reward given which arm is best.

    Args:
        posterior: A built-in posterior, or any object with `sample` and `update`.
        samples: Posterior samples for each decision.
        reuse: Keep samples from one decision to the next, where they are still valid.
        rng: The seed of the agent's choices.
    """

    def __init__(
        self, posterior: Posterior, *, samples: int = 256, reuse: bool = True, rng: Seed = None
    ) -> None:
        super().__init__(posterior, samples, reuse, rng)

    def _policies(self, ensemble: Floats, marginal: Floats) -> Floats:
        best = np.zeros(ensemble.shape[::-1])
        best[np.arange(len(best)), ensemble.argmax(axis=0)] = 1.0
        return _direct(ensemble, best)


class Blaids(Blasts):
    """Information-directed sampling whose gain is about the target of `Blasts`.

    The arguments are those of `Blasts`. At `distortion=0` this is `Ids`.
    """

    def _policies(self, ensemble: Floats, marginal: Floats) -> Floats:
        return _direct(ensemble, super()._policies(ensemble, marginal))


def _direct(ensemble: Floats, channel: Floats) -> Floats:
    means = ensemble.mean(axis=1)
    regrets = np.maximum(ensemble.max(axis=0).mean() - means, 0.0)
    gains = variance_gains(np.ascontiguousarray(ensemble.T) - means, channel)
    return least_ratio(regrets, gains, regrets.argsort())[None]


@simd_kernel
def variance_gains(centred: Floats, channel: Floats) -> Floats:
    """Each arm's Var E[mean reward | target]. Both arguments are (samples, arms)."""
    samples, arms = centred.shape
    gains, shift = np.zeros(arms), np.zeros(arms)
    for target in range(arms):
        mass = 0.0
        for sample in range(samples):
            weight = channel[sample, target]
            if weight > 0:
                mass += weight
                for arm in range(arms):
                    shift[arm] += weight * centred[sample, arm]
        if mass > 0:
            for arm in range(arms):
                gains[arm] += shift[arm] * shift[arm] / (mass * samples)
                shift[arm] = 0.0
    return gains


@kernel
def least_ratio(regrets: Floats, gains: Floats, by_regret: Ints) -> Floats:
    """The mixture of arms with the least regret^2 / gain; greedy if nothing can be gained."""
    # Only an arm that gains more than every arm of less regret can be part of the best mixture.
    front, count = np.empty(len(regrets), np.int64), 0
    for arm in by_regret:
        if count == 0 or gains[arm] > max(gains[front[count - 1]], _NO_GAIN * regrets[arm] ** 2):
            front[count] = arm
            count += 1
    safe, bold, share, least = front[0], front[0], 0.0, np.inf
    for i in range(count):
        for j in range(i):
            a, b = front[j], front[i]
            cost, gain = regrets[b] - regrets[a], gains[b] - gains[a]
            weight = min(max(regrets[a] / cost - 2 * gains[a] / gain, 0.0), 1.0) if cost else 1.0
            ratio = (regrets[a] + weight * cost) ** 2 / (gains[a] + weight * gain)
            if ratio < least:
                safe, bold, share, least = a, b, weight, ratio
    policy = np.zeros(len(regrets))
    policy[safe] = 1 - share
    policy[bold] += share
    return policy
