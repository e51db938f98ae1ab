"""The k sources that best cover a set of targets, when each target uses the best of them.

This is the k-median problem. A greedy choice is improved by swaps; a Lagrangian bound then rules
out most other sources, and an integer program searches among the rest if they are few.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse

from fewbits.arrays import Floats, Ints, as_count, as_floats

TOLERANCE = 1e-9
"""Relative to the range of the scores, the difference in the mean that counts as none."""
BOUND_STEPS = 600
LEAST_PACE = 0.002
MAX_PROGRAM_PAIRS = 8_000
MAX_NODES = 100


@dataclass(frozen=True)
class Cover:
    """A choice of sources.

    Attributes:
        sources: Their rows, in order.
        score: The mean over targets of the best score among them.
        ceiling: A proved limit on the score of any choice of this size.
        method: "exact" if the choice is proved best, and otherwise "greedy" (with swaps).
    """

    sources: tuple[int, ...]
    score: float
    ceiling: float
    method: str


def best_sources(scores: ArrayLike, k: int) -> Cover:
    """Maximise mean_j max_{i in K} scores[i, j] over sets K of k rows. Columns are targets."""
    given = as_floats(scores, "scores", ndim=2)
    k = as_count(k, "k", high=len(given))
    least, extent = float(given.min()), float(np.ptp(given)) or 1.0
    scaled = (given - least) / extent
    chosen, ceilings = _bounded(scaled, _swapped(scaled, _greedy(scaled, k)))
    ceiling, reached = float(ceilings.max()), _worth(scaled, chosen)
    contenders = np.union1d(chosen, np.flatnonzero(ceilings > reached + TOLERANCE))
    exact = len(contenders) == k
    if not exact and len(contenders) * scaled.shape[1] <= MAX_PROGRAM_PAIRS:
        solved = _solve_program(scaled[contenders], k)
        exact = solved is not None
        if solved is not None and _worth(scaled, contenders[solved]) > reached:
            chosen = contenders[solved]
    score = _worth(given, chosen)
    return Cover(
        tuple(sorted(chosen.tolist())),
        score,
        score if exact else least + extent * ceiling,
        "exact" if exact else "greedy",
    )


def _worth(scores: Floats, chosen: Ints) -> float:
    return float(scores[chosen].max(axis=0).mean())


def _best_addition(scores: Floats, chosen: Ints) -> tuple[int, float]:
    worths = np.maximum(scores, scores[chosen].max(axis=0, initial=0.0)).mean(axis=1)
    worths[chosen] = -1.0
    return int(worths.argmax()), float(worths.max())


def _greedy(scores: Floats, k: int) -> Ints:
    chosen = np.zeros(k, dtype=np.int64)
    for place in range(k):
        chosen[place] = _best_addition(scores, chosen[:place])[0]
    return chosen


def _swapped(scores: Floats, chosen: Ints) -> Ints:
    """Replace one source at a time, until no replacement helps."""
    chosen, worth, failures = chosen.copy(), _worth(scores, chosen), 0
    while failures < len(chosen):
        source, better = _best_addition(scores, chosen[1:])
        if better > worth + TOLERANCE:
            chosen[0], worth, failures = source, better, 0
        chosen, failures = np.roll(chosen, -1), failures + 1
    return chosen


def _bounded(scores: Floats, chosen: Ints) -> tuple[Ints, Floats]:
    """The best set met on the way, and for each source a limit on any set that has it.

    For any prices, max_{i in K} s_ij <= price_j + sum_{i in K} max(s_ij - price_j, 0). The prices
    follow the subgradient, with Polyak's step toward the worth already reached.
    """
    k, n_targets = len(chosen), scores.shape[1]
    prices = scores[chosen].max(axis=0)
    goal, lowest, pace, stalled = prices.sum(), np.inf, 2.0, 0
    ceilings, surplus = np.full(len(scores), scores.max(axis=0).sum()), np.empty(scores.shape)
    for _ in range(BOUND_STEPS):
        gains = np.maximum(np.subtract(scores, prices, out=surplus), 0.0, out=surplus).sum(axis=1)
        top = np.argpartition(-gains, k - 1)[:k]
        total = prices.sum() + gains[top].sum()
        ceilings = np.minimum(ceilings, total - np.maximum(gains[top].min() - gains, 0.0))
        slope = 1.0 - np.count_nonzero(surplus[top], axis=0)
        if ceilings.max() <= goal + TOLERANCE * n_targets or not slope.any() or pace < LEAST_PACE:
            break
        lowest, stalled = (total, 0) if total < lowest else (lowest, stalled + 1)
        if stalled == 20:
            pace, stalled = pace / 2, 0
            chosen = max(chosen, _swapped(scores, top), key=partial(_worth, scores))
            goal = _worth(scores, chosen) * n_targets
        prices = prices - pace * (total - goal) / (slope @ slope) * slope
    return chosen, ceilings / n_targets


def _solve_program(scores: Floats, k: int) -> Ints | None:
    """The best rows, or None if the search is cut off. Variables: each source, then each pair."""
    n_sources, n_targets = scores.shape
    each_source = sparse.kron(sparse.eye_array(n_sources), np.ones((n_targets, 1)))
    each_target = sparse.kron(np.ones((1, n_sources)), sparse.eye_array(n_targets))
    rows: list[list[Any]] = [
        [sparse.coo_array(np.ones((1, n_sources))), None],  # k sources are chosen,
        [None, each_target],  # each target uses one source,
        [-each_source, sparse.eye_array(scores.size)],  # and only one that is chosen.
    ]
    most = np.concatenate([[k], np.ones(n_targets), np.zeros(scores.size)])
    result = optimize.milp(
        np.append(np.zeros(n_sources), -scores),
        integrality=np.arange(n_sources + scores.size) < n_sources,
        bounds=optimize.Bounds(0, 1),
        constraints=optimize.LinearConstraint(
            sparse.block_array(rows, format="csr"), np.where(most > 0, most, -np.inf), most
        ),
        # A limit on nodes, unlike one on time, gives the same answer on every machine.
        options={"mip_rel_gap": 0.0, "node_limit": MAX_NODES},
    )
    return np.flatnonzero(result.x[:n_sources] > 0.5) if result.success else None
