"""The planning objectives from their definitions, and a search over policies."""

import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.special import rel_entr

from tests.mdp.tasks import dense


def accounts(m, policies, prior=None, surprise=0.0):
    """The return, discounted nats and length of policies (P, S, A). No prior means the marginal."""
    system = np.eye(m.n_states) - m.discount * np.einsum("psa,sat->pts", policies, dense(m))
    visits = np.linalg.solve(system, m.start).clip(0)
    flows, lengths = visits[..., None] * policies, visits.sum(axis=1)
    if prior is None:
        prior = (flows.sum(axis=1) / lengths[:, None])[:, None]
    nats = rel_entr(flows, visits[..., None] * prior + 1e-300) + flows * surprise
    return (flows * m.rewards).sum(axis=(1, 2)), nats.sum(axis=(1, 2)), lengths


def objective(m, policies, beta, **charges):
    earned, nats, _ = accounts(m, policies, **charges)
    return earned - nats / beta


def policy_grid(m, steps):
    """Every policy whose chances are multiples of 1 / steps."""
    rows = itertools.product(range(steps + 1), repeat=m.n_actions)
    rows = np.array([row for row in rows if sum(row) == steps]) / steps
    options = [rows[~rows[:, ~allowed].any(axis=1)] for allowed in m.available]
    picks = np.indices([len(option) for option in options]).reshape(m.n_states, -1)
    return np.stack([option[pick] for option, pick in zip(options, picks, strict=True)], axis=1)


def brute_force(m, beta, steps, **charges):
    """The best objective on a grid of policies, polished by a general optimiser."""

    def loss(roots):
        weights = roots.reshape(m.rewards.shape) ** 2 * m.available
        return -objective(m, weights[None] / weights.sum(axis=1)[:, None], beta, **charges)[0]

    grid = policy_grid(m, steps)
    values = objective(m, grid, beta, **charges)
    start = np.sqrt(grid[values.argmax()] + 1e-3).ravel()
    return max(values.max(), -minimize(loss, start, method="BFGS", tol=1e-7).fun)
