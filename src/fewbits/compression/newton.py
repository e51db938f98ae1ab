"""The convex problem beneath every solver here: the best weights for a fixed set of outputs.

These kernels check nothing and work in nats. Other kernels may call them.
"""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.elementary import exp
from fewbits.compression.step import newton_step, pool_hessian
from fewbits.jit import simd_kernel

LEAST_WEIGHT = 1e-20
"""Lighter inputs are solved as if they had this weight, so that the line search can see them."""

MAX_STEPS = 300

STALE = 0.15
"""The Hessian is kept until some input's mixture has moved by this fraction."""


@simd_kernel
def fill_affinity(distortion: Floats, beta: float, affinity: Floats) -> None:
    """Set ``affinity = exp(-beta * distortion)``. Both are contiguous, (Z, X).

    Each input's least distortion must be 0. `beta` may be 0 or infinite, and so may a distortion.
    """
    for z in range(len(distortion)):
        for x in range(distortion.shape[1]):
            value = distortion[z, x]
            exponent = -beta * value if value < np.inf else -np.inf
            affinity[z, x] = exp(exponent if value > 0 else 0.0)


@simd_kernel
def optimize_marginal(
    source: Floats, affinity: Floats, marginal: Floats, mixture: Floats, tol: float
) -> float:
    """Minimise ``-sum_x source[x] log(sum_z marginal[z] affinity[z, x])`` over the simplex.

    `source` (X,) sums to 1. `affinity` is (Z, X), outputs first, with a largest entry of 1 for
    each input. `marginal` (Z,) holds an earlier solution, or zeros for a cold start, and is
    overwritten by the solution, which is sparse. `mixture` (X,) receives the inner sums, so the
    channel is ``marginal[z] * affinity[z, x] / mixture[x]``.

    Returns a bound on the distance to the optimum. It is at most `tol` unless the solver failed.
    """
    outputs, inputs = affinity.shape
    weights, ratio, pull = np.empty(inputs), np.empty(inputs), np.empty(outputs)
    for x in range(inputs):
        weights[x] = max(source[x], LEAST_WEIGHT) if source[x] > 0 else 0.0
    gap, rescalings = np.inf, 1 + min(_start(weights, affinity, marginal) // 8, 4)
    hessian, known, drift = np.empty((0, 0)), np.empty(0, np.int64), np.inf
    for step in range(MAX_STEPS + 1):
        # Blahut-Arimoto steps on the support mend weights that are wrong by a large factor.
        for remaining in range(rescalings, -1, -1):
            _mix(weights, affinity, marginal, mixture)
            for x in range(inputs):
                ratio[x] = weights[x] / (mixture[x] + 1e-300)
            for z in range(outputs):
                if remaining == 0 or marginal[z] > 0:
                    total = 0.0
                    for x in range(inputs):
                        total += affinity[z, x] * ratio[x]
                    pull[z] = total
                    if remaining > 0:
                        marginal[z] *= total
        strongest = 1.0
        for z in range(outputs):
            strongest = max(strongest, pull[z])
        gap = np.log(strongest)
        if gap <= tol or step == MAX_STEPS:
            break
        pool = working_set(marginal, pull, 1 + 0.5 * tol)
        if drift > STALE or not _same(pool, known):
            hessian, known, drift = pool_hessian(weights, affinity, mixture, pool), pool, 0.0
        moved = newton_step(weights, affinity, marginal, mixture, pull, pool, hessian, tol)
        drift += moved
        rescalings = 1 + min(len(pool) // 8, 4) if moved > 0.25 else 0
    return gap


@simd_kernel
def working_set(marginal: Floats, pull: Floats, threshold: float) -> Ints:
    """List the outputs in use, then the unused ones whose `pull` most exceeds `threshold`."""
    outputs = len(marginal)
    pool = np.empty(outputs, np.int64)
    used = wanted = 0
    for z in range(outputs):
        if marginal[z] > 0:
            pool[used] = z
            used += 1
        elif pull[z] > threshold:
            wanted += 1
    room, count = max(16, 2 * used), used
    for z in range(outputs):
        if marginal[z] > 0 or pull[z] <= threshold:
            continue
        # Neighbours on a grid are nearly the same output, so of many only the peaks are taken.
        if wanted > room and (
            (z > 0 and marginal[z - 1] == 0 and pull[z - 1] >= pull[z])
            or (z + 1 < outputs and marginal[z + 1] == 0 and pull[z + 1] > pull[z])
        ):
            continue
        if count < used + room:
            count += 1
        elif pull[z] <= pull[pool[count - 1]]:
            continue
        place = count - 1
        while place > used and pull[pool[place - 1]] < pull[z]:
            pool[place] = pool[place - 1]
            place -= 1
        pool[place] = z
    return pool[:count]


@simd_kernel
def _start(weights: Floats, affinity: Floats, marginal: Floats) -> int:
    """Keep a warm start sparse enough to be a solution, else the best output. Returns its size."""
    outputs, inputs = affinity.shape
    used = 0
    for z in range(outputs):
        used += marginal[z] > 0
    if 0 < used <= 2 * inputs:
        return used
    best, highest = 0, -1.0
    for z in range(outputs):
        marginal[z] = total = 0.0
        for x in range(inputs):
            total += affinity[z, x] * weights[x]
        if total > highest:
            best, highest = z, total
    marginal[best] = 1.0
    return 1


@simd_kernel
def _mix(weights: Floats, affinity: Floats, marginal: Floats, mixture: Floats) -> None:
    """Compute the mixture and normalise. At the optimum it is at least each input's weight."""
    outputs, inputs = affinity.shape
    total = 0.0
    for x in range(inputs):
        mixture[x] = 0.0
    for z in range(outputs):
        share = marginal[z]
        if share > 0:
            total += share
            for x in range(inputs):
                mixture[x] += share * affinity[z, x]
    for starved in range(inputs):
        if mixture[starved] < 0.5 * weights[starved]:
            best = 0
            for z in range(outputs):
                if affinity[z, starved] > affinity[best, starved]:
                    best = z
            share = weights[starved] - mixture[starved]
            marginal[best] += share
            total += share
            for x in range(inputs):
                mixture[x] += share * affinity[best, x]
    for z in range(outputs):
        marginal[z] *= 1 / total
    for x in range(inputs):
        mixture[x] *= 1 / total


@simd_kernel
def _same(first: Ints, second: Ints) -> bool:
    same = len(first) == len(second)
    for k in range(min(len(first), len(second))):
        same &= first[k] == second[k]
    return same
