"""The visited frontier as one would write it with SciPy."""

import numpy as np
from scipy.sparse.linalg import splu
from scipy.special import rel_entr, softmax

from benchmarks.baselines.mdp import policy_system


def plain_frontier(m, betas, tol, most, goals=None):
    """Anneal through `betas`, alternating soft policy iteration with the visited marginal.

    A beta stops when no chance moves by more than `tol`, after `most` rounds, or on reaching its
    goal for J - L * I / beta. Returns the objective and the number of rounds of each.
    """
    policy, found = np.full(m.rewards.shape, 1 / m.n_actions), []
    factors = _factorise(m, policy)
    for beta, goal in zip(betas, [np.inf] * len(betas) if goals is None else goals, strict=True):
        for rounds in range(most + 1):
            visits = factors.solve(np.array(m.start), trans="T")
            prior = np.maximum(visits @ policy / visits.sum(), 1e-300)
            free = factors.solve((policy * m.rewards - rel_entr(policy, prior) / beta).sum(axis=1))
            q = m.rewards + m.discount * (m.transitions @ free).reshape(policy.shape)
            better = softmax(beta * q + np.log(prior), axis=1)
            if m.start @ free >= goal or np.abs(better - policy).max() <= tol or rounds == most:
                break
            policy, factors = better, _factorise(m, better)
        found.append((m.start @ free, rounds))
    return np.array(found).T


def _factorise(m, policy):
    return splu(policy_system(m, policy), "MMD_AT_PLUS_A")
