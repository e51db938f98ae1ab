"""The visited frontier as one would write it with SciPy."""

import numpy as np
from scipy.sparse.linalg import splu
from scipy.special import rel_entr, softmax

from benchmarks.baselines.mdp import policy_system


def plain_frontier(m, betas, goals, most):
    """Anneal through `betas`, alternating soft policy iteration with the visited marginal.

    Each beta stops on reaching its goal for J - L * I / beta, on converging, or after `most` rounds.
    Returns the objectives reached.
    """
    policy, objectives = np.full(m.rewards.shape, 1 / m.n_actions), []
    factors = _factorise(m, policy)
    for beta, goal in zip(betas, goals, strict=True):
        previous = -np.inf
        for _ in range(most):
            visits = factors.solve(np.array(m.start), trans="T")
            prior = np.maximum(visits @ policy / visits.sum(), 1e-300)
            free = factors.solve((policy * m.rewards - rel_entr(policy, prior) / beta).sum(axis=1))
            objective = m.start @ free
            if objective >= goal or objective - previous < 1e-10:
                break
            q = m.rewards + m.discount * (m.transitions @ free).reshape(policy.shape)
            policy, previous = softmax(beta * q + np.log(prior), axis=1), objective
            factors = _factorise(m, policy)
        objectives.append(objective)
    return np.array(objectives)


def _factorise(m, policy):
    return splu(policy_system(m, policy), "MMD_AT_PLUS_A")
