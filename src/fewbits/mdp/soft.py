"""Soft-optimal planning: the return, less a price on each step's divergence from a prior."""

import numpy as np

from fewbits.arrays import Floats, as_number
from fewbits.errors import ConvergenceError
from fewbits.mdp.chains import EPSILON, chain_of
from fewbits.mdp.evaluation import action_values, evaluate_unchecked, uniform_policy
from fewbits.mdp.model import MDP, as_mdp
from fewbits.mdp.planning import Solution, best_values, solve


def soft_solve(m: MDP, beta: float) -> Solution:
    """Maximise the discounted sum of r - KL(policy(. | s) || uniform) / beta, in nats.

    The policy is proportional to `exp(beta * Q)` for the soft action values Q. The values returned
    are the rewards that this policy earns, without the price. An infinite beta gives `solve`.
    """
    m, beta = as_mdp(m), as_number(beta, "beta", low=0)
    if beta == np.inf:
        return solve(m)
    policy = uniform_policy(m)
    if beta > 0:
        policy, _ = soft_iteration(m, beta, policy)
    found = evaluate_unchecked(m, policy[None])
    return Solution(found.values[0], found.q[0], policy, float(found.expected_returns[0]))


def soft_iteration(m: MDP, beta: float, prior: Floats) -> tuple[Floats, Floats]:
    """Solve f = log(sum_a prior * exp(beta * (r + discount * P f))) / beta by Newton's method.

    `prior` is a valid policy. Returns the soft-optimal policy and the free energy f.
    """
    free = chain_of(m, prior).values((prior * m.rewards).sum(axis=1))
    for _ in range(200 + m.n_states):
        policy, improved = soften(action_values(m, free), beta, prior)
        residual = np.abs(improved - free).max()
        if residual <= 64 * EPSILON * np.abs(improved).max():
            return policy, improved
        free = free + chain_of(m, policy).values(improved - free)
    raise ConvergenceError(f"soft planning stopped at a residual of {residual:.3g}; lower beta")


def soften(q: Floats, beta: float, prior: Floats) -> tuple[Floats, Floats]:
    """Return the policy proportional to prior * exp(beta * q), and log(its normaliser) / beta."""
    q = np.where(prior > 0, q, -np.inf)
    best = best_values(q)
    exponents = beta * (q - best[..., None])
    weights, ones = prior * np.exp(exponents), np.ones(q.shape[-1])
    totals = weights @ ones
    logs = np.log(totals)
    if (near := totals > 0.5).any():  # Dividing by a small beta would magnify the rounding.
        np.log1p((prior * np.expm1(exponents)) @ ones, out=logs, where=near)
    return weights / totals[..., None], best + logs / beta
