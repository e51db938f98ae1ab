"""Local descent on all codes at once: L-BFGS, preconditioned by the Blahut-Arimoto step.

It moves the square roots of p(z, y). There the Fisher metric is Euclidean, nothing is constrained,
and a code that dies goes to an ordinary minimum at 0.
"""

import numpy as np

from fewbits.arrays import Floats
from fewbits.compression.elementary import Count
from fewbits.compression.sweep import sweep
from fewbits.jit import simd_kernel

MEMORY = 12
LONG = 20_000
"""With more variables than this, a third of the memory is kept: reading it costs a sweep."""

WINDOW = 8


@simd_kernel
def descend(
    tiles: Floats,
    boxes: Floats,
    mass: Floats,
    beta: float,
    codes: Floats,
    normalizers: Floats,
    steps: int,
    tol: float,
) -> bool:
    """Improve `codes` (Z, Y) in place, for at most `steps` sweeps.

    Returns whether it settled: the last `WINDOW` steps together gained less than `tol`, or the
    next promises far less.
    """
    size, outputs = codes.size, codes.shape[1]
    trial = np.empty(codes.shape)
    squares = trial.reshape(size)
    gathered = np.empty(codes.shape)
    best, images = codes.reshape(size), gathered.reshape(size)
    roots, direction, moved = np.empty(size), np.empty(size), np.empty(size)
    gradient, previous = np.empty(size), np.empty(size)
    memory = MEMORY if size < LONG else MEMORY // 3
    moves, changes = np.empty((memory, size)), np.empty((memory, size))
    curvatures, history = np.empty(memory), np.empty(WINDOW)
    for i in range(size):
        roots[i], direction[i], gradient[i] = np.sqrt(best[i]), 0.0, 0.0
    value, length, slope = np.inf, 1.0, 0.0
    pairs = accepted = np.int64(0)
    noise, negligible = 4e-16 * beta, min(1e5 * tol, 3e-3) * tol
    for _ in range(steps):
        total = 0.0
        for i in range(size):
            moved[i] = roots[i] + length * direction[i]
            squares[i] = moved[i] * moved[i]
            total += squares[i]
        reached = total - sweep(tiles, boxes, mass, beta, trial, normalizers, steps > 0, gathered)
        if not reached <= value + noise and pairs > 0:
            length *= 0.25
            if length < 0.01:  # Forget the history: the plain step never goes uphill.
                pairs, length = np.int64(0), 1.0
                slope = _direction(
                    roots, gradient, moves, changes, curvatures, pairs, outputs, beta, direction
                )
            continue
        for i in range(size):
            previous[i], best[i] = gradient[i], images[i]
            gradient[i] = moved[i] - np.copysign(np.sqrt(images[i]), moved[i])
        _stretch(moved, gradient, outputs, beta)
        slot, curvature = pairs % memory, 0.0
        for i in range(size):
            curvature += length * direction[i] * (gradient[i] - previous[i])
        if curvature > -1e-3 * length * slope:
            for i in range(size):
                moves[slot, i], changes[slot, i] = length * direction[i], gradient[i] - previous[i]
            curvatures[slot] = curvature
            pairs += 1
            length = 1.0
        else:  # Not convex here, so the model is too timid.
            length = min(2 * length, 64.0) if pairs > 0 else 1.0
        for i in range(size):
            roots[i] = moved[i]
        slope = _direction(
            roots, gradient, moves, changes, curvatures, pairs, outputs, beta, direction
        )
        if -slope < negligible or (
            accepted >= WINDOW and history[accepted % WINDOW] - reached < tol
        ):
            return True
        value = history[accepted % WINDOW] = reached
        accepted += 1
    return False


@simd_kernel
def _stretch(roots: Floats, vector: Floats, outputs: int, factor: float) -> None:
    """Scale the part of `vector` that changes decoders, and keep the part that changes weights."""
    for start in range(0, len(roots), outputs):
        span = range(np.uint64(start), np.uint64(start + outputs))
        along, norm = 0.0, 1e-300
        for i in span:
            along += roots[i] * vector[i]
            norm += roots[i] * roots[i]
        along *= (1 - factor) / norm
        for i in span:
            vector[i] = factor * vector[i] + along * roots[i]


@simd_kernel
def _direction(
    roots: Floats,
    gradient: Floats,
    moves: Floats,
    changes: Floats,
    curvatures: Floats,
    pairs: Count,
    outputs: int,
    beta: float,
    direction: Floats,
) -> float:
    """Write the direction by the two-loop recursion, and return the slope along it."""
    memory, size = moves.shape
    oldest = max(pairs - memory, 0)
    amounts = np.empty(memory)
    for i in range(size):
        direction[i] = -gradient[i]
    for pair in range(pairs - 1, oldest - 1, -1):
        slot, amount = pair % memory, 0.0
        for i in range(size):
            amount += moves[slot, i] * direction[i]
        amounts[slot] = amount = amount / curvatures[slot]
        for i in range(size):
            direction[i] -= amount * changes[slot, i]
    _stretch(roots, direction, outputs, 1 / beta)
    if pairs > 0:
        slot = (pairs - 1) % memory
        scaled = changes[slot].copy()
        _stretch(roots, scaled, outputs, 1 / beta)
        norm = 1e-300
        for i in range(size):
            norm += scaled[i] * changes[slot, i]
        scale = min(max(curvatures[slot] / norm, 1.0), 1e6)
        for i in range(size):
            direction[i] *= scale
    for pair in range(oldest, pairs):
        slot, amount = pair % memory, 0.0
        for i in range(size):
            amount += changes[slot, i] * direction[i]
        amount = amounts[slot] - amount / curvatures[slot]
        for i in range(size):
            direction[i] += amount * moves[slot, i]
    slope = 0.0
    for i in range(size):
        slope += gradient[i] * direction[i]
    return slope
