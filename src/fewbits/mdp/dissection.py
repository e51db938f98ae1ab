"""Choose the order in which states are eliminated, once for all policies of a task.

This is George's nested dissection: a level of a breadth-first search cuts the states in two, each
part is cut again, and a cut is eliminated after the parts. Each cut is a node of a tree. Its
*front* is a small dense matrix over its own states (the pivots) and the later ones that they touch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Floats, Ints
from fewbits.jit import kernel
from fewbits.mdp.matrices import Indices, Rows

Unsigned = NDArray[np.uint32]

LEAF = 8
"""A part this small is not cut again."""

PARENT, PIVOTS, SIZE, FIRST, OFFSET, ENTRIES = range(6)
"""The columns of `Plan.nodes`: the parent node, the front's pivots and members, and where its
members, its matrix and its transitions begin."""


class Plan(NamedTuple):
    """All that elimination needs besides a policy. Node 0 is the root; children follow parents."""

    nodes: Ints
    members: Unsigned  # The states of each front, pivots first.
    in_parent: Unsigned  # Where each member stands in the parent's front.
    sources: Unsigned  # For each transition between two states, its row s*A + a,
    slots: Unsigned  # its place in the workspace,
    chances: Floats  # and its probability.
    workspace: int
    fill: int


def plan_elimination(rows: Rows, n_states: int) -> Plan | None:
    """Return the plan, or None where elimination would cost much more than iteration."""
    indptr, indices, data = rows
    n_actions = (len(indptr) - 1) // n_states
    starts, neighbours = _undirected(indptr, indices, n_states)
    budget = 2.2e7 + 2000.0 * min(len(data), 20 * n_states)
    nodes = np.zeros((n_states + 2, 6), np.int64)
    members = np.empty(32 * n_states + starts[-1], np.uint32)
    owner = np.full(n_states, -1, np.int64)
    count = _dissect(starts, neighbours, budget, nodes, members, owner)
    if count < 0:
        return None
    nodes, members = nodes[: count + 1].copy(), members[: nodes[count, FIRST]].copy()
    in_parent = np.zeros(len(members), np.uint32)
    sources, slots = np.empty((2, len(data)), np.uint32)
    chances = np.empty(len(data))
    _sort_transitions(indptr, indices, data, n_actions, owner, nodes, sources, slots, chances)
    workspace, fill = _place(nodes, members, n_actions, n_states, in_parent, sources, slots)
    return Plan(nodes, members, in_parent, sources, slots, chances, workspace, fill)


@kernel
def _undirected(indptr: Indices, indices: Indices, n_states: int) -> tuple[Ints, Ints]:
    """List, once each, the states that a state can reach or be reached from in a step."""
    n_actions = (len(indptr) - 1) // n_states
    starts = np.empty(n_states + 1, np.int64)
    seen = np.empty(n_states, np.int64)
    for state in range(n_states):
        starts[state] = indptr[(state + 1) * n_actions] - indptr[state * n_actions]
        seen[state] = -1
    for other in indices:
        starts[other] += 1
    for state in range(1, n_states):
        starts[state] += starts[state - 1]
    starts[n_states] = starts[n_states - 1]
    neighbours = np.empty(starts[n_states], np.int64)
    for state in range(n_states):
        for k in range(indptr[state * n_actions], indptr[(state + 1) * n_actions]):
            starts[state] -= 1
            neighbours[starts[state]] = indices[k]
            starts[indices[k]] -= 1
            neighbours[starts[indices[k]]] = state
    kept = 0
    for state in range(n_states):
        first, starts[state], seen[state] = starts[state], kept, state
        for k in range(first, starts[state + 1]):
            other = neighbours[k]
            neighbours[kept] = other
            kept += seen[other] != state
            seen[other] = state
    starts[n_states] = kept
    return starts, neighbours


@kernel
def _dissect(
    starts: Ints, neighbours: Ints, budget: float, nodes: Ints, members: Unsigned, owner: Ints
) -> int:
    """Fill in the tree and each state's node. Return the number of nodes, or -1 over budget."""
    n_states = len(owner)
    queue, level, seen = np.empty(n_states, np.int64), np.empty(n_states, np.int64), owner.copy()
    pending = np.empty((n_states + starts[n_states], 2), np.int64)  # A state and its part's parent.
    used = 0
    for state in range(n_states):
        pending[state, 0], pending[state, 1] = state, 0
        # A hub, such as the state that all others reset to, would spoil every cut.
        if starts[state + 1] - starts[state] > 16 + 4 * starts[n_states] // n_states:
            members[used], owner[state] = state, 0
            used += 1
    nodes[0, PIVOTS] = nodes[0, SIZE] = used
    count, waiting, work = 1, n_states, float(used) ** 3 / 3
    while waiting > 0 and work <= budget:
        waiting -= 1
        seed, parent = pending[waiting, 0], pending[waiting, 1]
        if owner[seed] >= 0:
            continue
        size, border = _search(starts, neighbours, owner, seed, 2 * count, seen, queue, level)
        low, high = 0, size
        if size > LEAF:
            far = queue[size - 1]
            _search(starts, neighbours, owner, far, 2 * count + 1, seen, queue, level)
            low, high = _narrow_level(level, size)
        pivots = high - low
        if used + pivots + border > len(members):
            return -1
        for i in range(pivots):
            members[used + i], owner[queue[low + i]] = queue[low + i], count
        for i in range(border):
            members[used + pivots + i] = queue[n_states - 1 - i]
        for i in range(low, high):
            for k in range(starts[queue[i]], starts[queue[i] + 1]):
                if owner[neighbours[k]] < 0:
                    pending[waiting, 0], pending[waiting, 1] = neighbours[k], count
                    waiting += 1
        nodes[count, PARENT], nodes[count, PIVOTS] = parent, pivots
        nodes[count, SIZE], nodes[count, FIRST] = pivots + border, used
        used += pivots + border
        work += (float(pivots + border) ** 3 - float(border) ** 3) / 3
        count += 1
    nodes[count, FIRST] = used
    return count if work <= budget else -1


@kernel
def _search(
    starts: Ints,
    neighbours: Ints,
    owner: Ints,
    seed: int,
    stamp: int,
    seen: Ints,
    queue: Ints,
    level: Ints,
) -> tuple[int, int]:
    """Queue the seed's part by distance, and from the far end the cut states that border it."""
    queue[0], level[0], seen[seed] = seed, 0, stamp
    head, size, border = 0, 1, 0
    while head < size:
        for k in range(starts[queue[head]], starts[queue[head] + 1]):
            other = neighbours[k]
            if seen[other] == stamp:
                continue
            seen[other] = stamp
            if owner[other] < 0:
                queue[size], level[size] = other, level[head] + 1
                size += 1
            else:
                border += 1
                queue[len(queue) - border] = other
        head += 1
    return size, border


@kernel
def _narrow_level(level: Ints, size: int) -> tuple[int, int]:
    """Of the levels near the middle, find the smallest relative to the lesser side that it cuts."""
    best, chosen, low = np.inf, (0, size), 0
    for high in range(1, size + 1):
        if high < size and level[high] == level[low]:
            continue
        lesser = low if low < size - high else size - high
        if 4 * high > size and 4 * low < 3 * size and (high - low) / (lesser + 1) < best:
            best, chosen = (high - low) / (lesser + 1), (low, high)
        low = high
    return chosen


@kernel
def _sort_transitions(
    indptr: Indices,
    indices: Indices,
    data: Floats,
    n_actions: int,
    owner: Ints,
    nodes: Ints,
    sources: Unsigned,
    targets: Unsigned,
    chances: Floats,
) -> None:
    """Hand each transition between two states to the node that eliminates the first of them."""
    for placing in range(2):  # Count, then place.
        for row in range(len(indptr) - 1):
            state = row // n_actions
            for k in range(indptr[row], indptr[row + 1]):
                other = indices[k]
                if other == state:
                    continue
                node = owner[state] if owner[state] > owner[other] else owner[other]
                nodes[node, ENTRIES] += 1 - 2 * placing
                if placing:
                    at = nodes[node, ENTRIES]
                    sources[at], targets[at], chances[at] = row, other, data[k]
        for node in range(1, 0 if placing else len(nodes)):
            nodes[node, ENTRIES] += nodes[node - 1, ENTRIES]


@kernel
def _place(
    nodes: Ints,
    members: Unsigned,
    n_actions: int,
    n_states: int,
    in_parent: Unsigned,
    sources: Unsigned,
    slots: Unsigned,
) -> tuple[int, int]:
    """Lay each front after its parent's, and turn each transition's target into its slot."""
    where = np.empty(n_states, np.int64)
    workspace = fill = 0
    for node in range(len(nodes) - 1):
        parent, pivots = nodes[node, PARENT], nodes[node, PIVOTS]
        size, first = nodes[node, SIZE], nodes[node, FIRST]
        if node > 0:
            nodes[node, OFFSET] = nodes[parent, OFFSET] + nodes[parent, SIZE] * nodes[parent, SIZE]
            for i in range(nodes[parent, SIZE]):
                where[members[nodes[parent, FIRST] + i]] = i
        for i in range(size):
            if i >= pivots:
                in_parent[first + i] = where[members[first + i]]
            where[members[first + i]] = i
        for k in range(nodes[node, ENTRIES], nodes[node + 1, ENTRIES]):
            slots[k] = nodes[node, OFFSET] + where[sources[k] // n_actions] * size + where[slots[k]]
        if nodes[node, OFFSET] + size * size > workspace:
            workspace = nodes[node, OFFSET] + size * size
        fill += pivots * size - pivots * (pivots + 1) // 2
    return workspace, fill
