"""Sparse LU factors of I - discount * P, for a policy's transition matrix P.

As in the Grassmann-Taksar-Heyman algorithm, a pivot is the sum of what leaves its state and never a
difference. Nothing cancels, so no pivoting is needed, a rarely visited state gets its count to full
relative accuracy, and an unreachable one gets exactly 0.
"""

import numpy as np
from numpy import uint64

from fewbits.arrays import Floats
from fewbits.jit import simd_kernel
from fewbits.mdp.dissection import ENTRIES, FIRST, OFFSET, PARENT, PIVOTS, SIZE, Plan, Unsigned

# Indices are unsigned in the inner loops: a signed one is checked for wrapping, which stops SIMD.


@simd_kernel
def factorize(
    plan: Plan,
    policy: Floats,
    ends: Floats,
    discount: float,
    work: Floats,
    lower: Floats,
    upper: Floats,
    stays: Floats,
) -> int:
    """Write the factors, and in `stays` the reciprocal pivots. `work` is zero before and after.

    Returns -1, or at discount 1 a state from which the episode never ends.
    """
    nodes, members, in_parent, sources, slots, chances, _, _ = plan
    n_states, n_actions = policy.shape
    flat = policy.ravel()
    for state in range(n_states):
        ending = 0.0
        for action in range(n_actions):
            ending += policy[state, action] * ends[state, action]
        stays[state] = 1 - discount + discount * ending  # Until its turn: the chance of stopping.
    at, pending = uint64(0), np.empty((4, 2))
    for node in range(len(nodes) - 2, -1, -1):
        pivots, size = uint64(nodes[node, PIVOTS]), uint64(nodes[node, SIZE])
        first, front = uint64(nodes[node, FIRST]), uint64(nodes[node, OFFSET])
        for k in range(uint64(nodes[node, ENTRIES]), uint64(nodes[node + 1, ENTRIES])):
            work[slots[k]] += discount * flat[sources[k]] * chances[k]
        for pivot in range(pivots):
            after = pivot + uint64(1)
            rest, own = size - after, members[first + pivot]
            stopping = leaving = stays[own]
            for j in range(rest):
                upper[at + j] = work[front + pivot * size + after + j]
                leaving += upper[at + j]
            if leaving == 0:
                return int(own)
            stay = stays[own] = 1 / leaving
            # In a full block of four pivots, the rows below the block wait for all four.
            blocked, turn = (pivot | uint64(3)) < pivots, pivot & uint64(3)
            for i in range(uint64(3) - turn if blocked else rest):
                row = front + (after + i) * size + after
                share = lower[at + i] = work[row - uint64(1)] * stay
                if share != 0:
                    stays[members[first + after + i]] += share * stopping
                    for j in range(rest):
                        work[row + j] += share * upper[at + j]
            at += rest
            pending[turn, 0], pending[turn, 1] = stay, stopping
            if blocked and turn == 3:
                row = front + after * size + after
                below = members[first + after : first + size]
                _update_by_four(work, row, size, below, at, pending, lower, upper, stays)
        parent = nodes[node, PARENT]
        for i in range(pivots, size):
            row = uint64(nodes[parent, OFFSET] + in_parent[first + i] * nodes[parent, SIZE])
            for j in range(pivots, size):
                work[row + in_parent[first + j]] += work[front + i * size + j]
        for k in range(size * size):
            work[front + k] = 0.0
    return -1


@simd_kernel
def _update_by_four(
    work: Floats,
    row: uint64,
    size: uint64,
    below: Unsigned,
    end: uint64,
    pending: Floats,
    lower: Floats,
    upper: Floats,
    stays: Floats,
) -> None:
    """Apply the four pivots stored before `end` to the rows below them, in one pass over each."""
    one, two, three, rest = uint64(1), uint64(2), uint64(3), uint64(len(below))
    d = end - rest  # Where each pivot's factors reach the rows and columns past the block.
    c = d - rest
    b = c - rest - one
    a = b - rest - two
    ab, ac, ad = upper[a - three], upper[a - two], upper[a - one]
    bc, bd, cd = upper[b - two], upper[b - one], upper[c - one]
    for i in range(rest):
        first = lower[a + i] = work[row - three - one] * pending[0, 0]
        second = lower[b + i] = (work[row - three] + first * ab) * pending[1, 0]
        third = lower[c + i] = (work[row - two] + first * ac + second * bc) * pending[2, 0]
        fourth = (work[row - one] + first * ad + second * bd + third * cd) * pending[3, 0]
        lower[d + i] = fourth
        stays[below[i]] += (first * pending[0, 1] + second * pending[1, 1]) + (
            third * pending[2, 1] + fourth * pending[3, 1]
        )
        for j in range(rest):
            work[row + j] += (first * upper[a + j] + second * upper[b + j]) + (
                third * upper[c + j] + fourth * upper[d + j]
            )
        row += size


@simd_kernel
def substitute(
    plan: Plan, lower: Floats, upper: Floats, stays: Floats, transposed: bool, vector: Floats
) -> None:
    """Replace `vector` by the solution of the system, or of the transposed system."""
    nodes, members = plan.nodes, plan.members
    forward, backward = (upper, lower) if transposed else (lower, upper)
    at = uint64(0)
    for node in range(len(nodes) - 2, -1, -1):
        end = uint64(nodes[node, FIRST] + nodes[node, SIZE])
        for place in range(nodes[node, FIRST], nodes[node, FIRST] + nodes[node, PIVOTS]):
            after, own = uint64(place + 1), members[place]
            if transposed:
                vector[own] *= stays[own]
            carried = vector[own]
            if carried != 0:
                for j in range(end - after):
                    vector[members[after + j]] += forward[at + j] * carried
            at += end - after
    for node in range(len(nodes) - 1):
        end = uint64(nodes[node, FIRST] + nodes[node, SIZE])
        for place in range(nodes[node, FIRST] + nodes[node, PIVOTS], nodes[node, FIRST], -1):
            after, own = uint64(place), members[place - 1]
            at -= end - after
            total = vector[own]
            for j in range(end - after):
                total += backward[at + j] * vector[members[after + j]]
            vector[own] = total if transposed else total * stays[own]


def allocate(plan: Plan, n_states: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the arrays `work`, `lower`, `upper` and `stays`."""
    lower, upper = np.empty((2, plan.fill))  # As one block, the allocator keeps it for reuse.
    return np.zeros(plan.workspace), lower, upper, np.empty(n_states)
