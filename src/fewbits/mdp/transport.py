"""Optimal transport between the rows of sparse matrices: millions of small problems in one call.

A general solver costs more to call than such a problem does to solve, and cannot start from the
last answer. This is the transportation simplex method. A coupling of m origins with n destinations
is a spanning tree of m + n - 1 cells, which is kept between calls.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewbits.arrays import Floats, Ints, as_floats
from fewbits.errors import InputError
from fewbits.jit import kernel
from fewbits.mdp.matrices import Indices, MatrixLike, Rows, as_channel, frozen, rows_of

Cells = NDArray[np.uint16]
MAX_SUPPORT = 2**16

DEGREE, EDGE, PARENT, PEELED, DEPTH = range(5)
"""The rows of `links`, a tree whose nodes are the origins and then the destinations."""


class Couplings:
    """A coupling of row `left[k]` of one matrix with row `right[k]` of another, for every k.

    After `improve`, `rows` is a sparse matrix whose row k holds the masses of coupling k. Mass that
    moves from column i to column j stands in column `index[i, j]`.
    """

    def __init__(self, first: Rows, second: Rows, left: Indices, right: Indices) -> None:
        origins, destinations = np.diff(first[0]), np.diff(second[0])
        self._widest = int(origins.max()) + int(destinations.max())
        if self._widest > MAX_SUPPORT:
            raise InputError(f"two rows may have {MAX_SUPPORT:,} entries in all; merge some states")
        starts = np.zeros(len(left) + 1, np.int32)
        np.cumsum(origins[left] + destinations[right] - 1, out=starts[1:])
        cells, masses = np.empty((starts[-1], 2), np.uint16), np.empty(starts[-1])
        targets = np.empty(starts[-1], np.int32)
        _start_northwest(first, second, left, right, starts, cells, masses)
        self._pairs, self._trees = (first, second, left, right), (starts, cells, masses, targets)
        self.rows: Rows = frozen(starts.view()), frozen(targets.view()), frozen(masses.view())

    def improve(self, index: Indices, costs: Floats) -> Floats:
        """Make each coupling optimal for the cost `costs[index[i, j]]`, and return its cost."""
        totals = np.empty(len(self.rows[0]) - 1)
        _improve_each(*self._pairs, index, costs, self._trees, self._widest, totals)
        return totals


def wasserstein_rows(first: MatrixLike, second: MatrixLike, ground: ArrayLike) -> Floats:
    """Return W1 between each row of `first` (K, X) and the same row of `second` (K, Y).

    Rows are distributions, dense or sparse, and `ground` (X, Y) is the cost of moving unit mass.
    """
    left, right = as_channel(first, "first"), as_channel(second, "second")
    costs = np.require(as_floats(ground, "ground", ndim=2), requirements="W")
    if left.shape[0] != right.shape[0] or costs.shape != (left.shape[1], right.shape[1]):
        raise InputError(
            f"first, second and ground have shapes {left.shape}, {right.shape} and {costs.shape}; "
            "they must be (K, X), (K, Y) and (X, Y)"
        )
    each = np.arange(left.shape[0], dtype=np.int32)
    index = np.arange(costs.size, dtype=np.int32).reshape(costs.shape)
    return Couplings(rows_of(left), rows_of(right), each, each).improve(index, costs.ravel())


@kernel
def _start_northwest(
    first: Rows,
    second: Rows,
    left: Indices,
    right: Indices,
    starts: Indices,
    cells: Cells,
    masses: Floats,
) -> None:
    """Match the masses of each pair in the order of their columns."""
    supplies, demands = first[2], second[2]
    for pair in range(len(left)):
        origin, destination = first[0][left[pair]], second[0][right[pair]]
        last_origin = first[0][left[pair] + 1] - 1 - origin
        last_destination = second[0][right[pair] + 1] - 1 - destination
        i = j = 0
        supply, demand = supplies[origin], demands[destination]
        for at in range(starts[pair], starts[pair + 1]):
            moved = supply if supply < demand else demand
            cells[at, 0], cells[at, 1], masses[at] = i, j, moved
            supply, demand = supply - moved, demand - moved
            if i < last_origin and (supply <= demand or j == last_destination):
                i += 1
                supply = supplies[origin + i]
            elif j < last_destination:
                j += 1
                demand = demands[destination + j]


@kernel
def _improve_each(
    first: Rows,
    second: Rows,
    left: Indices,
    right: Indices,
    index: Indices,
    costs: Floats,
    trees: tuple[Indices, Cells, Floats, Indices],
    widest: int,
    totals: Floats,
) -> None:
    starts, cells, masses, targets = trees
    origins, destinations = first[1], second[1]
    links, prices = np.empty((5, widest), np.int64), np.empty((2, widest))
    for pair in range(len(left)):
        origin, destination = first[0][left[pair]], second[0][right[pair]]
        m, start, end = first[0][left[pair] + 1] - origin, starts[pair], starts[pair + 1]
        n, pivots, i = end - start + 1 - m, 0, 0
        while True:
            total = largest = 0.0
            for at in range(start, end):
                target = index[
                    origins[origin + cells[at, 0]], destinations[destination + cells[at, 1]]
                ]
                cost = prices[0, at - start] = costs[target]
                targets[at], total = target, total + masses[at] * cost
                largest = abs(cost) if abs(cost) > largest else largest
            if m == 1 or n == 1:
                break
            _price(cells, start, m, n, links, prices)
            # Take the best cell of the next row that has a saving. Bland's rule, the first such
            # cell, is slower but cannot cycle.
            bland = pivots > 50 * (m + n)
            i, entering, saving = -1 if bland else i, -1, 1e-15 * (m + n) * largest
            for _ in range(m):
                i = i + 1 if i + 1 < m else 0
                for j in range(n):
                    cost = costs[index[origins[origin + i], destinations[destination + j]]]
                    if prices[1, i] + prices[1, m + j] - cost > saving:
                        entering, saving = j, prices[1, i] + prices[1, m + j] - cost
                        if bland:
                            break
                if entering >= 0:
                    break
            if entering < 0:
                break
            _pivot(cells, masses, links, m, i, entering)
            pivots += 1
        totals[pair] = total


@kernel
def _price(cells: Cells, start: int, m: int, n: int, links: Ints, prices: Floats) -> None:
    """Root the tree, and from its cells' costs in `prices[0]` put the duals in `prices[1]`."""
    for node in range(m + n):
        links[DEGREE, node] = links[EDGE, node] = links[PARENT, node] = 0
    for at in range(start, start + m + n - 1):
        i, j = np.int64(cells[at, 0]), m + cells[at, 1]
        for end, other in ((i, j), (j, i)):
            links[DEGREE, end] += 1
            links[EDGE, end] += at
            links[PARENT, end] += other
    # Peel off leaves. What is left of a leaf's sums is its one edge and its parent.
    peeled = 0
    for leaf in range(1, m + n):
        node = leaf
        while node != 0 and links[DEGREE, node] == 1:
            parent = links[PARENT, node]
            links[DEGREE, node], links[PEELED, peeled] = 0, node
            links[DEGREE, parent] -= 1
            links[EDGE, parent] -= links[EDGE, node]
            links[PARENT, parent] -= node
            node, peeled = parent, peeled + 1
    prices[1, 0], links[DEPTH, 0] = 0.0, 0
    for turn in range(peeled - 1, -1, -1):
        node = links[PEELED, turn]
        prices[1, node] = prices[0, links[EDGE, node] - start] - prices[1, links[PARENT, node]]
        links[DEPTH, node] = links[DEPTH, links[PARENT, node]] + 1


@kernel
def _pivot(cells: Cells, masses: Floats, links: Ints, m: int, i: int, j: int) -> None:
    """Push mass round the cycle that cell (i, j) closes, and drop the first cell to empty."""
    moved, leaving, rank = np.inf, 0, 0
    for pushing in range(2):  # Measure, then push.
        near, far = i, m + j
        while near != far:
            if links[DEPTH, near] >= links[DEPTH, far]:
                at, loses, near = links[EDGE, near], near < m, links[PARENT, near]
            else:
                at, loses, far = links[EDGE, far], far >= m, links[PARENT, far]
            place = cells[at, 0] * MAX_SUPPORT + cells[at, 1]
            if pushing:
                masses[at] += -moved if loses else moved
            elif loses and (masses[at] < moved or (masses[at] == moved and place < rank)):
                moved, leaving, rank = masses[at], at, place
    cells[leaving, 0], cells[leaving, 1], masses[leaving] = i, j, moved
