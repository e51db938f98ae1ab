"""Choosing among policies learned from few demonstrations: by excess, or by held-out likelihood."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, Ints, Seed, as_count, as_number
from fewbits.errors import InputError
from fewbits.transfer.generalization.counts import as_counts, as_prior
from fewbits.transfer.generalization.learning import Learned, learn
from fewbits.transfer.objectives import MAX_LEVELS

WHOLE = "whole observation"
MAX_DRAWS = 10**9 - 1
"""The most that NumPy can deal into folds."""
MAX_FOLDS = 1000
SAME_BITS = 1e-9

Features = Mapping[str, Iterable[Hashable]]
"""By name, a coarser label for each observation."""


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of `select_policy`.

    Attributes:
        table: A row for each candidate: what it `reads`, its `level`, `rate`, `relevance` and
            `excess` on the counts, and its held-out `log_likelihood` in bits a draw.
        policies: (C, O, A), the candidates, each learned from all the counts.
        by_excess: The candidate of least excess, among those that keep enough relevance.
        by_likelihood: The candidate of most held-out likelihood.
    """

    table: pd.DataFrame
    policies: Floats
    by_excess: int
    by_likelihood: int

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def __repr__(self) -> str:
        return (
            f"Selection({len(self.table)} candidates, by_excess={self.by_excess}, "
            f"by_likelihood={self.by_likelihood})"
        )


@dataclass(frozen=True)
class Selector:
    """The candidates and the rules, checked once and then applied to any counts."""

    groups: Mapping[str, Ints]
    prior: Floats
    levels: int
    keep: float
    folds: int

    def __post_init__(self) -> None:
        as_count(self.levels, "levels", low=2, high=MAX_LEVELS)
        as_number(self.keep, "keep", low=0, high=1)
        as_count(self.folds, "folds", low=2, high=MAX_FOLDS)

    def select(self, counts: Floats, rng: np.random.Generator) -> Selection:
        """Learn every candidate, and choose by each rule."""
        names, candidates, policies = zip(*self._candidates(counts), strict=True)
        table = pd.DataFrame(
            {
                "reads": names,
                "level": np.arange(len(names)) % self.levels,
                "rate": [each.fit.rate for each in candidates],
                "relevance": [each.fit.relevance for each in candidates],
                "excess": [each.fit.excess for each in candidates],
                "log_likelihood": self._log_likelihoods(counts, rng),
            }
        )
        relevance, excess = table["relevance"].to_numpy(), table["excess"].to_numpy()
        excess = np.where(relevance >= self.keep * relevance.max() - SAME_BITS, excess, np.inf)
        by_excess = np.where(excess <= excess.min() + SAME_BITS, relevance, -1.0).argmax()
        by_likelihood = table["log_likelihood"].argmax()
        return Selection(table, np.array(policies), int(by_excess), int(by_likelihood))

    def _candidates(self, counts: Floats) -> Iterator[tuple[str, Learned, Floats]]:
        for name, group in self.groups.items():
            merged = np.stack([np.bincount(group, column) for column in counts.T], axis=1)
            for learned in learn(merged.astype(np.float64), self.levels, self.prior):
                yield name, learned, learned.policy[group]

    def _log_likelihoods(self, counts: Floats, rng: np.random.Generator) -> Floats:
        """Cross-validate: each draw is predicted by a policy learned without its fold."""
        total = np.zeros(len(self.groups) * self.levels)
        for held_out in _deal(counts, self.folds, rng):
            at = held_out.nonzero()
            learned = self._candidates(counts - held_out)
            total += [held_out[at] @ np.log2(policy[at]) for _, _, policy in learned]
        return total / float(counts.sum())


def select_policy(
    counts: ArrayLike,
    features: Features | None = None,
    *,
    levels: int = 5,
    keep: float = 0.9,
    folds: int = 5,
    prior: ArrayLike | None = None,
    rng: Seed = 0,
) -> Selection:
    """Learn candidate policies from demonstrations, and choose one in each of two ways.

    A candidate is a bottleneck at one rate, on the whole observation or on one feature of it. The
    paper's rule takes the least excess I(O;Z) - I(Z;A) among the candidates that keep most of the
    relevance I(Z;A); of equals, the most relevant. The usual rule is cross-validated likelihood.

    Args:
        counts: (O, A), how often each observation was drawn with each demonstrated action.
        features: By name, a label for each row. A candidate that reads a feature treats rows with
            the same label alike, so it can act on rows that have no counts.
        levels: How many rates to try, evenly from 0 to lossless.
        keep: The share of the best relevance that the paper's rule asks for.
        folds: The number of folds.
        prior: (A,), played where a candidate has seen nothing. The default is uniform.
        rng: Deals the draws into folds.
    """
    table = as_counts(counts)
    as_count(int(table.sum()), "the sum of counts", low=2, high=MAX_DRAWS)
    groups = groups_of({} if features is None else features, len(table))
    selector = Selector(groups, as_prior(prior, table.shape[1]), levels, keep, folds)
    return selector.select(table, np.random.default_rng(rng))


def groups_of(features: Features, n_rows: int) -> dict[str, Ints]:
    """For the whole observation and then each feature, the number of each row's label."""
    if not isinstance(features, Mapping) or WHOLE in features:
        raise InputError(f"features must be a dict of labels by name, with no name '{WHOLE}'")
    groups = {WHOLE: np.arange(n_rows)}
    for name, labels in features.items():
        numbers: dict[Hashable, int] = {}
        try:
            groups[name] = np.array([numbers.setdefault(each, len(numbers)) for each in labels])
        except TypeError:
            raise InputError(f"features[{name!r}] must list numbers, texts or tuples") from None
        if len(groups[name]) != n_rows:
            raise InputError(
                f"features[{name!r}] has {len(groups[name])} labels, but counts has {n_rows} rows"
            )
    return groups


def _deal(counts: Floats, folds: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Split the draws at random into folds of even size, with one draw each if they are few."""
    left = counts.astype(np.int64).ravel()
    for remaining in range(min(folds, left.sum()), 0, -1):
        fold = rng.multivariate_hypergeometric(left, left.sum() // remaining)
        left = left - fold
        yield fold.reshape(counts.shape).astype(np.float64)
