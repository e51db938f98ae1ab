"""Blahut-Arimoto as a careful user writes it in NumPy, and the peers' calls."""

import time

import numpy as np
from scipy import special


def affinity(d, beta):
    """exp(-beta d), without the denormals that would slow every product."""
    kernel = np.exp(-beta * (d - d.min(axis=1, keepdims=True)))
    kernel[kernel < 1e-150] = 0
    return kernel


def objective(p, d, beta, marginal):
    """The Lagrangian, in nats, of the best channel for a marginal."""
    marginal = np.maximum(marginal, 0) / np.maximum(marginal, 0).sum()
    return float(p @ (beta * d.min(axis=1) - np.log(affinity(d, beta) @ marginal)))


def blahut_arimoto(p, d, beta, gap, seconds):
    """Two products a step until the gap is met. Returns the marginal, and whether it was."""
    kernel, stop = affinity(d, beta), time.perf_counter() + seconds
    marginal = np.full(d.shape[1], 1 / d.shape[1])
    while time.perf_counter() < stop:
        for _ in range(10):
            pull = (p / (kernel @ marginal)) @ kernel
            marginal *= pull
        if np.log2(pull.max()) <= gap:
            return marginal, True
        np.maximum(marginal, 1e-100, out=marginal)
    return marginal, False


def clarabel(p, d, beta):
    import cvxpy as cp

    marginal = cp.Variable(d.shape[1], nonneg=True)
    likelihood = p @ cp.log(affinity(d, beta) @ marginal)
    cp.Problem(cp.Maximize(likelihood), [cp.sum(marginal) == 1]).solve(solver=cp.CLARABEL)
    return marginal.value


def embo_objectives(joint, top, count):
    """rate - beta * relevance, in bits, at `count` betas evenly spaced from 1 to `top`."""
    import embo

    # embo puts a KL in bits inside exp, so its beta is ours times ln 2.
    rates, relevances, _, betas = embo.InformationBottleneck(
        pxy=joint,
        minbeta=np.log(2),
        maxbeta=top * np.log(2),
        numbeta=count,
        ensure_monotonic_bound=False,
    ).get_bottleneck()
    return np.array(rates) - np.array(betas) / np.log(2) * np.array(relevances)


def bottleneck_iteration(joint, beta, encoder, tol):
    """Iterate until eight steps gain under `tol` nats. Returns the encoder and its objective."""
    joint = np.where(joint > 1e-100, joint, 0)
    p = joint.sum(axis=1)
    rows, history = joint / p[:, None], []
    while len(history) < 9 or history[-9] - history[-1] > tol:
        codes = encoder.T @ joint + 1e-200
        weights = codes.sum(axis=1)
        logits = beta * rows @ np.log(codes / weights[:, None]).T + np.log(weights)
        largest = logits.max(axis=1)
        encoder = np.exp(np.maximum(logits - largest[:, None], -200))
        totals = encoder.sum(axis=1)
        encoder /= totals[:, None]
        history.append(-p @ (largest + np.log(totals)))
    return encoder, (history[-1] - beta * special.entr(joint.sum(axis=0)).sum()) / np.log(2)
