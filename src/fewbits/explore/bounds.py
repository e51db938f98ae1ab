"""Bounds on Bayesian regret, for rewards in [0, 1] and problems drawn from the agent's prior.

Rates and entropies are given in bits. The formulas take them in nats. A rate computed from Z
samples cannot exceed log2(Z), so a bound that uses one is an estimate.
"""

import math

from fewbits.arrays import as_count, as_number
from fewbits.information.measures import LN2


def thompson_bound(arms: int, steps: int, entropy: float | None = None) -> float:
    """sqrt(arms * H * steps / 2), from Russo and Van Roy.

    `entropy` is H, that of the best arm under the prior. The default is its largest value,
    log2(arms), which is exact when the prior treats all arms alike.
    """
    arms, steps = as_count(arms, "arms"), as_count(steps, "steps")
    bits = math.log2(arms) if entropy is None else as_number(entropy, "entropy", low=0)
    return math.sqrt(arms * bits * LN2 * steps / 2)


def blasts_bound(arms: int, steps: int, rate: float, distortion: float) -> float:
    """sqrt(2 * arms * R * steps) + 2 * steps * sqrt(D), from Arumugam and Van Roy.

    It is for an agent that holds the distortion D throughout, where R is the prior's R(D).
    """
    return _bound(2 * as_count(arms, "arms"), as_count(steps, "steps"), 2, rate, distortion)


def vsrl_bound(
    episodes: int, horizon: int, rate: float, distortion: float, information_ratio: float
) -> float:
    """sqrt(Gamma * episodes * R) + 2 * episodes * (horizon + 1) * sqrt(D), for the Q* distortion.

    This is Arumugam and Van Roy's bound, with R = R(D), or in its other form with D = D(R). Gamma
    is a bound on the `information_ratio` in every episode, which they assume and do not derive.
    """
    ratio = as_number(information_ratio, "information_ratio", low=0)
    weight = 2 * (as_count(horizon, "horizon") + 1)
    return _bound(ratio, as_count(episodes, "episodes"), weight, rate, distortion)


def _bound(ratio: float, steps: int, weight: float, rate: float, distortion: float) -> float:
    nats = as_number(rate, "rate", low=0) * LN2
    shortfall = math.sqrt(as_number(distortion, "distortion", low=0))
    return math.sqrt(ratio * nats * steps) + weight * steps * shortfall
