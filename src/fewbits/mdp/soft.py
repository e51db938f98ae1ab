"""Soft-optimal planning: the return, less a price on each step's divergence from a prior.

Rewards enter as advantages, Q* - V*, which shifts every policy's value alike. Free energies then
stay as small as the information that they count, however large beta is.
"""

import math

import numpy as np

from fewbits.arrays import Floats, as_number
from fewbits.errors import ConvergenceError
from fewbits.jit import kernel
from fewbits.mdp.chains import EPSILON, chain_of
from fewbits.mdp.evaluation import evaluate_unchecked, uniform_policy
from fewbits.mdp.model import MDP, as_mdp
from fewbits.mdp.planning import Solution, best_values, greedy_policy, solve


def soft_solve(m: MDP, beta: float) -> Solution:
    """Maximise the discounted sum of r - KL(policy(. | s) || uniform) / beta, in nats.

    The policy is proportional to `exp(beta * Q)` for the soft action values Q. The values returned
    are the rewards that this policy earns, without the price. An infinite beta gives `solve`.
    """
    m, beta = as_mdp(m), as_number(beta, "beta", low=0)
    optimal = solve(m)
    if beta == np.inf:
        return optimal
    logits = preferences(optimal.q, beta) - np.log(m.available.sum(axis=1, keepdims=True))
    policy = soft_iteration(m, logits, np.zeros(m.n_states)) if beta else uniform_policy(m)
    found = evaluate_unchecked(m, policy[None])
    return Solution(found.values[0], found.q[0], policy, float(found.expected_returns[0]))


def preferences(q: Floats, beta: float) -> Floats:
    """Return beta * (q - max q): -inf for unavailable actions, and at beta = inf for worse ones."""
    if beta in (0, np.inf):
        return np.where(greedy_policy(q) > 0 if beta else q > -np.inf, 0.0, -np.inf)
    with np.errstate(over="ignore"):
        return beta * (q - best_values(q)[:, None])


def soft_iteration(m: MDP, logits: Floats, free: Floats) -> Floats:
    """Solve f = log sum_a exp(logits + discount * P f) by Newton's method; return its policy."""
    policy, improved = soften(logits + expected_next(m, free))
    for _ in range(200 + m.n_states):
        free = free + chain_of(m, policy).values(improved - free)
        previous, (policy, improved) = policy, soften(logits + expected_next(m, free))
        drift = np.abs(policy - previous).max()
        if drift <= max(1e-9, rounding(free)):  # Convergence is quadratic: this one is exact.
            return policy
    raise ConvergenceError(f"the soft policy still moves by {drift:.3g}; lower the discount")


def expected_next(m: MDP, values: Floats) -> Floats:
    """Return discount * P values, (S, A)."""
    return np.asarray(m.transitions @ (m.discount * values)).reshape(m.rewards.shape)


def rounding(values: Floats) -> float:
    """How far rounding may move a probability whose logits hold these values."""
    return 32 * EPSILON * (1 + float(np.abs(values).max()))


def soften(logits: Floats) -> tuple[Floats, Floats]:
    """Return the softmax of each row (S, A), and the log of its normaliser (S,)."""
    policy, best = _subtract_largest(logits)
    totals = _normalise(np.exp(policy, out=policy))
    return policy, best + np.log(totals)


@kernel
def _subtract_largest(logits: Floats) -> tuple[Floats, Floats]:
    below, best = np.empty_like(logits), np.empty(len(logits))
    for state in range(len(logits)):
        top = -math.inf
        for action in range(logits.shape[1]):
            top = logits[state, action] if logits[state, action] > top else top
        best[state] = top
        for action in range(logits.shape[1]):
            below[state, action] = logits[state, action] - top
    return below, best


@kernel
def _normalise(weights: Floats) -> Floats:
    totals = np.empty(len(weights))
    for state in range(len(weights)):
        total = 0.0
        for action in range(weights.shape[1]):
            total += weights[state, action]
        totals[state] = total
        for action in range(weights.shape[1]):
            weights[state, action] /= total
    return totals
