"""Estimates from a million logged steps: ten source rooms and ten targets, 200 bootstrap draws.

The experts act at random on a fifth of their steps, and episodes are cut at 100 steps. No library
computes these metrics from logs, so the baseline is the plain way: resample the episodes, group the
rows with pandas, and compute `action_js` and `unseen_mass` alone. It is timed on two draws and
scaled to 200. Our side of that row computes all five metrics that need no encoder, with their
brackets, and its uncorrected values are checked against the baseline's.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import jensenshannon

from benchmarks.harness import Row, timed, timed_command
from fewbits import envs, solve
from fewbits.transfer import collect_episodes, estimate

STEPS, DRAWS, DISCOUNT = 1_000_000, 200, 0.95


def logged_steps(steps=STEPS):
    rng, tasks, logs = np.random.default_rng(0), envs.rooms(20, rng=0), []
    for number, task in enumerate(tasks):
        name = f"{'source' if number < 10 else 'target'} {number}"
        policy = 0.8 * solve(task).policy + 0.2 / task.n_actions
        length = len(collect_episodes(task, policy, 500, max_steps=100, rng=rng)) / 500
        episodes = round(1.02 * steps / len(tasks) / length)
        logs.append(collect_episodes(task, policy, episodes, task=name, max_steps=100, rng=rng))
    log = pd.concat(logs, ignore_index=True)
    return log.assign(observation=pd.factorize(log["observation"])[0])


def plain_metrics(log, weights=1.0):
    """Each target's action_js and unseen_mass."""
    steps = log.assign(mass=weights * DISCOUNT ** log["step"])
    counts = steps.groupby(["task", "observation", "action"])["mass"].sum()
    joints = (counts / counts.groupby("task").transform("sum")).unstack(fill_value=0.0)
    joints = joints[joints.sum(axis=1) > 0]
    sources = joints.index.get_level_values("task").str.startswith("source")
    source, found = joints[sources].groupby("observation").sum() / 10, {}
    for name, target in joints[~sources].groupby("task"):
        known = source.reindex(target.index.get_level_values("observation"))
        ours, theirs = known.sum(axis=1).to_numpy(), target.sum(axis=1).to_numpy()
        divergence = jensenshannon(known.fillna(source.sum()), target, base=2, axis=1) ** 2
        found[name] = ((ours + theirs) / 2 @ divergence, theirs[ours == 0].sum())
    return pd.DataFrame(found, index=["action_js", "unseen_mass"]).T


def plain_draws(log, count):
    rng, episode = np.random.default_rng(0), log.groupby(["task", "episode"]).ngroup().to_numpy()
    size = episode.max() + 1
    for _ in range(count):
        plain_metrics(log, np.bincount(rng.integers(size, size=size), minlength=size)[episode])


def measure():
    log = logged_steps()
    options = {"sources": "source*", "discount": DISCOUNT}
    estimate(logged_steps(20_000), resamples=20, **options)
    size = f"{len(log):,} steps"

    ours, found = timed(lambda: estimate(log, levels=0, **options), warm_up=False)
    theirs = timed(lambda: plain_draws(log, 2), warm_up=False)[0] * DRAWS / 2
    plain = plain_metrics(log)
    wide = found.wide("uncorrected").set_index("target")
    error = (wide[plain.columns] - plain).abs().max(axis=None)
    assert error < 1e-3, error
    note = f"values agree within {error:.0e}"
    yield Row(f"Metrics before training, {size}", ours, "pandas", theirs, within=10, note=note)

    ours = timed(lambda: estimate(log, **options), warm_up=False)[0]
    yield Row(f"Every metric at 5 levels, {size}", ours, within=10)

    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(path := Path(folder) / "episodes.csv", index=False)
        seconds, peak = timed_command("estimate", path, "--source=source*", "--discount", DISCOUNT)
    yield Row(f"`fewbits estimate`, a CSV of {size}", seconds, note=f"{peak:,.0f} MB at most")
