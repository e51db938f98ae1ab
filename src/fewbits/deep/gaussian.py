"""The rate and relevance of a Gaussian encoder on a finite set of observations."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from fewbits.arrays import (
    Floats,
    Ints,
    Seed,
    as_count,
    as_distribution,
    as_floats,
    as_weights,
    conditional,
)
from fewbits.errors import InputError
from fewbits.information import measures
from fewbits.information.measures import LN2
from fewbits.jit import simd_kernel

MAX_OBSERVATIONS = 50_000
BLOCK_ENTRIES = 2**19
NARROWEST = 1e-5
"""A scale counts as at least this share of the code's spread, so that densities stay finite."""


@dataclass(frozen=True)
class GaussianInformation:
    """What a Gaussian code Z keeps, in bits.

    Attributes:
        rate: I(O;Z), by Monte Carlo over the exact mixture p(z).
        rate_error: Its standard error, which ignores the gain from stratified sampling.
        rate_lower: A lower bound that needs no sampling.
        rate_upper: An upper bound that needs no sampling.
        variational_rate: E KL(p(z | o) || N(0, I)), the looser bound that training minimises.
        relevance: I(Z;A), by Monte Carlo over the exact posterior p(a | z).
        relevance_error: Its standard error.
        excess: I(O;Z) - I(Z;A).
    """

    rate: float
    rate_error: float
    rate_lower: float
    rate_upper: float
    variational_rate: float
    relevance: float
    relevance_error: float
    excess: float

    def to_frame(self) -> pd.DataFrame:
        """One row."""
        return pd.DataFrame([asdict(self)])


def gaussian_information(
    means: ArrayLike,
    scales: ArrayLike,
    joint: ArrayLike | None = None,
    *,
    samples: int = 4096,
    rng: Seed = 0,
) -> GaussianInformation:
    """Measure I(O;Z) and I(Z;A), where Z given o is N(means[o], diag(scales[o]^2)).

    O ranges over the n rows given, so the rate is at most log2 n. If they are a sample of more
    observations, the rate on all of those can be larger; `variational_rate` is then the guide.

    Args:
        means: (n, d).
        scales: (n, d), or anything that broadcasts to it. 0 is a deterministic code.
        joint: (n, A), counts or probabilities of observation and action. The default is equally
            likely observations and one action, which has no relevance.
        samples: How many codes to draw.
        rng: Their seed.
    """
    centres, widths = as_gaussians(means, scales)
    as_count(len(centres), "the number of observations", high=MAX_OBSERVATIONS)
    table = as_distribution(np.ones((len(centres), 1)) if joint is None else joint, "joint", ndim=2)
    if len(table) != len(centres):
        raise InputError(f"joint has {len(table)} rows, but means has {len(centres)}")
    met = table.any(axis=1)
    centres, widths, table = centres[met], widths[met], table[met]
    weights = table.sum(axis=1)
    with np.errstate(divide="ignore"):
        variational = weights @ ((centres**2 + widths**2 - 1) / 2 - np.log(widths)).sum(axis=1)
    shift, unit = standard_units(centres, widths, weights)
    centres, widths = (centres - shift) / unit, np.maximum(widths / unit, NARROWEST)
    upper = _upper_bound(centres, widths, weights)
    lower = min(_lower_bound(centres, widths, weights), upper)
    count = as_count(samples, "samples", low=2, high=10**8)
    lost = _sample_losses(centres, widths, table, count, np.random.default_rng(rng))
    rate_error, relevance_error = map(float, lost.std(axis=1, ddof=1) / math.sqrt(count))
    rate = float(np.clip(measures.entropy(weights) - lost[0].mean(), lower, upper))
    relevance = float(np.clip(measures.mutual_information(table) - lost[1].mean(), 0, rate))
    bounds = lower, upper, float(variational / LN2)
    return GaussianInformation(
        rate, rate_error, *bounds, relevance, relevance_error, rate - relevance
    )


def as_gaussians(means: ArrayLike, scales: ArrayLike, of: str = "") -> tuple[Floats, Floats]:
    """Check means and scales, and give both the shape (n, d). `of` opens their names."""
    centres, widths = as_floats(means, f"{of}means", ndim=2), as_weights(scales, f"{of}scales")
    try:
        return centres, np.broadcast_to(widths, centres.shape)
    except ValueError:
        raise InputError(
            f"{of}scales has shape {widths.shape}; it must broadcast to the means' {centres.shape}"
        ) from None


def standard_units(means: Floats, scales: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each coordinate of Z, with 1 for a constant one."""
    shift = means[0] + weights @ (means - means[0])  # Exact where a coordinate is constant.
    spread = np.sqrt(weights @ ((means - shift) ** 2 + scales**2))
    return shift, np.where(spread > 0, spread, 1.0)


def at_quantiles(weights: Floats, count: int, offset: float) -> Ints:
    """Indices at evenly spaced quantiles, which give each weight its share of `count`."""
    return weights.cumsum()[:-1].searchsorted((np.arange(count) + offset) / count)


def _sample_losses(
    means: Floats, scales: Floats, joint: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """(2, count): H(O | z) and I(O;A | z) at sampled codes z.

    These are what the code loses. They do not vary when it keeps everything or nothing.
    """
    weights, policy = joint.sum(axis=1), conditional(joint)
    density, losses = _log_density(means, scales), np.empty((2, count))
    density[-1] += np.log(weights)
    action_entropies = measures.entropy(policy)
    origins = at_quantiles(weights, count, rng.random())
    for block in _blocks(count, len(means)):
        codes = rng.normal(means[origins[block]], scales[origins[block]])
        logits = _moments(codes, 0.0) @ density
        logits = np.maximum(logits - logits.max(axis=1, keepdims=True), -600)
        odds = np.exp(logits)
        evidence = odds.sum(axis=1)
        losses[0, block] = (np.log(evidence) - np.einsum("zo,zo->z", odds, logits) / evidence) / LN2
        blurred = measures.entropy(conditional(odds @ policy))
        losses[1, block] = blurred - odds @ action_entropies / evidence
    return losses


def _upper_bound(means: Floats, scales: Floats, weights: Floats) -> float:
    """The better of the pairwise KL bound and the bound from the Gaussian nearest to p(z).

    The first is from Kolchinsky and Tracey, "Estimating Mixture Entropy with Pairwise Distances".
    """
    density, log_volumes = _log_density(means, scales), np.log(scales).sum(axis=1)
    own = -log_volumes - means.shape[1] / 2
    pairwise = 0.0
    for block in _blocks(len(means), len(means)):
        divergences = own[block, None] - _moments(means[block], scales[block]) @ density
        overlaps = np.exp(-np.clip(divergences, 0, 600)) @ weights
        pairwise -= weights[block] @ np.log(np.maximum(overlaps, weights[block]))
    covariance = (means.T * weights) @ means + np.diag(weights @ scales**2)
    matched = np.linalg.slogdet(covariance)[1] / 2 - weights @ log_volumes
    return float(max(min(pairwise, matched), 0.0) / LN2)


def _lower_bound(means: Floats, scales: Floats, weights: Floats) -> float:
    """Kolchinsky and Tracey's bound from the Bhattacharyya coefficient of each pair."""
    overlaps = _bhattacharyya(np.ascontiguousarray(means), np.ascontiguousarray(scales), weights)
    return float(max(-special.xlogy(weights, overlaps).sum(), 0.0) / LN2)


@simd_kernel
def _bhattacharyya(means: Floats, scales: Floats, weights: Floats) -> Floats:
    overlaps = weights.copy()
    for i in range(len(means)):
        for j in range(i):
            distance, shapes = 0.0, 1.0
            for k in range(means.shape[1]):
                precision = 1 / (scales[i, k] ** 2 + scales[j, k] ** 2)
                distance += (means[i, k] - means[j, k]) ** 2 * precision
                shapes *= 2 * scales[i, k] * scales[j, k] * precision
            if distance < 2400:
                coefficient = math.sqrt(shapes) * math.exp(-distance / 4)
                overlaps[i] += weights[j] * coefficient
                overlaps[j] += weights[i] * coefficient
    return overlaps


def _log_density(means: Floats, scales: Floats) -> Floats:
    """The matrix that takes `_moments` to each observation's log density, up to a constant."""
    precisions = scales**-2
    offsets = -(means**2 * precisions / 2 + np.log(scales)).sum(axis=1)
    return np.vstack([-precisions.T / 2, (means * precisions).T, offsets])


def _moments(means: Floats, scales: Floats | float) -> Floats:
    return np.column_stack([means**2 + scales**2, means, np.ones(len(means))])


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(BLOCK_ENTRIES // columns, 64)
    return (slice(first, first + step) for first in range(0, rows, step))
