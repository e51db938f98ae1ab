"""Behaviour, on the public data of Steyvers et al. (2019) and Lai and Gershman (2024).

Times start from the file. The actor-critic's baseline is a NumPy loop over trials with SciPy's
L-BFGS-B, from five starts as ours is. It is timed on 6 subjects spread through the file and scaled
to 200; the note compares the likelihoods that the two reach on those 6.
"""

import time

import numpy as np
import pandas as pd

from benchmarks.baselines import actor_critic
from benchmarks.harness import SHARED_DATA, Row, timed, timed_command
from fewbits import behavior

STEYVERS = SHARED_DATA / "trials" / "steyvers2019.csv.xz"
LAI = SHARED_DATA / "trials" / "lai2024.csv"
SAMPLED_SUBJECTS = range(17, 201, 33)


def measure():
    behavior.analyze(behavior.example_trials(2))
    behavior.fit(behavior.example_trials(2), "actor_critic")
    yield Row("`fewbits behavior`, the example", timed_command("behavior")[0])
    if SHARED_DATA.is_dir():
        yield from _steyvers()
        yield _lai()


def _steyvers():
    seconds, analysis = timed(lambda: behavior.analyze(STEYVERS, resamples=0), warm_up=False)
    stored = pd.read_csv(STEYVERS.with_name("steyvers2019_points.csv"))["complexity_nats"]
    error = np.abs(analysis.table["complexity"] * np.log(2) - stored).max()
    assert error < 1e-9
    note = f"within {error:.0e} nats of the stored values"
    yield Row("Point estimates, 2.7M trials from .xz", seconds, within=10, note=note)
    for problem, options, target in [
        ("The same by `fewbits behavior`, with its report", ["--resamples", 0], 10),
        ("The same with intervals and both nulls", [], None),
    ]:
        seconds, megabytes = timed_command("behavior", STEYVERS, *options)
        yield Row(problem, seconds, within=target, note=f"{megabytes:.0f} MB")


def _lai():
    ours, fits = timed(lambda: behavior.fit(LAI, "actor_critic"), warm_up=False)
    reached = fits.table.set_index("subject")["log_likelihood"]
    trials = pd.read_csv(LAI).query("action > 0")
    trials[["state", "action"]] -= 1
    rng, start, gains = np.random.default_rng(0), time.perf_counter(), []
    for subject in SAMPLED_SUBJECTS:
        blocks = actor_critic.blocks_of(trials[trials["subject"] == subject], ["task", "condition"])
        gains.append(reached[subject] - actor_critic.fit(blocks, 5, rng))
    theirs = (time.perf_counter() - start) * len(reached) / len(gains)
    assert min(gains) > -0.1
    note = f"our log likelihood is {min(gains):+.2f} to {max(gains):+.2f} nats from its"
    problem = "Actor-critic fitted to 200 subjects of 600 trials"
    return Row(problem, ours, "NumPy + SciPy", theirs, speedup=50, note=note)
