"""The noise control: would plain randomness, at the same cost on the sources, transfer as well?"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import elementwise

from fewbits.arrays import Floats

# Scores change fastest near 0, where a little noise frees a policy that loops.
SCANNED = np.concatenate([[0.0], np.geomspace(1e-4, 0.03, 6), np.linspace(0.05, 1.0, 20)])
SAME_SCORE = 1e-9


def with_noise(policy: Floats, noise: Floats) -> Floats:
    """(P, O, A): a policy (O, A) that acts uniformly with each of the chances `noise`."""
    chance = noise[:, None, None]
    return np.asarray((1 - chance) * policy + chance / policy.shape[1])


def matching_noise(score: Callable[[Floats], Floats], wanted: Floats) -> Floats:
    """For each wanted score, the least noise that gives it, or NaN if none does.

    `score` maps amounts of noise to source scores. It need not fall steadily, so the range is
    scanned for the first crossing.
    """

    def surplus(amounts: Floats, goals: Floats) -> Floats:
        return score(amounts) - goals

    excess = surplus(SCANNED, wanted[:, None])
    hits = np.abs(excess) <= SAME_SCORE
    crossings = np.pad(excess[:, :-1] * excess[:, 1:] < 0, ((0, 0), (0, 1)))
    first = (hits | crossings).argmax(axis=1)
    levels = np.arange(len(wanted))
    noise = np.where(hits[levels, first], SCANNED[first], np.nan)
    between = crossings[levels, first] & ~hits[levels, first]
    if between.any():
        bracket: Any = SCANNED[first[between]], SCANNED[first[between] + 1]
        noise[between] = elementwise.find_root(
            surplus, bracket, args=(wanted[between],), tolerances={"fatol": 1e-12}
        ).x
    return noise
