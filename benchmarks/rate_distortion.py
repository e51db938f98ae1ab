"""Rate-distortion to a certified gap of 1e-8 bits, from the user's arrays to the channel.

Blahut-Arimoto is two matrix-vector products a step, with its kernel computed once and denormals
flushed. It runs to the same gap, but for at most 3 s a problem; where it is cut off the speed-up
is a lower bound. Clarabel is called through cvxpy at its default tolerances (1e-8), and its time
includes cvxpy's. The run checks that our objective is never worse than a peer's by over the gap.
"""

import warnings
from functools import partial

import numpy as np

from benchmarks.baselines.compression import blahut_arimoto, clarabel, objective
from benchmarks.harness import Row, timed
from benchmarks.scaling import growth
from fewbits import compression

GAP = 1e-8
PATIENCE = 3.0


def measure():
    yield from _against_blahut_arimoto()
    yield _against_clarabel("Gaussian, 256 points", gaussian(256), np.geomspace(0.3, 300, 20), 20)
    yield _against_clarabel("Gaussian, 100 points", gaussian(100), np.geomspace(0.3, 300, 20))
    yield _against_clarabel("Squared regret, 1000 x 50", regret(1000, 50), [10, 100, 1000], 200)
    yield _against_clarabel(
        "Squared regret, 1000 x 50, all arms alike", regret(1000, 50, pulls=0), [10, 100, 1000], 200
    )
    yield _against_clarabel("Squared regret, 400 x 120", regret(400, 120, 1), [10, 100, 1000])
    yield _against_clarabel("Sparse, 500 x 80", sparse(500, 80), [1, 10, 100])
    yield _batch()
    yield growth(
        "Squared regret, 100,000 x 200, beta 100",
        partial(regret, arms=200),
        lambda problem: compression.rate_distortion(*problem, 100.0, tol=GAP),
    )


def gaussian(points):
    grid = np.linspace(-4, 4, points)
    density = np.exp(-(grid**2) / 2)
    return density / density.sum(), (grid[:, None] - grid) ** 2


def regret(samples, arms, seed=0, pulls=9):
    """Posterior samples of a bandit. With no pulls, all arms are alike and all are in use."""
    rng = np.random.default_rng(seed)
    means = rng.beta(*rng.integers(1, 1 + max(pulls, 1), (2, arms)), (samples, arms))
    return np.full(samples, 1 / samples), (means.max(axis=1, keepdims=True) - means) ** 2


def uniform(inputs, outputs, seed=0):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(inputs)), rng.random((inputs, outputs))


def sparse(inputs, outputs, seed=0):
    """Nine pairs in ten are forbidden."""
    p, d = uniform(inputs, outputs, seed)
    forbidden = np.random.default_rng(seed + 1).random(d.shape) < 0.9
    return p, np.where(forbidden & (d > d.min(axis=1, keepdims=True)), np.inf, d)


def _against_blahut_arimoto():
    problems = [
        ("Gaussian, 64 points", gaussian(64), 3),
        ("Gaussian, 256 points", gaussian(256), 30),
        ("Squared regret, 64 x 250", regret(64, 250), 100),
        ("Squared regret, 1000 x 50", regret(1000, 50), 10),
        ("Squared regret, 1000 x 50", regret(1000, 50), 1000),
        ("Squared regret, 5000 x 100", regret(5000, 100, 1), 100),
        ("Uniform, 20 x 20", uniform(20, 20), 5),
        ("Uniform, 200 x 200", uniform(200, 200), 10),
        ("Uniform, 1000 x 300", uniform(1000, 300), 30),
        ("Sparse, 500 x 80", sparse(500, 80), 3),
    ]
    times = []
    for name, (p, d), beta in problems:
        ours, point = timed(partial(compression.rate_distortion, p, d, beta, tol=GAP))
        baseline = partial(blahut_arimoto, p, d, beta, GAP, PATIENCE)
        theirs, (marginal, finished) = timed(baseline, warm_up=False)
        _check(p, d, point, marginal)
        times.append((ours, theirs))
        note = "" if finished else "Blahut-Arimoto was cut off"
        yield Row(f"{name}, beta {beta}", ours, "Blahut-Arimoto", theirs, note=note)
    ours, theirs = np.exp(np.log(times).mean(axis=0))
    yield Row("Geometric mean of those", ours, "Blahut-Arimoto", theirs, speedup=30)


def _against_clarabel(name, problem, betas, speedup=None):
    p, d = problem
    ours, points = timed(lambda: compression.rate_distortion_curve(p, d, betas, tol=GAP))
    with warnings.catch_warnings(action="ignore"):
        clarabel(*uniform(3, 3), 1.0)
        theirs, marginals = timed(lambda: [clarabel(p, d, beta) for beta in betas], warm_up=False)
    excess = max(_check(p, d, *pair) for pair in zip(points, marginals, strict=True))
    note = f"Clarabel's objective is up to {excess:.0e} bits higher"
    return Row(f"{name}, {len(betas)} betas", ours, "Clarabel", theirs, speedup, note=note)


def _batch(count=10_000):
    rng = np.random.default_rng(0)
    p, d, rates = rng.random((count, 6)), rng.random((count, 6, 3)), rng.random(count)
    seconds, batch = timed(lambda: compression.rate_distortion_batch(p, d, rate=rates, tol=GAP))
    note = f"largest gap {batch.gap.max():.0e}"
    return Row(f"{count:,} problems of 6 x 3, each at its own rate", seconds, note=note)


def _check(p, d, point, marginal):
    """Return how much higher the peer's objective is, in bits."""
    ours = point.rate + point.beta * point.distortion / np.log(2)
    excess = objective(p, d, point.beta, marginal) / np.log(2) - ours
    assert point.gap <= GAP
    assert excess >= -point.gap - 1e-12
    return excess
