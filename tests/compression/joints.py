"""Joints that are hard in different ways, and slow solvers that share no code with ours."""

import numpy as np

import fewbits as fb

SYMMETRIC = np.array([[0.45, 0.05], [0.05, 0.45]])


def binary_entropy(p):
    return float(fb.entropy([p, 1 - p]))


def random_joint(seed, rows, columns):
    return np.random.default_rng(seed).dirichlet(np.ones(rows * columns)).reshape(rows, columns)


def awkward_joint(seed):
    """In turn: soft, sharp, counted, nearly deterministic, symmetric and tied rows."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([2, 5, 12, 30]), rng.choice([2, 3, 4, 7])
    shape, one_hot = (rows, columns), np.eye(columns)[rng.integers(0, columns, rows)]
    noise = rng.random(shape) * (rng.random(shape) < 0.5) * 10 ** rng.uniform(-14, -1, (rows, 1))
    first = rng.random(columns)
    joint = [
        rng.gamma(0.5, size=shape),
        np.exp(10 * rng.normal(size=shape)),
        rng.poisson(0.7, shape) + one_hot * (np.arange(rows) == 0)[:, None],
        (one_hot + noise) * 10 ** rng.uniform(-rng.choice([1, 20, 300]), 0, (rows, 1)),
        np.array([np.roll(first, shift) for shift in range(columns)]),
        np.maximum(one_hot, rng.random(shape) < 0.3) * rng.random((rows, 1)) ** 5,
    ][seed % 6]
    return joint / joint.sum()


def objective(point):
    return point.rate - point.beta * point.relevance


def measure(joint, encoder):
    """I(X;Z) and I(Z;Y)."""
    rate = fb.mutual_information(joint.sum(axis=1)[:, None] * encoder)
    return rate, fb.mutual_information(encoder.T @ joint)


def restarted_iteration(joint, beta, codes=None, restarts=6, steps=100):
    """The best objective of Blahut-Arimoto from random starts."""
    joint = joint[joint.sum(axis=1) > 0]
    rows = joint / joint.sum(axis=1, keepdims=True)
    shares = np.full(codes or len(joint), 0.2)
    encoders = np.random.default_rng(0).dirichlet(shares, (restarts, len(joint)))
    for _ in range(steps):
        joints = encoders.transpose(0, 2, 1) @ joint + 1e-300
        weights = joints.sum(axis=2, keepdims=True)
        logits = rows @ (beta * np.log(joints / weights) + np.log(weights)).transpose(0, 2, 1)
        encoders = np.exp(np.maximum(logits - logits.max(axis=2, keepdims=True), -200))
        encoders /= encoders.sum(axis=2, keepdims=True)
    return min(rate - beta * kept for rate, kept in (measure(joint, e) for e in encoders))
