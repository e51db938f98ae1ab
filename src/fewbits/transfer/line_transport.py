"""W1 between distributions on a line, where the mass that a row lacks has ended, at 0."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.jit import kernel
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
            distances[line, pair] = _work(places, surplus, size)
    return distances


@kernel
def dense_distances(
    first: Floats, second: Floats, totals: Floats, order: Ints, places: Floats
) -> Floats:
    """(L, n): W1 between the rows of `first` and `second / totals`, (L, n, Z); 0 if a total is.

    `places` (L, Z) rise, and are those of the columns of `first` and of `second[..., order]`.
    """
    n_lines, n_rows, _ = first.shape
    distances, surplus = np.zeros((n_lines, n_rows)), np.empty(first.shape[2])
    for line in range(n_lines):
        away = np.flatnonzero(places[line])  # Mass at 0 never moves, and padding lies there.
        columns, spots = order[line][away], places[line][away]
        for row in range(n_rows):
            if totals[line, row] > 0:
                ours, theirs, scale = first[line, row], second[line, row], 1 / totals[line, row]
                for i in range(len(away)):
                    surplus[i] = ours[np.uint64(away[i])] - scale * theirs[np.uint64(columns[i])]
                distances[line, row] = _work(spots, surplus, len(away))
    return distances


@kernel
def _work(places: Floats, surplus: Floats, size: int) -> float:
    """Carry the surplus inward from both ends; what reaches 0 is settled by the ended mass."""
    work = below = above = 0.0
    for i in range(size):
        if places[i] >= 0:
            break
        below += surplus[i]
        work += abs(below) * ((min(places[i + 1], 0.0) if i + 1 < size else 0.0) - places[i])
    for i in range(size - 1, -1, -1):
        if places[i] <= 0:
            break
        above += surplus[i]
        work += abs(above) * (places[i] - (max(places[i - 1], 0.0) if i > 0 else 0.0))
    return work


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
