"""Priors fitted to past arms, by maximum marginal likelihood.

Past arms that look alike would fit a prior of no spread, under which an agent never learns. So no
fitted prior is surer about a new arm than all the past trials together are about their average.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_floats, as_weights
from fewbits.errors import InputError
from fewbits.explore.checks import as_positive, broadcast


def beta_prior(successes: ArrayLike, trials: ArrayLike) -> tuple[float, float]:
    """The pseudo-counts (successes, failures) of the best beta-binomial fit."""
    from scipy.special import betaln, expit  # Online agents start faster without SciPy.

    wins = as_weights(successes, "successes", ndim=1)
    losses = _as_trials(trials, len(wins)) - wins
    for arm in np.flatnonzero(losses < 0)[:1]:
        raise InputError(f"successes[{arm}] is {wins[arm]:g}, more than that arm's trials")
    if not (wins.any() and losses.any()):
        raise InputError("successes must include both a success and a failure to fit a prior")
    counts, repeats = np.unique([wins, losses], axis=1, return_counts=True)

    def prior(log_odds: float, log_strength: float) -> Floats:
        return np.asarray(math.exp(log_strength) * expit([log_odds, -log_odds]))

    def surprise(log_odds: float, log_strength: float) -> float:
        pseudo = prior(log_odds, log_strength)
        return float(repeats @ (betaln(*pseudo) - betaln(*(counts + pseudo[:, None]))))

    def best_odds(log_strength: float) -> float:
        return _minimise(lambda log_odds: surprise(log_odds, log_strength), -30, 30)

    strongest = math.log(max(wins.sum() + losses.sum(), 2.0))
    log_strength = _minimise(lambda x: surprise(best_odds(x), x), math.log(0.1), strongest)
    first, second = prior(best_odds(log_strength), log_strength)
    return float(first), float(second)


def normal_prior(means: ArrayLike, trials: ArrayLike, noise: float) -> tuple[float, float]:
    """The (mean, standard deviation) of arms' true means, given their noisy averages."""
    averages = as_floats(means, "means", ndim=1)
    counts = _as_trials(trials, len(averages))
    averages, counts = averages[counts > 0], counts[counts > 0]
    errors = as_positive(noise, "noise") ** 2 / counts

    def centre(variance: float) -> float:
        return float(np.average(averages, weights=1 / (variance + errors)))

    def surprise(log_variance: float) -> float:
        variance = math.exp(log_variance)
        total = variance + errors
        return float(np.sum(np.log(total) + (averages - centre(variance)) ** 2 / total))

    least = noise**2 / counts.sum()
    most = np.ptp(averages) ** 2 + 2 * least
    variance = math.exp(_minimise(surprise, math.log(least), math.log(most)))
    return centre(variance), math.sqrt(variance)


def linear_prior(
    features: ArrayLike, means: ArrayLike, trials: ArrayLike, noise: float
) -> tuple[Floats, Floats]:
    """The (mean, covariance) of the weights after past arms, from a centred prior of best scale."""
    design = as_floats(features, "past_features", ndim=2)
    averages = broadcast(means, "means", (len(design),))
    precision = np.sqrt(_as_trials(trials, len(design))) / as_positive(noise, "noise")
    scaled = design * precision[:, None]
    information, directions = np.linalg.eigh(scaled.T @ scaled)
    if information[-1] <= 0:
        raise InputError("past_features is 0 on every arm that was tried; nothing can be fitted")
    information = information.clip(0)
    evidence = directions.T @ (scaled.T @ (averages * precision))

    def surprise(log_variance: float) -> float:
        variance = math.exp(log_variance)
        fit = evidence**2 / (information + 1 / variance)
        return float(np.sum(np.log1p(variance * information) - fit))

    least = -math.log(information[-1])
    variance = math.exp(_minimise(surprise, least, least + 30))
    left = 1 / (information + 1 / variance)
    return directions @ (left * evidence), (directions * left) @ directions.T


def _as_trials(trials: ArrayLike, arms: int) -> Floats:
    counts = broadcast(as_weights(trials, "trials"), "trials", (arms,))
    if np.count_nonzero(counts) < 2:
        raise InputError("trials must be positive for at least 2 past arms to fit a prior")
    return counts


def _minimise(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import fminbound

    return float(fminbound(function, low, high, xtol=1e-7))
