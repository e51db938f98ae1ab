"""Modified policy iteration with Gauss-Seidel sweeps, for tasks too large to factorise often.

Two kinds of task are slow under plain sweeps, for different reasons. Where states mix quickly, the
error soon becomes one constant, which decays only with the discount: it is extrapolated away. On
maps, news must travel far: states are swept outward from the best, the way that it travels.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from fewbits.arrays import Bools, Floats, Ints
from fewbits.jit import kernel
from fewbits.mdp.matrices import Indices, Rows, Sparse, frozen, rows_of

Goal = Callable[[float], float]
"""The Bellman residual to reach, given the largest absolute value."""

EVERY, CLOSE, MYOPIC = range(3)
"""An improvement covers every state; or only those whose lead the values' drift may have used up;
or, while the values are still 0, the rewards alone."""


def sweep_values(
    transitions: Sparse, rewards: Floats, discount: float, goal: Goal, rounds: int
) -> tuple[Floats, bool]:
    """Return the optimal action values, and whether they met the goal within so many rounds.

    The discount is below 1, and an unavailable action has a reward of -inf.
    """
    sweeper = Sweeper(rows_of(transitions), rewards, discount, np.zeros(len(rewards)))
    if sweeper.run_mixing(goal):
        return sweeper.q, True
    floor = min(rewards[rewards > -np.inf].min(), 0.0) / (1 - discount)
    sweeper.values[:] = floor  # From here, values only rise.
    sweeper.improve()
    middle = (sweeper.values.min() + sweeper.values.max()) / 2
    order = _outward(transitions, sweeper.values >= middle)
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    # Renumber the states in that order, so that a sweep reads memory in sequence.
    moved = transitions[np.arange(rewards.size).reshape(rewards.shape).take(order, axis=0).ravel()]
    rows = frozen(moved.indptr), frozen(place.take(moved.indices)), frozen(moved.data)
    sweeper = Sweeper(rows, rewards.take(order, axis=0), discount, sweeper.values[order])
    converged = sweeper.run(goal, rounds)
    return sweeper.q.take(place, axis=0), converged


class _Policy(NamedTuple):
    """Each state's chosen row, copied out so that a sweep reads nothing else."""

    actions: Indices
    starts: Indices
    stops: Indices
    columns: Indices
    weights: Floats
    gains: Floats
    leads: Floats  # The drift of the values at which another action might overtake.


class Sweeper:
    """Improves `values` in place. On success, `q` is within the goal / (1 - discount) of Q*."""

    def __init__(self, rows: Rows, rewards: Floats, discount: float, values: Floats) -> None:
        self._task = rows, frozen(rewards.view()), discount
        self.values, self.q = values, np.empty(rewards.shape)
        actions, starts, stops = np.full((3, len(values)), -1, np.int32)
        size = _make_room(rows[0], starts)
        columns, weights = np.empty(size, np.int32), np.empty(size)
        self._policy = _Policy(
            actions, starts, stops, columns, weights, *np.zeros((2, len(values)))
        )

    def improve(self, drift: float = 0.0, scope: int = EVERY) -> tuple[float, int]:
        """Sweep with the best actions. Return the largest change, and how many actions changed."""
        return _improve(*self._task, self.values, self.q, self._policy, drift, scope)

    def run_mixing(self, goal: Goal) -> bool:
        """Iterate for as long as extrapolating the mean change converges quickly."""
        values, policy, zeros = self.values, self._policy, np.zeros(len(self.values))
        drift, scope, slow = 0.0, MYOPIC, 0
        for _ in range(100):
            target, before = goal(float(max(values.max(), -values.min()))), values.copy()
            residual, switched = self.improve(drift, scope)
            if scope == EVERY and residual <= target:
                return True
            if switched > len(values) // 50:
                kept = np.ones(len(values))  # What a sweep leaves of an error of 1 everywhere.
                _, lost = _relax(policy, zeros, kept)
            changes = []
            for _ in range(4):
                change, net = _relax(policy, policy.gains, values)
                changes.append(change)
                if change <= target / 2:
                    break
                _add_scaled(values, -net / lost, kept)
            scope = EVERY if change <= target / 2 else CLOSE
            slow = 0 if scope == EVERY or change < 0.8 * changes[1] else slow + 1
            if slow == 2:
                break
            drift += float(np.ptp(values - before))
        return False

    def run(self, goal: Goal, rounds: int) -> bool:
        """Alternate improvements with ever more of the cheaper sweeps that keep the policy."""
        self._policy.actions[:] = -1  # The caller may have changed the rows.
        for done in range(rounds):
            change, _ = self.improve()
            if change <= (target := goal(float(np.abs(self.values).max()))):
                return True
            for _ in range(10 + done * done // 8):
                moved, _ = _relax(self._policy, self._policy.gains, self.values)
                if moved <= max(target / 4, change / 100):
                    break
        return False


def _outward(transitions: Sparse, sources: Bools) -> Ints:
    """Order the states by how few steps can take them to a source."""
    n_states = len(sources)
    flags = np.ones(transitions.nnz, np.bool_)
    starts = transitions.indptr[:: transitions.shape[0] // n_states]
    into = type(transitions)((flags, transitions.indices, starts), (n_states, n_states)).tocsc()
    first = np.flatnonzero(sources)
    queue, seen = np.resize(first, n_states), sources.copy()
    size = _search_back(into.indptr, into.indices, queue, len(first), seen)
    queue[size:] = np.flatnonzero(~seen)
    return queue


@kernel
def _search_back(starts: Indices, origins: Indices, queue: Ints, size: int, seen: Bools) -> int:
    head = 0
    while head < size:
        for k in range(starts[queue[head]], starts[queue[head] + 1]):
            if not seen[origins[k]]:
                seen[origins[k]], queue[size] = True, origins[k]
                size += 1
        head += 1
    return size


@kernel
def _make_room(indptr: Indices, starts: Indices) -> int:
    """Give each state room for its longest row, and return the total."""
    n_actions, size = (len(indptr) - 1) // len(starts), 0
    for state in range(len(starts)):
        starts[state], longest = size, 0
        for row in range(uint64(state * n_actions), uint64((state + 1) * n_actions)):
            length = indptr[row + uint64(1)] - indptr[row]
            longest = length if length > longest else longest
        size += longest
    return size


@kernel
def _improve(
    rows: Rows,
    rewards: Floats,
    discount: float,
    values: Floats,
    q: Floats,
    policy: _Policy,
    drift: float,
    scope: int,
) -> tuple[float, int]:
    indptr, indices, data = rows
    actions, starts, stops, columns, weights, gains, leads = policy
    n_actions, largest, switched, one = uint64(rewards.shape[1]), 0.0, 0, uint64(1)
    looks = uint64(scope != MYOPIC)
    for state in range(uint64(len(values))):
        if scope == CLOSE and leads[state] > drift:
            continue
        best, second, choice = -np.inf, -np.inf, uint64(0)
        for action in range(n_actions):
            row, ahead = state * n_actions + action, 0.0
            for k in range(uint64(indptr[row]), uint64(indptr[row + looks])):
                ahead += data[k] * values[uint32(indices[k])]
            total = q[state, action] = rewards[state, action] + discount * ahead
            choice = uint64(action) if total > best else choice
            lesser = total if total < best else best
            second = lesser if lesser > second else second
            best = total if total > best else best
        change, values[state], leads[state] = abs(best - values[state]), best, drift + best - second
        largest = change if change > largest else largest
        if actions[state] == np.int32(choice):
            continue
        # Copy out the best row, with its loop back to the same state summed in closed form.
        row, at, leaving = state * n_actions + choice, uint64(starts[state]), 1.0
        for k in range(uint64(indptr[row]), uint64(indptr[row + one])):
            if uint32(indices[k]) == state:
                leaving -= discount * data[k]
            elif data[k] > 0:
                columns[at], weights[at] = indices[k], discount * data[k]
                at += one
        actions[state], stops[state], gains[state] = choice, at, rewards[state, choice] / leaving
        switched += 1
        if leaving < 1:
            for k in range(uint64(starts[state]), at):
                weights[k] /= leaving
    return largest, switched


@kernel
def _relax(policy: _Policy, gains: Floats, values: Floats) -> tuple[float, float]:
    """Sweep with the policy. Return the largest change, and the sum of the changes."""
    _, starts, stops, columns, weights, _, _ = policy
    largest = net = 0.0
    for state in range(len(values)):
        total = gains[state]
        for k in range(uint64(starts[state]), uint64(stops[state])):
            total += weights[k] * values[uint32(columns[k])]
        change = total - values[state]
        largest = abs(change) if abs(change) > largest else largest
        net += change
        values[state] = total
    return largest, net


@kernel
def _add_scaled(values: Floats, scale: float, other: Floats) -> None:
    for state in range(len(values)):
        values[state] += scale * other[state]
