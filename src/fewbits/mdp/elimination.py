"""Sparse LU factors of I - discount * P, for a policy's transition matrix P.

As in the Grassmann-Taksar-Heyman algorithm, a pivot is the sum of what leaves its state and never a
difference. Nothing cancels, so no pivoting is needed, a rarely visited state gets its count to full
relative accuracy, and an unreachable one gets exactly 0.
"""

import numpy as np
from numpy import uint64

from fewbits.arrays import Floats
from fewbits.jit import simd_kernel
from fewbits.mdp.dissection import ENTRIES, FIRST, OFFSET, PARENT, PIVOTS, SIZE, Plan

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
    at = uint64(0)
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
            for i in range(rest):
                row = front + (after + i) * size + after
                share = lower[at + i] = work[row - uint64(1)] * stay
                if share != 0:
                    stays[members[first + after + i]] += share * stopping
                    for j in range(rest):
                        work[row + j] += share * upper[at + j]
            at += rest
        parent = nodes[node, PARENT]
        for i in range(pivots, size):
            row = uint64(nodes[parent, OFFSET] + in_parent[first + i] * nodes[parent, SIZE])
            for j in range(pivots, size):
                work[row + in_parent[first + j]] += work[front + i * size + j]
        for k in range(size * size):
            work[front + k] = 0.0
    return -1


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
    return np.zeros(plan.workspace), np.empty(plan.fill), np.empty(plan.fill), np.empty(n_states)
