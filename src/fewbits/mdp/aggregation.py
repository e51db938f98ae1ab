"""Pushing a task through a channel, such as an observation map or an encoder.

With states weighted by p(s | x), the task seen from the channel's output x has

    R(x, a) = sum_s p(s | x) R(s, a),  P(x' | x, a) = sum_s p(s | x) sum_s' P(s' | s, a) p(x' | s').

Observation maps are wide and sparse, encoders narrow and dense, so each has its own layout.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fewbits.arrays import Bools, Floats, as_weights, row_totals
from fewbits.errors import InputError
from fewbits.jit import kernel
from fewbits.mdp.matrices import MatrixLike, Rows, Sparse, as_channel, row_sums, rows_of
from fewbits.mdp.model import MDP

Transitions = TypeVar("Transitions")


@dataclass(frozen=True, eq=False)
class Dynamics(Generic[Transitions]):
    """Rewards and transitions, each times the chance that the action is available.

    Keeping that factor makes aggregation linear, so two channels in turn equal their product.
    """

    available: Floats
    rewards: Floats
    transitions: Transitions


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Transitions (L, Z, A, Z) as three factors, since their product is large and seldom needed.

    `weights` (L, Z, S) mixes the states' `moves` (S*A, S), which lead to `channels` (S, L, Z).
    """

    weights: Floats
    moves: Sparse
    channels: Floats

    def onward(self, by_state: Floats) -> Floats:
        """(S, K) to (S, A, K): the mean over the next state."""
        shape = len(by_state), self.moves.shape[0] // len(by_state), by_state.shape[1]
        return np.asarray(self.moves @ by_state).reshape(shape)

    def level(self, index: int) -> Floats:
        """(Z, A, Z): one channel's transitions."""
        return np.tensordot(self.weights[index], self.onward(self.channels[:, index]), axes=1)

    def chance_of(self, codes: Bools) -> Floats:
        """(L, Z, A): the chance of moving to one of the marked `codes` (L, Z)."""
        marked = self.onward(np.einsum("slz,lz->sl", self.channels, codes))
        return self.weights @ marked.transpose(2, 0, 1)


def dynamics_of(tasks: Sequence[MDP]) -> Dynamics[Sparse]:
    """The dynamics of the tasks side by side, as one model."""
    available = np.concatenate([task.available for task in tasks]).astype(np.float64)
    rewards = np.concatenate([task.rewards for task in tasks]) * available
    transitions = tasks[0].transitions
    if len(tasks) > 1:
        transitions = sparse.block_diag([task.transitions for task in tasks], format="csr")
    if not available.all():
        transitions = sparse.diags_array(available.ravel(), format="csr") @ transitions
    return Dynamics(available, rewards, transitions)


def as_task(dynamics: Dynamics[Sparse], start: Floats, discount: float) -> MDP:
    """The model with these dynamics. An output that no state reaches ends the episode."""
    possible = dynamics.available > 0
    scale = np.divide(1.0, dynamics.available, out=np.zeros(possible.shape), where=possible)
    transitions = sparse.diags_array(scale.ravel(), format="csr") @ dynamics.transitions
    ends = np.maximum(1 - row_sums(transitions), 0.0).reshape(possible.shape)
    available = possible | ~possible.any(axis=1, keepdims=True)
    return MDP(
        transitions, dynamics.rewards * scale, start, discount, None, ends, available=available
    )


class SparseAggregator:
    """Averages over the states behind each output of a sparse channel (S, X).

    States count by `weights`, or equally behind an output that has no mass.
    """

    def __init__(self, channel: Sparse, weights: Floats) -> None:
        n_outputs = channel.shape[1]
        order = np.argsort(channel.indices, kind="stable")
        states = np.repeat(np.arange(len(weights), dtype=np.int32), np.diff(channel.indptr))[order]
        outputs, chances = channel.indices[order], channel.data[order]
        self.mass = np.bincount(outputs, chances * weights[states], n_outputs).astype(np.float64)
        shares = np.where(self.mass[outputs] > 0, chances * weights[states], chances)
        shares /= np.bincount(outputs, shares, n_outputs)[outputs]
        starts = np.searchsorted(outputs, np.arange(n_outputs + 1)).astype(np.int32)
        self._posterior: Sparse = sparse.csr_array((shares, states, starts), channel.shape[::-1])
        self._channel = channel

    def mean(self, by_state: Floats) -> Floats:
        """(S, ...) to (X, ...)."""
        return np.asarray(self._posterior @ by_state)

    def push(self, dynamics: Dynamics[Sparse]) -> Dynamics[Sparse]:
        """Transitions (S*A, S) become (X*A, X)."""
        n_outputs, n_actions = len(self.mass), dynamics.rewards.shape[1]
        starts, columns, chances = _chain(
            rows_of(self._posterior),
            rows_of(dynamics.transitions),
            rows_of(self._channel),
            n_actions,
        )
        transitions = sparse.csr_array((chances, columns, starts), (len(starts) - 1, n_outputs))
        return Dynamics(self.mean(dynamics.available), self.mean(dynamics.rewards), transitions)


class DenseAggregator:
    """Averages over the states behind each code of L channels at once, (S, L, Z).

    Everything is 0 at a code that has no mass.
    """

    def __init__(self, channels: Floats, weights: Floats) -> None:
        joint = np.multiply(channels.transpose(1, 2, 0), weights, order="C")
        self.mass: Floats = row_totals(joint)
        joint /= np.where(self.mass > 0, self.mass, 1.0)[..., None]
        self._posterior: Floats = joint
        self._channels = channels

    def mean(self, by_state: Floats) -> Floats:
        """(S,), (S, A) or (L, S, A) to (L, Z) or (L, Z, A)."""
        return self._posterior @ by_state

    def push(self, dynamics: Dynamics[Sparse]) -> Dynamics[Mixtures]:
        """Transitions (S*A, S) become (L, Z, A, Z)."""
        transitions = Mixtures(self._posterior, dynamics.transitions, self._channels)
        return Dynamics(self.mean(dynamics.available), self.mean(dynamics.rewards), transitions)


def aggregate(task: MDP, channel: MatrixLike, weights: ArrayLike | None = None) -> MDP:
    """The abstract task whose states are the outputs x of a channel p(x | s).

    Args:
        task: A model with S states.
        channel: (S, X), dense or sparse, with a distribution in each row.
        weights: (S,), how much each state counts, such as an occupancy. Equal by default.
    """
    shape = np.shape(channel)  # type: ignore[arg-type]
    mass = np.ones(task.n_states) if weights is None else as_weights(weights, "weights", ndim=1)
    if len(shape) != 2 or not shape[0] == len(mass) == task.n_states:
        raise InputError(
            f"channel has shape {shape} and weights {mass.shape}; each needs a row for each of "
            f"the {task.n_states} states"
        )
    matrix = as_channel(channel, "channel")
    dynamics = SparseAggregator(matrix, mass).push(dynamics_of([task]))
    return as_task(dynamics, np.asarray(matrix.T @ task.start), task.discount)


@kernel
def _chain(posterior: Rows, transitions: Rows, channel: Rows, n_actions: int) -> Rows:
    """The product of three sparse matrices, with the action carried through."""
    n_outputs = len(posterior[0]) - 1
    starts = np.zeros(n_outputs * n_actions + 1, np.int32)
    columns, chances = np.zeros(0, np.int32), np.zeros(0)
    for filling in (False, True):  # The first pass only counts.
        slot = np.full(n_outputs, -1)
        size = 0
        for row in range(n_outputs * n_actions):
            output, action = divmod(row, n_actions)
            for i in range(posterior[0][output], posterior[0][output + 1]):
                if posterior[2][i] == 0:
                    continue
                step = posterior[1][i] * n_actions + action
                for j in range(transitions[0][step], transitions[0][step + 1]):
                    successor, chance = transitions[1][j], posterior[2][i] * transitions[2][j]
                    for k in range(channel[0][successor], channel[0][successor + 1]):
                        column = channel[1][k]
                        if slot[column] < starts[row]:
                            slot[column] = size
                            size += 1
                        if filling:
                            columns[slot[column]] = column
                            chances[slot[column]] += chance * channel[2][k]
            starts[row + 1] = size
        if not filling:
            columns, chances = np.zeros(size, np.int32), np.zeros(size)
    return starts, columns, chances
