"""The non-negative quadratic programme inside every Newton step."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.elementary import Count
from fewbits.jit import simd_kernel

RIDGE = 1e-12
"""Added to the diagonal, relatively, so that duplicate columns leave it positive definite."""


@simd_kernel
def nonnegative_step(hessian: Floats, gradient: Floats, point: Floats, tol: float) -> Floats:
    """Minimise ``gradient . s + s . hessian . s / 2`` over steps s with ``point + s >= 0``.

    This is Lawson and Hanson's active-set method, started from the positive entries of `point`,
    with an updated Cholesky factor. An entry at 0 is freed only if its slope is below ``-tol``.
    """
    size = len(point)
    factor = np.empty((size, size))
    free = np.empty(size, np.int64)
    barred = np.empty(size, np.bool_)
    step, slope, move = np.empty(size), np.empty(size), np.empty(size)
    count = np.int64(0)
    for i in range(size):
        step[i], slope[i], barred[i] = 0.0, gradient[i], point[i] > 0
        if barred[i]:
            free[count] = i
            _append(factor, hessian, free, count, move)
            count += 1
    entering = -1
    for _ in range(10 * size + 20):
        for k in range(count):
            move[k] = -slope[free[k]]
        _solve_lower(factor, count, move)
        _solve_upper(factor, count, move)
        length, blocking = 1.0, np.int64(-1)
        for k in range(count):
            room = max(point[free[k]] + step[free[k]], 0.0)
            if room + length * move[k] < 0:
                length, blocking = -room / move[k], np.int64(k)
        for k in range(count):
            step[free[k]] += length * move[k]
            slope[free[k]] *= 1 - length
        if blocking >= 0:
            leaving = free[blocking]
            step[leaving] = -point[leaving]
            # An entry that leaves as soon as it enters was let in by rounding, and would cycle.
            barred[leaving] = leaving == entering and length == 0
            _remove(factor, free, count, blocking)
            count -= 1
            continue
        entering, steepest = -1, 0.0
        for i in range(size):
            if not barred[i]:
                total = gradient[i] + RIDGE * hessian[i, i] * step[i]
                for j in range(size):
                    total += hessian[i, j] * step[j]
                slope[i] = total
                if total < -tol and total * total > steepest * hessian[i, i]:
                    entering, steepest = i, total * total / hessian[i, i]
        if entering < 0:
            break
        free[count], barred[entering] = entering, True
        _append(factor, hessian, free, count, move)
        count += 1
    return step


@simd_kernel
def _append(factor: Floats, hessian: Floats, free: Ints, count: Count, column: Floats) -> None:
    """Extend the upper-triangular factor by the entry ``free[count]``."""
    new = free[count]
    for k in range(count):
        column[k] = hessian[new, free[k]]
    _solve_lower(factor, count, column)
    pivot = hessian[new, new]
    for k in range(count):
        factor[k, count] = column[k]
        pivot -= column[k] * column[k]
    factor[count, count] = np.sqrt(max(pivot, 0.0) + RIDGE * hessian[new, new] + 1e-200)


@simd_kernel
def _remove(factor: Floats, free: Ints, count: Count, position: Count) -> None:
    """Delete a column of the factor, and make it triangular again with Givens rotations."""
    last = np.uint64(count - 1)
    for row in range(count):
        for k in range(np.uint64(position if position >= row else row - 1), last):
            factor[row, k] = factor[row, k + np.uint64(1)]
    for row in range(position, count - 1):
        free[row] = free[row + 1]
        norm = np.sqrt(factor[row, row] ** 2 + factor[row + 1, row] ** 2)
        cosine, sine = factor[row, row] / norm, factor[row + 1, row] / norm
        for k in range(np.uint64(row), last):
            upper, lower = factor[row, k], factor[row + 1, k]
            factor[row, k] = cosine * upper + sine * lower
            factor[row + 1, k] = cosine * lower - sine * upper


# Unsigned indices cannot wrap around, which lets these loops vectorise.
@simd_kernel
def _solve_lower(factor: Floats, count: Count, vector: Floats) -> None:
    for row in range(count):
        value = vector[row] / factor[row, row]
        vector[row] = value
        for k in range(np.uint64(row + 1), np.uint64(count)):
            vector[k] -= value * factor[row, k]


@simd_kernel
def _solve_upper(factor: Floats, count: Count, vector: Floats) -> None:
    for row in range(count - 1, -1, -1):
        total = vector[row]
        for k in range(np.uint64(row + 1), np.uint64(count)):
            total -= factor[row, k] * vector[k]
        vector[row] = total / factor[row, row]
