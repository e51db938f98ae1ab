"""Branch and bound on the pull of every decoder, which proves a codebook globally optimal.

With ``eta = log q`` up to a constant, ``log c = A(eta) - beta * logsumexp(eta)``, with A convex.
On a simplex of eta, A lies below its chord and logsumexp above any tangent. So for every
distribution r, ``log c <= max_i log c(q_i) + beta * KL(r || q_i)`` over the vertices q_i. Halving
a cell therefore costs one new value of c.
"""

import numpy as np

from fewbits.arrays import Floats
from fewbits.compression.elementary import fast_exp
from fewbits.jit import simd_kernel

PROVED, VIOLATED, EXHAUSTED = range(3)
MAX_DEPTH = 400
TANGENT_STEPS = 6


@simd_kernel
def bound_pull(
    columns: Floats,
    offsets: Floats,
    beta: float,
    corners: Floats,
    level: float,
    max_cells: int,
    witness: Floats,
) -> tuple[int, int]:
    """Prove that ``log c(q) = logsumexp(offsets + beta * log q @ columns)`` is at most `level`.

    `corners` (Y, Y) are the vertices of the simplex of log q to search. Returns the outcome and
    the cells visited. If it is `VIOLATED`, `witness` is a decoder with over half that `level`.
    """
    outputs = len(corners)
    # A vertex holds log q, the mean of the rows that q attracts, log c, and its barycentric weight.
    height, share = 2 * outputs, 2 * outputs + 1
    stack = np.empty((MAX_DEPTH, outputs, 2 * outputs + 2))
    work, tangent, bounds = np.empty(len(offsets)), np.empty(outputs), np.empty(outputs)
    for i in range(outputs):
        for y in range(outputs):
            stack[0, i, y] = corners[i, y]
        stack[0, i, share] = 1 / outputs
        _evaluate(columns, offsets, beta, stack[0, i], work)
    top = 0
    for visited in range(max_cells):
        cell = stack[top]
        for i in range(outputs):
            if cell[i, height] > 0.5 * level:
                for y in range(outputs):
                    witness[y] = np.exp(cell[i, y])
                return VIOLATED, visited
        if _is_below(cell, beta, level, tangent, bounds):
            top -= 1
            if top < 0:
                return PROVED, visited
            continue
        if top + 1 == MAX_DEPTH:
            break
        first, second = _worst_edge(cell)
        top += 1
        cell[first, share] = cell[second, share] = (cell[first, share] + cell[second, share]) / 2
        for i in range(outputs):
            for k in range(share + 1):
                stack[top, i, k] = cell[i, k]
        for y in range(outputs):
            cell[first, y] = (cell[first, y] + cell[second, y]) / 2
        _evaluate(columns, offsets, beta, cell[first], work)
        for k in range(share):
            stack[top, second, k] = cell[first, k]
    return EXHAUSTED, max_cells


@simd_kernel
def _evaluate(columns: Floats, offsets: Floats, beta: float, vertex: Floats, work: Floats) -> None:
    """Normalise a vertex's log q, and fill in its mean row and log c."""
    outputs, rows = columns.shape
    largest, total = -np.inf, 0.0
    for y in range(outputs):
        largest = max(largest, vertex[y])
    for y in range(outputs):
        total += np.exp(vertex[y] - largest)
    shift = largest + np.log(total)
    for x in range(rows):
        work[x] = offsets[x]
    for y in range(outputs):
        vertex[y] -= shift
        scale = beta * vertex[y]
        for x in range(rows):
            work[x] += scale * columns[y, x]
    largest, total = -np.inf, 0.0
    for x in range(rows):
        largest = max(largest, work[x])
    for x in range(rows):
        work[x] -= largest
    fast_exp(work)
    for y in range(outputs):
        mean = 0.0
        for x in range(rows):
            mean += work[x] * columns[y, x]
        vertex[outputs + y] = mean
        total += mean
    for y in range(outputs):
        vertex[outputs + y] /= total
    vertex[2 * outputs] = largest + np.log(total)


@simd_kernel
def _is_below(cell: Floats, beta: float, level: float, tangent: Floats, bounds: Floats) -> bool:
    """Look for a tangent point that bounds the cell, by pairwise Frank-Wolfe steps."""
    outputs = len(cell)
    height, share = 2 * outputs, 2 * outputs + 1
    for _ in range(TANGENT_STEPS):
        largest = -np.inf
        for y in range(outputs):
            log = 0.0
            for i in range(outputs):
                log += cell[i, share] * cell[i, y]
            bounds[y], largest = log, max(largest, log)
        total = negentropy = 0.0
        for y in range(outputs):
            tangent[y] = np.exp(bounds[y] - largest)
            total += tangent[y]
            negentropy += tangent[y] * (bounds[y] - largest)
        negentropy = negentropy / total - np.log(total)
        for y in range(outputs):
            tangent[y] /= total
        highest, lowest, mean = 0, -1, 0.0
        for i in range(outputs):
            divergence = negentropy
            for y in range(outputs):
                divergence -= tangent[y] * cell[i, y]
            bounds[i] = cell[i, height] + beta * divergence
            mean += cell[i, share] * bounds[i]
            if bounds[i] > bounds[highest]:
                highest = i
            if cell[i, share] > 0 and (lowest < 0 or bounds[i] < bounds[lowest]):
                lowest = i
        if bounds[highest] <= level:
            return True
        if mean > level:  # No tangent point can do better than this mean.
            return False
        drift = spread = 0.0
        for y in range(outputs):
            edge = cell[highest, y] - cell[lowest, y]
            drift += tangent[y] * edge
            spread += tangent[y] * edge * edge
        rise = bounds[highest] - bounds[lowest]
        amount = min(rise / max(beta * (spread - drift * drift), 1e-300), cell[lowest, share])
        cell[highest, share] += amount
        cell[lowest, share] -= amount
    return False


@simd_kernel
def _worst_edge(cell: Floats) -> tuple[int, int]:
    """Return the edge along which A curves most."""
    outputs = len(cell)
    first, second, worst = 0, 1, -np.inf
    for i in range(outputs):
        for j in range(i):
            bend = 0.0
            for y in range(outputs):
                edge = cell[i, y] - cell[j, y]
                bend += edge * (cell[i, outputs + y] - cell[j, outputs + y] + 1e-9 * edge)
            if bend > worst:
                first, second, worst = i, j, bend
    return first, second
