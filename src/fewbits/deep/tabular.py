"""Levels as exact tabular tasks, and a policy's exact chance of solving them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fewbits.arrays import Floats, Ints, as_count, as_stochastic
from fewbits.deep import rooms
from fewbits.deep.rooms import ACTIONS, CELLS, HORIZON, Levels, Pose
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.transfer.experts import expert_of
from fewbits.transfer.footprint import Pool

Policy = Callable[[list[Hashable]], ArrayLike]
"""From a list of n observations to (n, A) probabilities."""

MAX_LEVELS = 10_000
AT_GOAL = -1


@dataclass(frozen=True, eq=False, repr=False)
class States:
    """All S reachable states of some levels, sorted by level.

    Attributes:
        level: (S,), the level of each state.
        successors: (S, 7), the state after each action, or `AT_GOAL`.
        start: (S,), each level's distribution of first states.
        observations: The grid's tiles in each state, as `bytes`.
    """

    level: Ints
    successors: Ints
    start: Floats
    observations: list[Hashable]

    def play(self, policy: Floats) -> pd.DataFrame:
        """Each level's chance of `success` within the time limit, and its `mean_return`."""
        count = len(self.level)
        rows = np.arange(count).repeat(ACTIONS), self.successors.ravel() % (count + 1)
        chain = sparse.csr_array((policy.ravel(), rows), shape=(count + 1, count + 1))
        arrives = np.append(np.zeros(count), 1.0)
        solved, earned = np.zeros(count), np.zeros(count)
        for step in range(1, HORIZON + 1):
            arrives = chain @ arrives
            solved += arrives[:-1]
            earned += rooms.goal_reward(step) * arrives[:-1]
        chance, reward = (np.bincount(self.level, self.start * v) for v in (solved, earned))
        return pd.DataFrame({"success": np.minimum(chance, 1), "mean_return": reward})


def enumerate_states(levels: Levels) -> States:
    """Search all levels at once, breadth first, from every start."""
    as_count(levels.size, "the number of levels (pick some with deep.distinct)", high=MAX_LEVELS)
    shape = (levels.size, CELLS, 4, 4)
    counts = rooms.start_count(levels, np.arange(levels.size))
    starts = rooms.start(levels, *np.nonzero(np.arange(counts.max()) < counts[:, None]))

    def after(numbers: Ints) -> Ints:
        pose = Pose(*(part[:, None] for part in np.unravel_index(numbers, shape)))
        moved, solved = rooms.move(levels, pose, np.arange(ACTIONS))
        return np.where(solved, AT_GOAL, np.ravel_multi_index(moved, shape))

    first = frontier = np.asarray(np.ravel_multi_index(starts, shape))
    reached = np.zeros(np.prod(shape), dtype=bool)
    while len(frontier):
        reached[frontier] = True
        ahead = after(frontier)
        frontier = np.unique(ahead[(ahead != AT_GOAL) & ~reached[ahead]])
    numbers = np.flatnonzero(reached)
    pose, ahead = Pose(*np.unravel_index(numbers, shape)), after(numbers)
    return States(
        pose.level,
        np.where(ahead == AT_GOAL, AT_GOAL, numbers.searchsorted(ahead)),
        np.isin(numbers, first) / counts[pose.level],
        [tiles.tobytes() for tiles in rooms.observe(levels, pose)],
    )


def success(levels: Levels, policy: Policy) -> pd.DataFrame:
    """Compute, with no sampling, how often a policy solves each level within 60 steps.

    Returns a row for each level: the chance of `success`, and MiniGrid's `mean_return`.
    """
    states = enumerate_states(levels)
    choices = as_stochastic(policy(states.observations), "policy", ndim=2)
    if choices.shape != states.successors.shape:
        raise InputError(f"policy returned shape {choices.shape}, not {states.successors.shape}")
    return states.play(choices)


def tasks(levels: Levels, discount: float = 0.99, family: str = "") -> list[MDP]:
    """Each level as an MDP that pays 1 at the goal, and has a discount in place of the time limit.

    An observation is the grid's tiles as `bytes`; `images` turns a list of them into arrays.
    """
    states = enumerate_states(levels)
    edges = states.level.searchsorted(np.arange(levels.size + 1))
    return [_task(states, slice(*ends), discount, family) for ends in pairwise(edges)]


def expert_joint(sources: Sequence[MDP]) -> tuple[list[Hashable], Floats]:
    """The observations that the tasks' optimal experts meet, and the pooled joint p(o, a)."""
    footprint = Pool([expert_of(task, None) for task in sources]).footprint
    return list(footprint.labels), footprint.joint


def _task(states: States, own: slice, discount: float, family: str) -> MDP:
    successors = states.successors[own]
    ends = successors == AT_GOAL
    entries = np.flatnonzero(~ends), successors[~ends] - own.start
    transitions = sparse.csr_array((np.ones(len(entries[0])), entries), (ends.size, len(ends)))
    observations = states.observations[own]
    return MDP(transitions, ends, states.start[own], discount, observations, ends, family=family)
