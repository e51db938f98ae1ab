"""Trials sorted into groups, with each group's states, actions and expected rewards."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from fewbits.arrays import Floats, Ints
from fewbits.errors import InputError

MAX_CELLS = 50_000_000
"""The most groups x states x actions, counting the states and actions of the largest group."""
MAX_GROUP_CELLS = 50_000


@dataclass(frozen=True)
class Slots:
    """Each group numbers its own states, or actions, from 0, so that its tables stay small.

    Slot i of group g stands for `labels[codes[g, i]]`; spare slots have the code -1.
    """

    codes: Ints
    labels: pd.Index

    @property
    def sizes(self) -> Ints:
        """How many slots each group uses."""
        return np.asarray((self.codes >= 0).sum(axis=1))

    def of(self, groups: Ints, codes: Ints) -> Ints:
        """The slot that each code has in its group."""
        owners, slots = np.nonzero(self.codes >= 0)
        keys = pd.Index(owners * len(self.labels) + self.codes[owners, slots])
        return np.asarray(slots[keys.get_indexer(pd.Index(groups * len(self.labels) + codes))])


@dataclass(frozen=True, repr=False)
class Trials:
    """A trial table, checked and sorted by group.

    Attributes:
        groups: One row for each group, with the `by` columns.
        subject: The column of `groups` that tells subjects apart, if there is one.
        bounds: Group g has the trials from `bounds[g]` up to `bounds[g + 1]`.
        states, actions: Each trial's slots. A miss that is kept has the last action slot.
        rewards, times: Each trial's reward and response time (NaN if unknown).
        reward_tables: (groups, states, actions), the expected reward of each choice.
        missed: Each group's number of missed trials.
        notes: What was assumed or left out in reading, as sentences.
        pools_subjects: Whether the table has several subjects but is not grouped by them.
        hindsight: Whether a group's reward table is a noisy estimate from its own subject.
    """

    groups: pd.DataFrame
    subject: str | None
    bounds: Ints
    states: Ints
    actions: Ints
    rewards: Floats
    times: Floats
    state_slots: Slots
    action_slots: Slots
    reward_tables: Floats
    missed: Ints
    notes: tuple[str, ...] = ()
    pools_subjects: bool = False
    hindsight: bool = False

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        by = ", ".join(self.by) or "nothing"
        return f"Trials({len(self):,} in {len(self.groups):,} groups, by {by})"

    @property
    def sizes(self) -> Ints:
        """Each group's number of trials."""
        return np.diff(self.bounds)

    @property
    def by(self) -> tuple[str, ...]:
        """The names of the grouping columns."""
        return tuple(self.groups.columns)

    @property
    def owners(self) -> Ints:
        """Each trial's group."""
        return np.repeat(np.arange(len(self.groups)), self.sizes)

    def counts(self) -> Ints:
        """(groups, states, actions): how often each action was taken in each state."""
        shape = self.reward_tables.shape
        cells = (self.owners * shape[1] + self.states) * shape[2] + self.actions
        return np.bincount(cells, minlength=self.reward_tables.size).reshape(shape)

    def means(self, values: Floats) -> Floats:
        """Each group's mean of one value for each trial, leaving out NaN."""
        known = ~np.isnan(values)
        totals = np.add.reduceat(np.where(known, values, 0.0), self.bounds[:-1])
        counts = np.add.reduceat(known, self.bounds[:-1], dtype=np.int64)
        return np.asarray(np.where(counts > 0, totals, np.nan) / np.maximum(counts, 1))

    def luck(self) -> Floats:
        """Each group's variance of rewards around their expected values."""
        expected = self.reward_tables[self.owners, self.states, self.actions]
        return self.means((self.rewards - expected) ** 2)

    def select(self, groups: Ints, starts: Ints | None = None, length: int = 0) -> "Trials":
        """Keep some groups, or from each listed group the `length` trials from a start onward."""
        sizes = self.sizes[groups] if starts is None else np.full(len(groups), length)
        bounds = np.concatenate([[0], np.cumsum(sizes)])
        firsts = self.bounds[groups] + (0 if starts is None else starts)
        rows = np.arange(bounds[-1]) + np.repeat(firsts - bounds[:-1], sizes)
        return replace(
            self,
            groups=self.groups.iloc[groups].reset_index(drop=True),
            bounds=bounds,
            states=self.states[rows],
            actions=self.actions[rows],
            rewards=self.rewards[rows],
            times=self.times[rows],
            state_slots=replace(self.state_slots, codes=self.state_slots.codes[groups]),
            action_slots=replace(self.action_slots, codes=self.action_slots.codes[groups]),
            reward_tables=self.reward_tables[groups],
            missed=self.missed[groups],
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each trial, with the labels as given. A kept miss has no action."""
        owners = self.owners
        frame = self.groups.iloc[owners].reset_index(drop=True)
        frame["trial"] = np.arange(len(self)) - self.bounds[owners] + 1
        for name, slots, used in [
            ("state", self.state_slots, self.states),
            ("action", self.action_slots, self.actions),
        ]:
            frame[name] = pd.Series(slots.labels).reindex(slots.codes[owners, used]).to_numpy()
        frame["reward"] = self.rewards
        return frame if np.isnan(self.times).all() else frame.assign(rt=self.times)


def assign_slots(
    owners: Ints, states: Ints, pairs: tuple[Ints, Ints], labels: tuple[pd.Index, pd.Index]
) -> tuple[Slots, Slots]:
    """Give each group its states, and the actions that were on offer in them.

    `pairs` lists states and actions that are known to go together. An action is on offer if a chain
    of pairs links it to one of the group's states, which keeps unrelated tasks apart.
    """
    state_count, action_count = map(len, labels)
    shown = _incidence(owners, states, (owners[-1] + 1, state_count))
    nodes = state_count + action_count
    links = _incidence(pairs[0], state_count + pairs[1], (nodes, nodes))
    task_count, tasks = csgraph.connected_components(links.astype(np.float64), directed=False)
    members = _incidence(np.arange(nodes), tasks.astype(np.int64), (nodes, task_count))
    played, offers = shown @ members[:state_count], members[state_count:].T
    _check_size(np.diff(shown.indptr), np.asarray(played @ offers.sum(axis=1)))
    return _slots(shown, labels[0]), _slots(sparse.csr_array(played @ offers), labels[1])


def _incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> "sparse.csr_array[np.bool_]":
    keys = pd.unique(rows * shape[1] + columns)
    return sparse.csr_array((np.ones(len(keys), bool), np.divmod(keys, shape[1])), shape=shape)


def _slots(used: "sparse.csr_array[np.bool_]", labels: pd.Index) -> Slots:
    used.sort_indices()
    sizes = np.diff(used.indptr)
    codes = np.full((len(sizes), sizes.max()), -1)
    codes[np.arange(sizes.max()) < sizes[:, None]] = used.indices
    return Slots(codes, labels)


def _check_size(state_counts: Ints, action_counts: Ints) -> None:
    groups, states, actions = len(state_counts), int(state_counts.max()), int(action_counts.max())
    if states * actions > MAX_GROUP_CELLS or groups * states * actions > MAX_CELLS:
        raise InputError(
            f"{groups:,} groups have up to {states:,} states and {actions:,} actions; the limits "
            f"are {MAX_GROUP_CELLS:,} pairs in a group and {MAX_CELLS:,} in all. If a column holds "
            "measurements, bin them"
        )
