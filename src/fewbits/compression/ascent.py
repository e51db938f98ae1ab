"""Mean shift: decoders climb the pull ``c(q) = sum_x p(x) exp(-beta KL(x || q)) / mixture(x)``."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.sweep import sweep
from fewbits.jit import simd_kernel

MAX_STEPS = 60
PATIENCE = 12
"""A seed stops when this many more steps like its last would not matter."""

SAME_PATH = 0.15
BASIN = 0.3
"""In ``beta * KL``: seeds this close climb one peak; and the reach of a code's own peak."""


@simd_kernel
def ascend(
    tiles: Floats,
    boxes: Floats,
    mass: Floats,
    beta: float,
    normalizers: Floats,
    decoders: Floats,
    seeds: Floats,
    level: float,
) -> Floats:
    """Move `seeds` uphill in place, and return the log pull of each where it stopped.

    `decoders` are those of the codebook that wrote `normalizers`. Their peaks are known.
    """
    count, outputs = seeds.shape
    known = len(decoders)
    heights, moving = np.empty(count), np.empty(count, np.int64)
    active, gathered = np.empty(seeds.shape), np.empty(seeds.shape)
    roots = np.empty((known + count, outputs))
    for z in range(known):
        for y in range(outputs):
            roots[z, y] = np.sqrt(decoders[z, y])
    for i in range(count):
        moving[i], heights[i] = i, -np.inf
    for step in range(MAX_STEPS):
        for k in range(count):
            i = moving[k]
            for y in range(outputs):
                active[k, y] = seeds[i, y]
        sweep(tiles, boxes, mass, beta, active[:count], normalizers, step < 0, gathered[:count])
        kept = np.int64(0)
        for k in range(count):
            i, pull = moving[k], 1e-300
            for y in range(outputs):
                pull += gathered[k, y]
            height = np.log(pull)
            for y in range(outputs):
                seeds[i, y] = gathered[k, y] * (1 / pull)
                roots[known + kept, y] = np.sqrt(seeds[i, y])
            if (
                pull > 1e-200
                and PATIENCE * (height - heights[i]) > abs(height - level) + level / 10
            ):
                moving[kept] = i
                kept += 1
            heights[i] = height
        count = _thin(roots[: known + kept], known, beta, heights, moving) if kept else kept
        if count == 0:
            break
    return heights


@simd_kernel
def _thin(roots: Floats, known: int, beta: float, heights: Floats, moving: Ints) -> int:
    """Stop the seeds that follow a higher one, or that are climbing a code's own peak."""
    count = len(roots) - known
    overlaps = np.dot(roots[known:], roots.T)
    levels = np.empty(count)
    for k in range(count):
        levels[k] = heights[moving[k]] - 1e-15 * k
    kept = 0
    for k in range(count):
        nearest = leader = 0.0
        for z in range(known):
            nearest = max(nearest, overlaps[k, z])
        for j in range(count):
            leader = max(
                leader, overlaps[k, np.uint64(known + j)] if levels[j] > levels[k] else 0.0
            )
        distance = 4 * beta * (1 - nearest)
        # Near a code that is about to split, the pull falls only with the square of the distance.
        settling = distance < BASIN and levels[k] < -distance * (0.02 + distance)
        if not settling and 4 * beta * (1 - leader) > SAME_PATH:
            moving[kept] = moving[k]
            kept += 1
    return kept
