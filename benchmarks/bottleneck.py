"""The information bottleneck, on random joints and on colour naming.

Random joints are Dirichlet draws; "sparse" ones have half their cells at 0. embo 1.1 runs with its
defaults (3 restarts, one process) at the same betas. The colour joint is the 330 x 330 table of
Zaslavsky et al. (2018), on their 1,501 betas. Its baseline is annealed Blahut-Arimoto in NumPy,
timed on one step of the grid at 15 evenly spaced places, from its own solution at the step before,
and scaled to the whole grid. It stops as we do, when eight steps gain under 3e-8 nats, which leaves
it further from the optimum. For "equal accuracy" it goes on until it is within 1e-7 bits of our
objective, for at most 3 s more, so that speed-up is a lower bound. The run checks that ours
is never worse than embo's or the published curve's by 1e-9 bits, nor than the baseline's by 1e-7.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from benchmarks.baselines.compression import bottleneck_iteration, embo_objectives
from benchmarks.harness import SHARED_DATA, Row, timed
from benchmarks.scaling import growth
from fewbits import compression

COLOUR = SHARED_DATA / "colour"
PLACES = 15
MATCH = 1e-7
PATIENCE = 3.0


def measure():
    yield _against_embo("64 x 8", random_joint(64, 8), 50, speedup=10)
    yield _against_embo("400 x 4", random_joint(400, 4), 20, speedup=30)
    yield _against_embo("Sparse, 100 x 12", random_joint(100, 12, seed=1, zeros=0.5), 30)
    yield _against_embo("Peaked, 250 x 5", random_joint(250, 5, seed=2, concentration=0.3), 20)
    yield _certificates(64, 4, seeds=3, within=0.2)
    yield _certificates(64, 3, seeds=3)
    yield _certificates(64, 5, seeds=1)
    yield growth(
        "100,000 x 7, beta 10",
        partial(random_joint, columns=7),
        partial(compression.bottleneck, beta=10.0),
    )
    if COLOUR.is_dir():
        yield from _colour()


def random_joint(rows, columns, seed=0, concentration=1.0, zeros=0.0):
    rng = np.random.default_rng(seed)
    joint = rng.gamma(concentration, size=(rows, columns))
    joint[(rng.random(joint.shape) < zeros) & (joint < joint.max(axis=1, keepdims=True))] = 0
    return joint / joint.sum()


def _objectives(points):
    return np.array([point.rate - point.beta * point.relevance for point in points])


def _against_embo(name, joint, count, speedup=None):
    ours, points = timed(lambda: compression.bottleneck_curve(joint, np.linspace(1, 50, count)))
    theirs, objectives = timed(lambda: embo_objectives(joint, 50, count), warm_up=False)
    excess = objectives - _objectives(points)
    assert excess.min() > -1e-9
    note = f"embo's objective is up to {excess.max():.0e} bits higher"
    return Row(f"{name}, {count} betas in 1..50", ours, "embo", theirs, speedup, note=note)


def _certificates(rows, columns, seeds, within=None):
    compression.bottleneck(random_joint(4, 2), 20.0, certify=True)
    times, gaps = [], []
    for seed in range(seeds):
        for beta in (3, 5, 10, 20, 50):
            solve = partial(compression.bottleneck, random_joint(rows, columns, seed), beta)
            seconds, point = timed(partial(solve, certify=True), warm_up=False, repeats=2)
            times.append(seconds)
            gaps.append(point.gap)
    proved = [gap for gap in gaps if gap is not None]
    assert max(proved) <= 1e-5
    assert within is None or len(proved) == len(gaps)
    note = f"{len(proved)} of {len(gaps)} proved; median {np.median(times) * 1e3:.0f} ms"
    name = f"Solve and certify to 1e-5, {rows} x {columns}, slowest beta"
    return Row(name, max(times), within=within, note=note)


def _colour():
    chips, published = pd.read_csv(COLOUR / "chips.csv"), pd.read_csv(COLOUR / "curve.csv")
    lab, betas = chips[["L", "a", "b"]], published["beta"].to_numpy()
    meanings = np.exp(-cdist(lab, lab, "sqeuclidean") / 128)
    joint = chips[["prior"]].to_numpy() * meanings / meanings.sum(axis=1, keepdims=True)
    ours, points = timed(lambda: compression.bottleneck_curve(joint, betas), warm_up=False)
    objectives = _objectives(points)
    excess = (published["complexity"] - betas * published["accuracy"]).to_numpy() - objectives
    assert excess.min() > -1e-9
    stopped, matched, behind = np.transpose(list(_anneal(joint, betas, objectives)))
    assert behind.min() > -MATCH
    name = f"Colour naming, {len(betas):,} betas"
    note = (
        f"its objective is up to {behind.max():.0e} bits higher; the published, {excess.max():.0e}"
    )
    yield Row(name, ours, "Blahut-Arimoto", stopped.mean() * len(betas), 20, note=note)
    note = f"cut off at {np.count_nonzero(matched - stopped > PATIENCE)} of {PLACES} places"
    yield Row(
        f"{name}, equal accuracy",
        ours,
        "Blahut-Arimoto",
        matched.mean() * len(betas),
        20,
        note=note,
    )


def _anneal(joint, betas, objectives):
    """Yield each place's seconds to stop, its seconds to match, and how far behind it stopped."""
    encoder = np.eye(len(joint))
    for n in ((np.arange(PLACES) + 0.5) * len(betas) / PLACES).astype(int):
        encoder, _ = bottleneck_iteration(joint, betas[n - 1], encoder, 3e-8)
        start = time.perf_counter()
        encoder, objective = bottleneck_iteration(joint, betas[n], encoder, 3e-8)
        stopped, behind = time.perf_counter() - start, objective - objectives[n]
        while (
            objective - objectives[n] > MATCH and time.perf_counter() - start <= stopped + PATIENCE
        ):
            encoder, objective = bottleneck_iteration(joint, betas[n], encoder, np.inf)
        yield stopped, time.perf_counter() - start, behind
