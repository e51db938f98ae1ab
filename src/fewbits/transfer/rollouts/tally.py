"""Discounted counts, kept by episode, from which a footprint follows for any episode weights."""

from dataclasses import dataclass
from typing import Self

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

MAX_BUNDLES = 1000
"""A task with more episodes is resampled in this many random bundles. It must be even."""
MAX_PAIRS = 20_000_000
LEAST_WEIGHT = 1e-100
"""Discounting stops here, so that a late step stays seen and no number is denormal."""
NEGLIGIBLE = 1e-4
"""Truncation that hides less of the occupancy than this is not made up for."""


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Episodes of some tasks. Each has a task from 0 to K - 1, and a bundle that it is drawn in.

    `sizes` (K,) counts each task's bundles, and `turn` is an episode's random rank in its task.
    """

    episodes: Ints
    task: Ints
    turn: Ints
    sizes: Ints

    @classmethod
    def of(cls, log: Episodes, tasks: list[int], rng: np.random.Generator) -> Self:
        """All the episodes of these tasks."""
        firsts, lasts = (log.task.searchsorted(tasks, side) for side in ("left", "right"))
        counts = lasts - firsts
        return cls(
            np.repeat(firsts, counts) + _ranks(counts),
            np.repeat(np.arange(len(tasks)), counts),
            np.concatenate([rng.permutation(count) for count in counts]),
            np.minimum(counts, MAX_BUNDLES),
        )

    @property
    def bundle(self) -> Ints:
        """Each episode's position among the weights."""
        return (self.sizes.cumsum() - self.sizes)[self.task] + self.turn % MAX_BUNDLES

    def half(self, parity: int) -> Self:
        """A random half of each task, under the same weights. A lone episode is in both halves."""
        kept = (self.turn % 2 == parity) | (self.sizes[self.task] == 1)
        return type(self)(self.episodes[kept], self.task[kept], self.turn[kept], self.sizes)

    def weights(self, rng: np.random.Generator | None) -> Floats:
        """A draw of Rubin's Bayesian bootstrap, or equal weights without a generator.

        No episode is ever left out, so every draw covers what the logs cover. The shape
        (n - 2) / n gives a mean over n bundles its unbiased variance.
        """
        if rng is None:
            return np.ones(self.sizes.sum())
        shapes = np.where(self.sizes > 1, np.maximum(self.sizes - 2, 0.5) / self.sizes, 1.0)
        shapes = np.repeat(shapes, self.sizes)
        return np.maximum(rng.gamma(shapes) / shapes, 1e-12)


class Tally:
    """The counts of a sample. A node is an observation in one task; a pair, a node and an action.

    Attributes:
        codes: The log's code for each of the footprint's observations.
        n_episodes: The episodes counted.
        n_steps: Their steps.
        discounted_steps: Those steps, each counted by its discount.
        n_cut: How many of those episodes were cut short.
        truncated_mass: The most occupancy that can lie beyond the cuts.
        missing_mass: The Good-Turing estimate of the occupancy on observations never logged.
    """

    def __init__(self, log: Episodes, sample: Sample, discount: float) -> None:
        self._discount, self._n_actions = discount, len(log.actions)
        self._n_bundles = int(sample.sizes.sum())
        lengths = log.starts[sample.episodes + 1] - log.starts[sample.episodes]
        time, last = _ranks(lengths), lengths.cumsum() - 1
        steps = np.repeat(log.starts[sample.episodes], lengths) + time
        powers = np.maximum(discount ** np.arange(lengths.max()), LEAST_WEIGHT)
        weight, bundle, reward = powers[time], np.repeat(sample.bundle, lengths), log.reward[steps]
        node = self._number_nodes(log, np.repeat(sample.task, lengths), log.observation[steps])
        pair, cut = node * self._n_actions + log.action[steps], ~log.terminated[sample.episodes]
        n_nodes, n_pairs = len(self._task), len(self._task) * self._n_actions
        self.n_episodes, self.n_steps, self.n_cut = len(lengths), len(steps), int(cut.sum())
        self.discounted_steps = float(weight.sum())

        self._taken = self._sums(pair, bundle, weight, n_pairs)
        self._rewards = self._sums(pair, bundle, weight * reward, n_pairs)
        self._returns = self._sums(node, bundle, weight * _to_go(reward, time, discount), n_nodes)
        self._cuts = self._sums(pair[last[cut]], bundle[last[cut]], weight[last[cut]], n_pairs)
        on = np.flatnonzero(time[1:])
        move, keys = pd.factorize(pair[on] * n_nodes + node[on + 1], sort=True)
        self._moves = self._sums(move, bundle[on], weight[on], len(keys))
        self._movers, self._successors = keys // n_nodes, (keys % n_nodes).astype(np.int32)
        self._row_starts = self._movers.searchsorted(np.arange(n_pairs + 1)).astype(np.int32)

        counts = np.bincount(sample.task)
        self._lone_bundles = np.where(counts == 1, sample.bundle[counts.cumsum() - 1], -1)
        self._judge_coverage(self._row[node], log.action[steps], bundle, weight)
        self._bridges = None
        if self.truncated_mass > NEGLIGIBLE:
            at = np.flatnonzero(np.repeat(cut, lengths))
            end = np.repeat(last, lengths)[at]
            bridge, keys = pd.factorize(node[at] * n_pairs + pair[end])
            reach = self._sums(bridge, bundle[at], weight[at] * powers[end - at], len(keys))
            self._bridges = reach, keys // n_pairs, keys % n_pairs

    def footprint(self, weights: Floats) -> Footprint:
        """The tasks pooled with equal weight, when each bundle counts by its weight."""
        taken = (self._taken @ weights).reshape(-1, self._n_actions)
        visits, policy, returns = taken.sum(axis=1), conditional(taken), self._returns @ weights
        moves, cuts = self._moves @ weights, self._cuts @ weights
        moved = np.bincount(self._movers, moves, taken.size)
        # A cut step did not end, but hides where it led: it goes as the pair's other steps did.
        chances = (
            moves / moved[self._movers] * ((moved + cuts) / _or_one(taken).ravel())[self._movers]
        )
        rewards = (self._rewards @ weights).reshape(taken.shape) / _or_one(taken)
        known = (taken > 0) & ((moved > 0) | (cuts == 0)).reshape(taken.shape)
        if self._bridges is not None:
            onward = self._matrix(moves / moved[self._movers] * self._discount)
            model = self._dynamics(known, rewards, chances)
            more_visits, more_returns = self._beyond_cuts(model, policy, cuts, onward, weights)
            visits, returns = visits + more_visits, returns + more_returns
        mass, values = self._shares(visits, weights), returns / visits
        dynamics = self._dynamics(known & self._repeated, rewards, chances)
        if len(self._lone_bundles) > 1:
            pool = SparseAggregator(self._channel, mass)
            mass, policy, values = pool.mass, pool.mean(policy), pool.mean(values)
            dynamics = pool.push(dynamics)
        return Footprint(self.labels, mass, policy, values, dynamics, self._discount)

    def _beyond_cuts(
        self, model: Dynamics[Sparse], policy: Floats, cuts: Floats, onward: Sparse, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The visits and returns that cut episodes add, if they go on as the logged steps did."""
        arrivals = cuts @ onward
        if self._bridges is None or not arrivals.any():
            return np.zeros(len(policy)), np.zeros(len(policy))
        task = as_task(model, arrivals / arrivals.sum(), self._discount)
        rest = evaluate_unchecked(task, restrict_to(task.available, policy[None]), visits=1)
        visits, values = np.maximum(rest.visits[0], 0.0) * arrivals.sum(), rest.values[0]
        reach, nodes, pairs = self._bridges
        earlier = np.bincount(nodes, (reach @ weights) * (onward @ values)[pairs], len(policy))
        return visits, earlier + visits * values

    def _shares(self, visits: Floats, weights: Floats) -> Floats:
        """Normalise each task. One with a lone episode cannot vary, so its share does instead."""
        shares = np.where(self._lone_bundles < 0, 1.0, weights[self._lone_bundles])
        return visits * (shares / shares.sum() / np.bincount(self._task, visits))[self._task]

    def _dynamics(self, known: Bools, rewards: Floats, chances: Floats) -> Dynamics[Sparse]:
        transitions = self._matrix(chances * known.ravel()[self._movers])
        return Dynamics(known.astype(np.float64), rewards * known, transitions)

    def _matrix(self, entries: Floats) -> Sparse:
        shape = len(self._row_starts) - 1, len(self._task)
        return sparse.csr_array((entries, self._successors, self._row_starts), shape)

    def _sums(self, cells: Ints, bundles: Ints, amounts: Floats, n_cells: int) -> Sparse:
        """(cells, bundles): what each bundle adds to each cell."""
        places = cells.astype(np.int32), bundles.astype(np.int32)
        return sparse.csr_array((amounts, places), (n_cells, self._n_bundles))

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

    def _judge_coverage(self, row: Ints, action: Ints, bundle: Ints, weight: Floats) -> None:
        n_rows, n_actions = len(self.codes), self._n_actions
        took = self._sums(row * n_actions + action, bundle, weight, n_rows * n_actions)
        # What one episode alone has shown cannot be resampled, so it counts as not covered.
        self._repeated = (np.diff(took.indptr) > 1).reshape(n_rows, n_actions)[self._row]
        ones = np.ones(self._n_bundles)
        visits, cuts = (
            (counts @ ones).reshape(-1, n_actions).sum(axis=1)
            for counts in (self._taken, self._cuts)
        )
        shown_once = np.diff(self._sums(row, bundle, weight, n_rows).indptr) == 1
        self.missing_mass = float(self._shares(visits, ones)[shown_once[self._row]].sum())
        beyond = np.bincount(self._task, cuts) * self._discount / (1 - self._discount)
        self.truncated_mass = float(np.mean(beyond / (beyond + np.bincount(self._task, visits))))


def _ranks(counts: Ints) -> Ints:
    """0, 1, ... within each of consecutive groups of these sizes."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)


def _or_one(totals: Floats) -> Floats:
    return np.where(totals > 0, totals, 1.0)


@kernel
def _to_go(rewards: Floats, time: Ints, discount: float) -> Floats:
    """The discounted return from each step to its episode's last."""
    returns = rewards.copy()
    for step in range(len(rewards) - 1, 0, -1):
        if time[step] > 0:
            returns[step - 1] += discount * returns[step]
    return returns
