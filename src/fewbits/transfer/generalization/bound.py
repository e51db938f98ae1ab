"""The PAC-Bayes bound on a tabular policy's loss. docs/generalize.md derives it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fewbits.arrays import Floats, as_number, as_stochastic, as_weights, conditional
from fewbits.errors import InputError
from fewbits.information.measures import LN2, kl_divergence
from fewbits.transfer.generalization.counts import as_counts, as_prior, shaped_like

HALVINGS = 52


@dataclass(frozen=True)
class Bound:
    """With probability 1 - `delta` over the draws, the true loss is from `low` to `high`.

    Attributes:
        empirical: The mean loss on the draws.
        low: The least true loss that the bound allows.
        high: The most.
        divergence: The sum over observations of KL(policy || prior), in bits.
        draws: n.
        delta: The chance that the bound fails.
    """

    empirical: float
    low: float
    high: float
    divergence: float
    draws: int
    delta: float

    @property
    def gap(self) -> float:
        """The furthest that the true loss can be from the empirical one."""
        return max(self.high - self.empirical, self.empirical - self.low)


def pac_bayes(
    counts: ArrayLike,
    policy: ArrayLike | None = None,
    *,
    losses: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    delta: float = 0.05,
) -> Bound:
    """Bound a policy's true loss, given its loss on the n draws that it was learned from.

    With probability 1 - delta, for all policies at once,

        kl(empirical || true) <= (sum_o KL(policy(.|o) || prior) + ln(2 sqrt(n) / delta)) / n.

    The draws must be independent, which the steps of one episode are not. The policy plays the
    prior on any observation that has no row.

    Args:
        counts: (O, A), how often each observation was drawn with each demonstrated action.
        policy: (O, A). The default is the counts' frequencies, and the prior where a row is empty.
        losses: (O, A), each action's mean loss over the draws of each observation. One draw's
            loss must lie in [0, 1]. The default is 1 for any action but the one demonstrated.
        prior: (A,), chosen before seeing the data. The default is uniform.
        delta: The chance of failure that you accept.
    """
    table = as_counts(counts)
    chances = as_prior(prior, table.shape[1])
    frequencies = played = conditional(table, chances)
    if policy is not None:
        played = shaped_like(table, as_stochastic(policy, "policy", ndim=2), "policy")
    costs = 1 - frequencies if losses is None else _as_losses(losses, table)
    empirical = table.sum(axis=1) @ (played * costs).sum(axis=1) / table.sum()
    return bound_of(float(empirical), played, chances, int(table.sum()), as_delta(delta))


def bound_of(empirical: float, policy: Floats, prior: Floats, draws: int, delta: float) -> Bound:
    """`pac_bayes` for a known empirical loss. Nothing is checked."""
    empirical = min(empirical, 1.0)
    divergence = float(kl_divergence(policy, prior).sum())
    budget = (divergence * LN2 + math.log(2 * math.sqrt(draws)) - math.log(delta)) / draws
    low, high = (_furthest(empirical, budget, end) for end in (0.0, 1.0))
    return Bound(empirical, low, high, divergence, draws, delta)


def as_delta(delta: float) -> float:
    """Return a chance of failure."""
    if as_number(delta, "delta", low=0, high=1) in (0, 1):
        raise InputError(f"delta must lie strictly between 0 and 1, not {delta}")
    return float(delta)


def _as_losses(losses: ArrayLike, counts: Floats) -> Floats:
    costs = shaped_like(counts, as_weights(losses, "losses", ndim=2), "losses")
    for row, action in np.argwhere(costs > 1)[:1]:
        raise InputError(
            f"losses[{row}, {action}] is {costs[row, action]:g}; divide the losses by the largest "
            "that any draw could have, so that they lie in [0, 1]"
        )
    return costs


def _furthest(mean: float, budget: float, end: float) -> float:
    """The chance nearest `end` with kl(mean || chance) <= budget, rounded outward."""
    inside, outside = mean, end
    for _ in range(HALVINGS):
        middle = (inside + outside) / 2
        if special.rel_entr(mean, middle) + special.rel_entr(1 - mean, 1 - middle) <= budget:
            inside = middle
        else:
            outside = middle
    return outside
