"""A Gaussian encoder as a finite channel, which the tabular metrics can read."""

import numpy as np

from fewbits.arrays import Floats, Ints, conditional
from fewbits.deep.gaussian import NARROWEST, standard_units

MAX_CODES = 512
DRAWS = 64
LLOYD_STEPS = 10
BLOCK = 64


def standard_noise(dimensions: int) -> Floats:
    """(64, dimensions): fixed draws with mean 0 and variance 1, shared by every observation."""
    half = np.random.default_rng(0).standard_normal((DRAWS // 2, dimensions))
    noise = np.vstack([half, -half])
    return np.asarray(noise / noise.std(axis=0))


def quantise(
    means: Floats, scales: Floats, weights: Floats, codes: int, rng: np.random.Generator
) -> Floats:
    """(n, at most `codes`): the chance that each observation's code falls nearest to each centre.

    The centres are k-means of the first `len(weights)` rows. Distances are in units of the noise,
    so coordinates that carry nothing do not count.
    """
    known = slice(len(weights))
    shift, spread = standard_units(means[known], scales[known], weights)
    unit = np.maximum(np.sqrt(weights @ scales[known] ** 2), NARROWEST * spread)
    means, scales = (means - shift) / unit, scales / unit
    centres = _k_means(means[known], weights, codes, rng)
    noise = standard_noise(means.shape[1]) if scales.any() else np.zeros((1, 1))
    counts = np.zeros((len(means), len(centres)))
    for first in range(0, len(means), BLOCK):
        rows = np.arange(first, min(first + BLOCK, len(means)))[:, None]
        np.add.at(counts, (rows, _nearest(means[rows] + scales[rows] * noise, centres)), 1)
    return conditional(counts)


def _k_means(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    centres = np.unique(points[weights > 0], axis=0)
    centres = centres[rng.permutation(len(centres))[:count]]
    for _ in range(LLOYD_STEPS):
        members = (_nearest(points, centres) == np.arange(len(centres))[:, None]) * weights
        centres = conditional(members[members.any(axis=1)]) @ points
    return centres


def _nearest(points: Floats, centres: Floats) -> Ints:
    closeness = points @ centres.T - (centres**2).sum(axis=1) / 2
    return np.asarray(closeness.argmax(axis=-1))
