"""Discounted counts, kept by episode, from which a footprint follows for any episode weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fewbits.arrays import Bools, Floats, Ints, conditional
from fewbits.errors import InputError
from fewbits.jit import kernel
from fewbits.mdp import evaluate_unchecked, restrict_to
from fewbits.mdp.aggregation import Dynamics, SparseAggregator, as_task
from fewbits.mdp.matrices import Sparse
from fewbits.transfer.footprint import Footprint
from fewbits.transfer.rollouts.episodes import Episodes
from fewbits.transfer.rollouts.sample import Sample, ranks

MAX_PAIRS = 20_000_000
LEAST_WEIGHT = 1e-100
"""Discounting stops here, so that a late step stays seen and no number is denormal."""
NEGLIGIBLE = 1e-4
"""Truncation that hides less of the occupancy than this is not made up for."""


class _Steps(NamedTuple):
    """For each step: what happened, its discount, and the bundle that it is drawn in."""

    node: Ints
    action: Ints
    pair: Ints
    weight: Floats
    bundle: Ints


class _Sums:
    """What each bundle adds to each of some cells. Call it with the bundles' weights."""

    def __init__(self, cells: Ints, bundles: Ints, amounts: Floats, shape: tuple[int, int]) -> None:
        places = cells.astype(np.int32), bundles.astype(np.int32)
        self._matrix: Sparse = sparse.csr_array((amounts, places), shape)

    def __call__(self, weights: Floats) -> Floats:
        return np.asarray(self._matrix @ weights)

    @property
    def witnesses(self) -> Ints:
        """How many bundles reach each cell."""
        return np.diff(self._matrix.indptr).astype(np.int64)


class Tally:
    """The counts of a sample. A node is an observation in one task; a pair, a node and an action.

    Attributes:
        codes: (O,), the log's code for each of the footprint's observations.
        visits: (O,), the discounted steps logged on each.
        n_episodes: The episodes counted.
        n_steps: Their steps.
        n_cut: How many of those episodes were cut short.
        truncated_mass: The most occupancy that can lie beyond the cuts.
        missing_mass: The Good-Turing estimate of the occupancy on observations never logged.
    """

    def __init__(self, log: Episodes, sample: Sample, discount: float) -> None:
        self._discount, self._n_actions = discount, len(log.actions)
        self._n_bundles = int(sample.sizes.sum())
        counts = np.bincount(sample.task)
        self._lone_bundles = np.where(counts == 1, sample.bundle[counts.cumsum() - 1], -1)
        lengths = log.starts[sample.episodes + 1] - log.starts[sample.episodes]
        time, cut = ranks(lengths), ~log.terminated[sample.episodes]
        self.n_episodes, self.n_steps, self.n_cut = len(lengths), len(time), int(cut.sum())

        at = np.repeat(log.starts[sample.episodes], lengths) + time
        powers = np.maximum(discount ** np.arange(lengths.max()), LEAST_WEIGHT)
        node = self._number_nodes(log, np.repeat(sample.task, lengths), log.observation[at])
        action, bundle = log.action[at], np.repeat(sample.bundle, lengths)
        steps = _Steps(node, action, node * self._n_actions + action, powers[time], bundle)
        lasts = lengths.cumsum() - 1
        self._count(steps, log.reward[at], time, lasts[cut])
        self._judge_coverage(steps)
        if self.truncated_mass > NEGLIGIBLE:
            early = np.flatnonzero(np.repeat(cut, lengths))
            self._link_to_cuts(steps, early, np.repeat(lasts[cut], lengths[cut]), powers)

    def footprint(self, weights: Floats) -> Footprint:
        """The tasks pooled with equal weight, when each bundle counts by its weight."""
        taken = self._taken(weights).reshape(-1, self._n_actions)
        visits, policy, returns = taken.sum(axis=1), conditional(taken), self._returns(weights)
        moves, cuts = self._moves(weights), self._cuts(weights)
        moved, totals = np.bincount(self._movers, moves, taken.size), np.where(taken > 0, taken, 1)
        # A cut step did not end, but hides where it led: it goes as the pair's other steps did.
        onward = moves / moved[self._movers]
        chances = onward * ((moved + cuts) / totals.ravel())[self._movers]
        rewards = self._rewards(weights).reshape(taken.shape) / totals
        known = (taken > 0) & ((moved > 0) | (cuts == 0)).reshape(taken.shape)
        if self.truncated_mass > NEGLIGIBLE:
            model = self._dynamics(known, rewards, chances)
            more_visits, more_returns = self._beyond_cuts(model, policy, onward, weights)
            visits, returns = visits + more_visits, returns + more_returns
        mass, values = self._shares(visits, weights), returns / visits
        dynamics = self._dynamics(known & self._repeated, rewards, chances)
        if len(self._lone_bundles) > 1:
            pool = SparseAggregator(self._channel, mass)
            mass, policy, values = pool.mass, pool.mean(policy), pool.mean(values)
            dynamics = pool.push(dynamics)
        return Footprint(self.labels, mass, policy, values, dynamics, self._discount)

    def _beyond_cuts(
        self, model: Dynamics[Sparse], policy: Floats, onward: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The visits and returns that cut episodes add, if they go on as the logged steps did."""
        step = self._matrix(self._discount * onward)
        arrivals = np.asarray(self._cuts(weights) @ step)
        if not arrivals.any():
            return np.zeros(len(policy)), np.zeros(len(policy))
        task = as_task(model, arrivals / arrivals.sum(), self._discount)
        rest = evaluate_unchecked(task, restrict_to(task.available, policy[None]), visits=1)
        visits, values = np.maximum(rest.visits[0], 0.0) * arrivals.sum(), rest.values[0]
        owed = self._links(weights) * (step @ values)[self._link_pairs]
        return visits, np.bincount(self._link_nodes, owed, len(policy)) + visits * values

    def _shares(self, visits: Floats, weights: Floats) -> Floats:
        """Normalise each task. One with a lone episode cannot vary, so its share does instead."""
        shares = np.where(self._lone_bundles < 0, 1.0, weights[self._lone_bundles])
        scales: Floats = shares / shares.sum() / np.bincount(self._task, visits)
        return visits * scales[self._task]

    def _dynamics(self, known: Bools, rewards: Floats, chances: Floats) -> Dynamics[Sparse]:
        transitions = self._matrix(chances * known.ravel()[self._movers])
        return Dynamics(known.astype(np.float64), rewards * known, transitions)

    def _matrix(self, entries: Floats) -> Sparse:
        shape = len(self._row_starts) - 1, len(self._task)
        return sparse.csr_array((entries, self._successors, self._row_starts), shape)

    def _sums(self, cells: Ints, bundles: Ints, amounts: Floats, n_cells: int) -> _Sums:
        return _Sums(cells, bundles, amounts, (n_cells, self._n_bundles))

    def _number_nodes(self, log: Episodes, task: Ints, observation: Ints) -> Ints:
        node, keys = pd.factorize(task * len(log.observations) + observation, sort=True)
        if len(keys) * self._n_actions > MAX_PAIRS:
            raise InputError(
                f"the tasks show {len(keys):,} observations between them, with {self._n_actions:,} "
                f"actions each; the limit is {MAX_PAIRS:,} pairs, so group them more coarsely"
            )
        self._task = keys // len(log.observations)
        self.codes, self._row = np.unique(keys % len(log.observations), return_inverse=True)
        self.labels = tuple(log.observations[code] for code in self.codes.tolist())
        starts = np.arange(len(keys) + 1, dtype=np.int32)
        self._channel = sparse.csr_array((np.ones(len(keys)), self._row.astype(np.int32), starts))
        return node

    def _count(self, steps: _Steps, reward: Floats, time: Ints, cuts: Ints) -> None:
        node, _, pair, weight, bundle = steps
        n_nodes, n_pairs = len(self._task), len(self._task) * self._n_actions
        returns = _to_go(reward, time, self._discount)
        self._taken = self._sums(pair, bundle, weight, n_pairs)
        self._rewards = self._sums(pair, bundle, weight * reward, n_pairs)
        self._returns = self._sums(node, bundle, weight * returns, n_nodes)
        self._cuts = self._sums(pair[cuts], bundle[cuts], weight[cuts], n_pairs)
        followed = np.flatnonzero(time[1:])
        move, keys = pd.factorize(pair[followed] * n_nodes + node[followed + 1], sort=True)
        self._moves = self._sums(move, bundle[followed], weight[followed], len(keys))
        self._movers, self._successors = keys // n_nodes, (keys % n_nodes).astype(np.int32)
        self._row_starts = self._movers.searchsorted(np.arange(n_pairs + 1)).astype(np.int32)

    def _link_to_cuts(self, steps: _Steps, early: Ints, cuts: Ints, powers: Floats) -> None:
        """The return from each `early` step lacks, discounted, whatever followed its cut."""
        n_pairs = len(self._task) * self._n_actions
        link, keys = pd.factorize(steps.node[early] * n_pairs + steps.pair[cuts])
        amounts = steps.weight[early] * powers[cuts - early]
        self._links = self._sums(link, steps.bundle[early], amounts, len(keys))
        self._link_nodes, self._link_pairs = np.divmod(keys, n_pairs)

    def _judge_coverage(self, steps: _Steps) -> None:
        row, n_rows, n_actions = self._row[steps.node], len(self.codes), self._n_actions
        took = self._sums(
            row * n_actions + steps.action, steps.bundle, steps.weight, n_rows * n_actions
        )
        # What one episode alone has shown cannot be resampled, so it counts as not covered.
        self._repeated = (took.witnesses > 1).reshape(n_rows, n_actions)[self._row]
        ones, seen = np.ones(self._n_bundles), self._sums(row, steps.bundle, steps.weight, n_rows)
        visits, cuts = (
            sums(ones).reshape(-1, n_actions).sum(axis=1) for sums in (self._taken, self._cuts)
        )
        self.visits = seen(ones)
        self.missing_mass = float(self._shares(visits, ones) @ (seen.witnesses == 1)[self._row])
        beyond = np.bincount(self._task, cuts) * self._discount / (1 - self._discount)
        self.truncated_mass = float(np.mean(beyond / (beyond + np.bincount(self._task, visits))))


@kernel
def _to_go(rewards: Floats, time: Ints, discount: float) -> Floats:
    """The discounted return from each step to its episode's last."""
    returns = rewards.copy()
    for step in range(len(rewards) - 1, 0, -1):
        if time[step] > 0:
            returns[step - 1] += discount * returns[step]
    return returns
