"""One Newton step on the weights of a pool of outputs."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.quadratic import nonnegative_step
from fewbits.jit import simd_kernel


@simd_kernel
def pool_hessian(weights: Floats, affinity: Floats, mixture: Floats, pool: Ints) -> Floats:
    """Return the objective's second derivatives in the weights of the outputs in `pool`."""
    size, inputs = len(pool), len(weights)
    scaled, scales = np.empty((size, inputs)), np.empty(inputs)
    for x in range(inputs):
        scales[x] = np.sqrt(weights[x]) / (mixture[x] + 1e-300)
    for k in range(size):
        z = pool[k]
        for x in range(inputs):
            scaled[k, x] = affinity[z, x] * scales[x]
    # It is symmetric, so each band of rows is multiplied only up to the diagonal.
    hessian, band = np.empty((size, size)), max(16, size // 4)
    for first in range(0, size, band):
        last = min(first + band, size)
        block = np.dot(scaled[first:last], scaled[:last].T)
        for k in range(first, last):
            for j in range(k + 1):
                hessian[k, j] = hessian[j, k] = block[k - first, j]
    return hessian


@simd_kernel
def newton_step(
    weights: Floats,
    affinity: Floats,
    marginal: Floats,
    mixture: Floats,
    pull: Floats,
    pool: Ints,
    hessian: Floats,
    tol: float,
) -> float:
    """Move the weights of `pool`, and return the largest relative change in the mixture."""
    size, inputs = len(pool), len(weights)
    gradient, point, change = np.empty(size), np.empty(size), np.empty(inputs)
    for k in range(size):
        gradient[k], point[k] = 1 - pull[pool[k]], marginal[pool[k]]
    step = nonnegative_step(hessian, gradient, point, 0.25 * tol)
    descent = curvature = largest = 0.0
    for x in range(inputs):
        change[x] = 0.0
    for k in range(size):
        z, amount = pool[k], step[k]
        descent -= gradient[k] * amount
        for x in range(inputs):
            change[x] += amount * affinity[z, x]
    for x in range(inputs):
        change[x] = change[x] / mixture[x] if weights[x] > 0 else 0.0
        curvature += weights[x] * change[x] ** 2
        largest = max(largest, abs(change[x]))
    length = _step_length(weights, change, max(descent, 0.7 * curvature))
    for k in range(size):
        marginal[pool[k]] = max(point[k] + length * step[k], 0.0)
    return largest


@simd_kernel
def _step_length(weights: Floats, change: Floats, descent: float) -> float:
    """Backtrack on a bound for ``r - log(1 + r)``, which stays exact where the objective rounds.

    An input that the step starves costs at most 50 times its weight, as it is then fed.
    """
    length = 1.0
    for _ in range(60):
        loss = 0.0
        for x in range(len(weights)):
            relative = length * change[x]
            bound = relative * relative / (2 * min(1.0, max(1 + relative, 1e-9)))
            loss += weights[x] * (min(bound, 50.0) if relative < 0 else bound)
        if loss <= 0.9 * length * descent:
            break
        length *= 0.75
    return length
