"""W1 between distributions on a line, where the mass that a row lacks has ended, at 0.

A row's *hauls* are the mass that lies beyond each stretch of the line, seen from 0, times that
stretch's length. They are linear in the row, and W1 is the L1 distance between two rows' hauls.
"""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.jit import kernel, simd_kernel
from fewbits.mdp.matrices import Rows

PlacedRows = tuple[Rows, Ints, Floats, Floats]
"""A matrix, which of its rows to compare, their totals, and its columns' places on L lines."""


@kernel
def sparse_distances(first: PlacedRows, second: PlacedRows) -> Floats:
    """(L, n): W1 between n pairs of sparse rows, on each of L lines."""
    distances = np.zeros((len(first[3]), len(first[1])))
    room = first[3].shape[1] + second[3].shape[1]
    places, surplus = np.empty(room), np.empty(room)
    for line in range(distances.shape[0]):
        for pair in range(distances.shape[1]):
            size = 0
            for side, sign in ((first, 1.0), (second, -1.0)):
                (starts, columns, chances), rows, totals, lines = side
                for entry in range(starts[rows[pair]], starts[rows[pair] + 1]):
                    places[size] = lines[line, columns[entry]]
                    surplus[size] = sign * chances[entry] / totals[pair]
                    size += 1
            _sort_together(places, surplus, size)
            _to_hauls(surplus, places, size)
            for i in range(size):
                distances[line, pair] += abs(surplus[i])
    return distances


@kernel
def hauls(rows: Floats, line: int, order: Ints, places: Floats) -> Floats:
    """(n, A, K): the hauls of `rows[:, :, line]`, whose columns `order` lie at rising `places`."""
    result = np.empty((rows.shape[0], rows.shape[1], len(order)))
    for state in range(rows.shape[0]):
        for action in range(rows.shape[1]):
            row = result[state, action]
            for i in range(len(order)):
                row[i] = rows[state, action, line, order[i]]
            _to_hauls(row, places, len(order))
    return result


@simd_kernel
def mixture_distances(first: Floats, weights: Floats, parts: Floats, totals: Floats) -> Floats:
    """(Z, A): W1 between hauls `first` (Z, A, K) and the mixtures `weights @ parts / totals`.

    `weights` is (Z, S) and `parts` (S, A, K). Where a total is 0, so is the distance.
    """
    n_codes, n_actions, size = first.shape
    distances, mixed = np.zeros((n_codes, n_actions)), np.empty(n_actions * size)
    flat = parts.reshape(len(parts), len(mixed))
    for code in range(n_codes):
        least = np.inf
        for total in totals[code]:
            least = min(least, total) if total > 0 else least
        mixed[:] = 0.0
        for state in range(len(parts)):
            weight = weights[code, state]
            if weight > 1e-18 * least:  # Most are too small to change a digit.
                for i in range(len(mixed)):
                    mixed[i] += weight * flat[state, i]
        for action in range(n_actions):
            if totals[code, action] > 0:
                ours, theirs = first[code, action], mixed[action * size :]
                distance, scale = 0.0, 1 / totals[code, action]
                for i in range(size):
                    distance += abs(ours[i] - scale * theirs[i])
                distances[code, action] = distance
    return distances


@kernel
def _to_hauls(masses: Floats, places: Floats, size: int) -> None:
    """Turn masses at rising places into hauls, by carrying them inward from both ends."""
    below = above = 0.0
    for i in range(size):
        if places[i] < 0:
            below += masses[i]
            masses[i] = below * ((min(places[i + 1], 0.0) if i + 1 < size else 0.0) - places[i])
    for i in range(size - 1, -1, -1):
        if places[i] >= 0:
            above += masses[i]
            masses[i] = above * (places[i] - (max(places[i - 1], 0.0) if i > 0 else 0.0))


@kernel
def _sort_together(keys: Floats, values: Floats, size: int) -> None:
    """Shell sort: most rows hold a handful of entries, and it allocates nothing."""
    stride = 1
    while stride < size // 9:
        stride = 3 * stride + 1
    while stride > 0:
        for i in range(stride, size):
            key, value, j = keys[i], values[i], i
            while j >= stride and keys[j - stride] > key:
                keys[j], values[j] = keys[j - stride], values[j - stride]
                j -= stride
            keys[j], values[j] = key, value
        stride //= 3
