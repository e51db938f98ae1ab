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
Lines = tuple[Ints, Ints, Floats]
"""Where each of L lines starts among K entries, then each entry's code and place, in order."""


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


def lines_of(values: Floats) -> Lines:
    """Lay out codes with `values` (L, Z). Those at 0, padding among them, never move."""
    order = np.argsort(values, axis=1)
    places = np.take_along_axis(values, order, axis=1)
    away = places != 0
    return np.append(0, away.sum(axis=1).cumsum()), order[away], places[away]


@kernel
def hauls(channels: Floats, lines: Lines) -> Floats:
    """(S, K): the hauls of the rows of `channels` (S, L, Z), with the L lines side by side."""
    starts, codes, places = lines
    result = np.empty((len(channels), len(codes)))
    for line in range(len(starts) - 1):
        first, last = starts[line], starts[line + 1]
        for state in range(len(channels)):
            for i in range(first, last):
                result[state, i] = channels[state, line, codes[i]]
            _to_hauls(result[state, first:last], places[first:last], last - first)
    return result


@simd_kernel
def mixture_distances(
    ours: Floats, weights: Floats, parts: Floats, totals: Floats, starts: Ints
) -> Floats:
    """(L, Z, A): W1 between hauls `ours` (Z, A, K) and mixtures of the hauls `parts` (S, A, K).

    A mixture is `weights` (L, Z, S) over `totals` (L, Z, A). Where a total is 0, so is W1.
    """
    distances, n_actions = np.zeros(totals.shape), totals.shape[2]
    for line in range(len(totals)):
        first, size = starts[line], starts[line + 1] - starts[line]
        flat, mixed = np.empty((len(parts), n_actions * size)), np.empty(n_actions * size)
        for state in range(len(parts)):
            for action in range(n_actions):
                part, place = parts[state, action, first:], flat[state, action * size :]
                for i in range(size):
                    place[i] = part[i]
        for code in range(totals.shape[1]):
            _mix(weights[line, code], flat, totals[line, code], mixed)
            for action in range(n_actions):
                if totals[line, code, action] > 0:
                    own, theirs = ours[code, action, first:], mixed[action * size :]
                    distance, scale = 0.0, 1 / totals[line, code, action]
                    for i in range(size):
                        distance += abs(own[i] - scale * theirs[i])
                    distances[line, code, action] = distance
    return distances


@simd_kernel
def _mix(weights: Floats, rows: Floats, totals: Floats, mixed: Floats) -> None:
    """Sum the weighted rows, less the many too light to change a digit over any of `totals`."""
    least = np.inf
    for total in totals:
        least = min(least, total) if total > 0 else least
    mixed[:] = 0.0
    for row in range(len(rows)):
        weight = weights[row]
        if weight > 1e-18 * least:
            for i in range(len(mixed)):
                mixed[i] += weight * rows[row, i]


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
