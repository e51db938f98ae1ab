"""Episodic tasks that are hard to explore. Each is an undiscounted `MDP`; 0 is left, 1 is right."""

import numpy as np
from scipy import sparse

from fewbits.arrays import Seed, as_count, as_number
from fewbits.errors import InputError
from fewbits.mdp.model import MDP

MAX_STATES = 5000


def river_swim(states: int = 6) -> MDP:
    """Swim against a current to a reward of 1, or rest at the start for 0.005.

    This is the version of Osband, Russo and Van Roy, who use a horizon of 20.
    """
    states = as_count(states, "states", low=2, high=MAX_STATES)
    left = np.eye(states, k=-1)
    left[0, 0] = 1.0
    right = 0.05 * np.eye(states, k=-1) + 0.6 * np.eye(states) + 0.35 * np.eye(states, k=1)
    right[0, :2], right[-1, -2:] = (0.4, 0.6), (0.4, 0.6)
    rewards = np.zeros((states, 2))
    rewards[0, 0], rewards[-1, 1] = 0.005, 1.0
    return MDP(
        np.stack([left, right], axis=1), rewards, np.eye(1, states)[0], 1.0, name="RiverSwim"
    )


def deep_sea(size: int = 6, rng: Seed = 0) -> MDP:
    """Sink one row a step; only `size` moves to the right, at a small cost each, find the treasure.

    The horizon is `size` and the optimal return is 0.99. `rng` swaps the two actions in a random
    half of the cells, so that no constant policy works.
    """
    size = as_count(size, "size", high=99)
    rows, columns = np.tril_indices(size)
    rightward = np.arange(2) == np.random.default_rng(rng).integers(2, size=(len(rows), 1))
    ends = np.repeat(rows[:, None] == size - 1, 2, axis=1)
    below = ((rows + 1) * (rows + 2) // 2)[:, None]
    reached = below + np.where(rightward, columns[:, None] + 1, (columns[:, None] - 1).clip(0))
    pairs = np.flatnonzero(~ends)
    moves = sparse.csr_array(
        (np.ones(len(pairs)), (pairs, reached.ravel()[pairs])), shape=(ends.size, len(rows))
    )
    rewards = rightward * ((columns[:, None] == size - 1) - 0.01 / size)
    return MDP(moves, rewards, np.eye(1, len(rows))[0], 1.0, ends=ends, name="DeepSea")


def chain_product(chains: int = 3, length: int = 3, bonus: float = 0.01) -> MDP:
    """A short RiverSwim, beside chains that wander whatever the agent does.

    The state is the position in every chain, and each wandering chain pays up to `bonus` in all at
    its far end. So most of the model has no bearing on what to do.
    """
    chains, length = as_count(chains, "chains", high=12), as_count(length, "length", low=2)
    if length**chains > MAX_STATES:
        raise InputError(f"length ** chains is over {MAX_STATES:,} states; lower one of them")
    bonus = as_number(bonus, "bonus", low=0, high=1)
    river = river_swim(length)
    moves, rewards = np.asarray(river.transitions.toarray().reshape(length, 2, -1)), river.rewards
    wander = (np.eye(length, k=-1) + np.eye(length, k=1)) / 3
    wander += np.diag(1 - wander.sum(axis=1))
    payment = np.eye(length)[-1] * bonus / max(chains - 1, 1)
    for _ in range(chains - 1):
        moves = np.asarray(np.kron(moves, wander[:, None, :]))
        rewards = (rewards[:, None, :] + payment[:, None]).reshape(-1, 2)
    return MDP(moves, rewards / (1 + bonus), np.eye(1, len(moves))[0], 1.0, name="Chain product")
