"""The search for the beta at which a convex curve meets a target, straight pieces included.

A point is a row (beta, rate, distortion, gap), in nats. A bracket holds the points below and above
the target, then the last two points tried.
"""

import numpy as np

from fewbits.arrays import Floats
from fewbits.jit import kernel

BETA, RATE, DISTORTION, GAP = range(4)
LOW, HIGH, LAST, BEFORE_LAST = range(4)


@kernel
def high_share(bracket: Floats, column: int, target: float) -> float:
    """Return the weight on the high end of the mixture of both ends that meets the target."""
    span = bracket[HIGH, column] - bracket[LOW, column]
    if span == 0:
        return 0.0
    return float(min(max((target - bracket[LOW, column]) / span, 0.0), 1.0))


@kernel
def mixing_loss(bracket: Floats, end: int, share: float) -> float:
    """Return how far that mixture's Lagrangian lies above one end's, at that end's beta."""
    other = 1 - end
    weight = share if end == LOW else 1 - share
    if weight == 0:
        return 0.0
    extra = bracket[other, DISTORTION] - bracket[end, DISTORTION]
    cost = bracket[end, BETA] * extra if extra != 0 else 0.0
    return float(weight * (bracket[other, RATE] - bracket[end, RATE] + cost))


@kernel
def next_beta(bracket: Floats, column: int, target: float, origin: float) -> float:
    """Take a secant step while those converge; else the chord's slope, which finds a straight.

    The secant works on ``log(beta - origin)``.
    """
    low, high = bracket[LOW, BETA], bracket[HIGH, BETA]
    miss, earlier = bracket[LAST, column] - target, bracket[BEFORE_LAST, column] - target
    last, before = bracket[LAST, BETA] - origin, bracket[BEFORE_LAST, BETA] - origin
    if abs(miss) < 0.6 * abs(earlier):
        secant = origin + last * (before / last) ** (miss / (miss - earlier))
        if low < secant < high:
            return float(secant)
    rise = bracket[HIGH, RATE] - bracket[LOW, RATE]
    chord = rise / (bracket[LOW, DISTORTION] - bracket[HIGH, DISTORTION])
    if low < chord < high:
        return float(chord)
    return float(0.5 * (low + high) if high < np.inf else 2 * low + 1)


@kernel
def record(bracket: Floats, point: Floats, column: int, target: float) -> int:
    """Narrow the bracket with a new point, and return the end that it replaced."""
    above = point[RATE] >= target if column == RATE else point[DISTORTION] <= target
    end = HIGH if above else LOW
    for k in range(4):
        bracket[BEFORE_LAST, k] = bracket[LAST, k]
        bracket[LAST, k] = bracket[end, k] = point[k]
    return end
