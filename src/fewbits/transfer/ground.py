"""One-step gaps |R_1 - R_2| + discount * W1 between a source's dynamics and a target's.

The paper names no ground metric for W1, so there is a choice:

- "value": |V_1(x) - V_1(x')|, with an ended episode or an unknown output at 0.
- "bisimulation": the source's bisimulation metric, with an unknown output as an ended episode.
- "total_variation": 1 between any two outputs.
- "jsd": the Jensen-Shannon divergence in place of W1, as in the paper's section 5.1.
"""

from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from fewbits.arrays import Floats, Ints
from fewbits.errors import InputError
from fewbits.information.measures import js_divergence
from fewbits.mdp import bisimulation, wasserstein_rows
from fewbits.mdp.aggregation import Dynamics, Mixtures, as_task
from fewbits.mdp.matrices import Sparse, divide_rows, row_sums, rows_of
from fewbits.transfer.line_transport import hauls, lines_of, mixture_distances, sparse_distances

Ground = Literal["value", "bisimulation", "total_variation", "jsd"]


class Ruler:
    """Measures targets against one source's sparse dynamics over X outputs."""

    def __init__(
        self, source: Dynamics[Sparse], values: Floats, discount: float, ground: Ground = "value"
    ) -> None:
        if ground not in get_args(Ground):
            raise InputError(f"ground must be one of {', '.join(get_args(Ground))}, not {ground!r}")
        self._source, self._ground = source, ground
        self._line = np.append(values, 0.0)[None]
        self._metric = None
        if ground == "bisimulation":
            model = as_task(source, np.full(len(values), 1 / len(values)), discount)
            self._metric = bisimulation(
                model, 1e-6 * min(np.abs(model.rewards).max(), 1), ended=True
            )

    def gaps(self, target: Dynamics[Sparse], rows: Ints, discount: float) -> Floats:
        """The gap at each of the target's outputs and actions, or 0 if either task lacks it.

        `rows` gives the source's output for each of the target's, or -1.
        """
        source, n_actions = self._source, target.rewards.shape[1]
        both = (rows >= 0)[:, None] & (source.available[rows] > 0) & (target.available > 0)
        if not both.any():
            return np.zeros(both.shape)
        outputs, actions = np.nonzero(both)
        ours, theirs = rows[outputs] * n_actions + actions, outputs * n_actions + actions
        our_totals, their_totals = source.available.take(ours), target.available.take(theirs)
        rewards = (
            source.rewards.take(ours) / our_totals - target.rewards.take(theirs) / their_totals
        )
        if self._ground == "value":
            distances = sparse_distances(
                (rows_of(source.transitions), ours, our_totals, self._line),
                (rows_of(target.transitions), theirs, their_totals, self._line.take(rows, axis=1)),
            )[0]
        else:
            first, second = source.transitions[ours], target.transitions[theirs]
            divide_rows(first, our_totals)
            divide_rows(second, their_totals)
            distances = self._distances(first, second, rows)
        gaps = np.zeros(both.shape)
        gaps[outputs, actions] = np.abs(rewards) + discount * distances
        return gaps

    def _distances(self, first: Sparse, second: Sparse, rows: Ints) -> Floats:
        """Compare distributions on the source's outputs, then "ended", then the unknown ones."""
        ended = first.shape[1]
        unknown = ended if self._metric is not None else ended + 1 + np.arange(len(rows))
        columns = np.where(rows >= 0, rows, unknown)
        width = max(ended, int(columns.max())) + 1
        first = _with_ends(first, np.arange(ended), ended, width)
        second = _with_ends(second, columns, ended, width)
        if self._metric is not None:
            return wasserstein_rows(first, second, self._metric)
        if self._ground == "total_variation":
            return row_sums(abs(first - second)) / 2
        at: Any = (first + second).tocoo().coords
        ours, theirs = (np.reshape(side[at], (-1, 1)) for side in (first, second))
        terms = js_divergence(ours, theirs)
        return np.bincount(at[0], terms, first.shape[0]).astype(np.float64)


class LatentRuler:
    """Measures targets against one source's dense dynamics, for L encoders with Z codes."""

    def __init__(
        self, source: Dynamics[Mixtures], values: Floats, discount: float, ground: Ground = "value"
    ) -> None:
        self._available = source.available > 0
        totals = np.where(self._available, source.available, 1.0)
        self._rewards = source.rewards / totals
        levels = range(0 if ground == "value" else len(values))
        self._rulers = [Ruler(_level(source, i), values[i], discount, ground) for i in levels]
        self._lines, moves = lines_of(values), source.transitions
        parts = np.split(self._hauls(moves), self._lines[0][1:-1], axis=2)
        mixed = [
            np.tensordot(weights, part, axes=1) / total[..., None]
            for weights, part, total in zip(moves.weights, parts, totals, strict=True)
        ]
        self._moves = np.concatenate(mixed, axis=2)

    def gaps(self, target: Dynamics[Mixtures], discount: float) -> Floats:
        """(L, Z, A): the gap at each code and action, or 0 if either task lacks it."""
        if self._rulers:
            codes = np.arange(self._rewards.shape[1])
            rulers = enumerate(self._rulers)
            return np.stack([ruler.gaps(_level(target, i), codes, discount) for i, ruler in rulers])
        totals, moves = target.available * self._available, target.transitions
        rewards = np.divide(target.rewards, totals, out=self._rewards.copy(), where=totals > 0)
        parts, starts = self._hauls(moves), self._lines[0]
        distances = mixture_distances(self._moves, moves.weights, parts, totals, starts)
        return np.asarray(np.abs(self._rewards - rewards) + discount * distances)

    def _hauls(self, moves: Mixtures) -> Floats:
        return moves.onward(hauls(moves.channels, self._lines))


def _level(dynamics: Dynamics[Mixtures], level: int) -> Dynamics[Sparse]:
    transitions = dynamics.transitions.level(level)
    rows = sparse.csr_array(transitions.reshape(-1, len(transitions)))
    return Dynamics(dynamics.available[level], dynamics.rewards[level], rows)


def _with_ends(matrix: Sparse, columns: Ints, ended: int, width: int) -> Sparse:
    entries, n_rows = matrix.tocoo(), matrix.shape[0]
    chances = np.append(entries.data, np.maximum(1 - row_sums(matrix), 0.0))
    rows: Ints = np.concatenate([entries.row, np.arange(n_rows)])
    places = np.append(columns[entries.col], np.full(n_rows, ended))
    return sparse.csr_array((chances, (rows, places)), shape=(n_rows, width))
