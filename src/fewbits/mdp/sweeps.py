"""Modified policy iteration with Gauss-Seidel sweeps, for tasks too large to factorise often.

Two kinds of task are slow under plain sweeps, for different reasons. Where states mix quickly, the
error soon becomes one constant, which decays only with the discount: it is extrapolated away. On
maps, news must travel far: states are swept outward from the best, the way that it travels.
"""

from collections.abc import Callable

import numpy as np
from numpy import uint32, uint64

from fewbits.arrays import Bools, Floats, Ints
from fewbits.jit import kernel
from fewbits.mdp.matrices import Indices, Rows, Sparse, frozen, rows_of

Goal = Callable[[float], float]
"""The Bellman residual to reach, given the largest absolute value."""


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


class Sweeper:
    """Improves `values` in place. On success, `q` is within the goal / (1 - discount) of Q*."""

    def __init__(self, rows: Rows, rewards: Floats, discount: float, values: Floats) -> None:
        n_states, size = len(rewards), len(rows[2])
        self._task = rows, frozen(rewards.view()), discount
        self.values, self.q = values, np.empty(rewards.shape)
        # Each state's best row. Pages that are never written cost nothing.
        self._best = np.zeros(n_states + 1, np.int32), np.empty(size, np.int32), np.empty(size)
        self._gains = np.empty(n_states)

    def improve(self) -> float:
        """Sweep with the best actions, which become the policy. Return the largest change."""
        return _improve(*self._task, self.values, self.q, self._best, self._gains)

    def run_mixing(self, goal: Goal) -> bool:
        """Iterate for as long as extrapolating the mean change converges quickly."""
        n_states, earlier = len(self.values), np.inf
        for _ in range(30):
            change = self.improve()
            if change <= (target := goal(float(np.abs(self.values).max()))):
                return True
            kept = np.ones(n_states)  # What a sweep leaves of an error of 1 everywhere.
            _, lost = _relax(self._best, np.zeros(n_states), kept)
            settled = change < 2e-3 * np.ptp(self.values)
            wanted = max(target / 2, 0.0 if settled else change / 30)
            for sweep in range(150):
                change, net = _relax(self._best, self._gains, self.values)
                if change <= wanted and sweep > 0:
                    break
                self.values -= net / lost * kept
                if sweep % 3 == 1:
                    if sweep > 1 and not change < 0.6 * earlier:
                        return False
                    earlier = change
        return False

    def run(self, goal: Goal, rounds: int) -> bool:
        """Alternate improvements with ever more of the cheaper sweeps that keep the policy."""
        for done in range(rounds):
            change = self.improve()
            if change <= (target := goal(float(np.abs(self.values).max()))):
                return True
            for _ in range(10 + done * done // 8):
                moved, _ = _relax(self._best, self._gains, self.values)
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
def _improve(
    rows: Rows,
    rewards: Floats,
    discount: float,
    values: Floats,
    q: Floats,
    best_rows: Rows,
    gains: Floats,
) -> float:
    indptr, indices, data = rows
    starts, columns, weights = best_rows
    n_actions, largest, at, one = uint64(rewards.shape[1]), 0.0, uint64(0), uint64(1)
    for state in range(uint64(len(values))):
        best, choice = -np.inf, uint64(0)
        for action in range(n_actions):
            row, ahead = state * n_actions + action, 0.0
            for k in range(uint64(indptr[row]), uint64(indptr[row + one])):
                ahead += data[k] * values[uint32(indices[k])]
            total = q[state, action] = rewards[state, action] + discount * ahead
            choice = action if total > best else choice
            best = total if total > best else best
        change, values[state] = abs(best - values[state]), best
        largest = change if change > largest else largest
        # Copy out the best row, with its loop back to the same state summed in closed form.
        row, first, leaving = state * n_actions + choice, at, 1.0
        for k in range(uint64(indptr[row]), uint64(indptr[row + one])):
            if uint32(indices[k]) == state:
                leaving -= discount * data[k]
            elif data[k] > 0:
                columns[at], weights[at] = indices[k], discount * data[k]
                at += one
        starts[state + one], gains[state] = at, rewards[state, choice] / leaving
        if leaving < 1:
            for k in range(first, at):
                weights[k] /= leaving
    return largest


@kernel
def _relax(best_rows: Rows, gains: Floats, values: Floats) -> tuple[float, float]:
    """Sweep with the policy. Return the largest change, and the sum of the changes."""
    starts, columns, weights = best_rows
    largest = net = 0.0
    for state in range(len(values)):
        total = gains[state]
        for k in range(uint64(starts[state]), uint64(starts[state + 1])):
            total += weights[k] * values[uint32(columns[k])]
        change = total - values[state]
        largest = abs(change) if abs(change) > largest else largest
        net += change
        values[state] = total
    return largest, net
