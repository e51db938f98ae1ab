"""Planning, policy evaluation and the bisimulation metric.

`solve` is compared with quantecon at a tolerance of 1e-8 and discount 0.99. The peer's time is the
best of modified policy iteration with 5, 20 (its default) and 80 inner steps. Its value and policy
iteration are tried on the smallest grid only, where they are already far slower. Neither time
includes building the model, and the run checks that the values agree.

The bisimulation metric is compared with fixed-point iteration that calls POT for each pair of
states and each action, both to a proved 1e-6. One POT update is timed, and multiplied by the number
of updates that this iteration needs. That update is applied to our answer, which checks it.
"""

from functools import partial

import gymnasium
import numpy as np

from benchmarks.baselines.mdp import (
    as_quantecon,
    pot_update,
    scipy_values,
    slippery_grid,
    with_end_state,
)
from benchmarks.harness import Row, timed
from fewbits import envs, mdp


def measure():
    as_quantecon(slippery_grid(4)).solve("mpi")  # Compiles the peer.
    yield _solve("10,000-state grid", slippery_grid(100), others=("vi", "pi"))
    yield _solve("100,489-state grid", slippery_grid(317), target=2)
    for states, actions, successors in ((100_000, 4, 5), (100_000, 4, 2), (20_000, 10, 10)):
        task = envs.random_mdp(states, actions, successors=successors, discount=0.99, rng=0)
        name = f"random, {states:,} states, {actions} actions, {successors} successors"
        yield _solve(name, task, target=2)
    yield _evaluation()
    yield _lake_metric()
    for rainy in (False, True):
        taxi = envs.from_gymnasium(gymnasium.make("Taxi-v4", is_rainy=rainy))
        seconds, _ = timed(partial(mdp.bisimulation, taxi), warm_up=False)
        yield Row(f"Bisimulation, {'rainy ' * rainy}Taxi, discount 0.99", seconds, within=10)


def _solve(name, task, target=None, others=()):
    ours, solution = timed(partial(mdp.solve, task))
    peer, times = as_quantecon(task), {}
    methods = [(f"mpi, k = {k}", {"method": "mpi", "k": k}) for k in (5, 20, 80)]
    for label, options in methods + [(method, {"method": method}) for method in others]:
        run = partial(peer.solve, epsilon=1e-8, max_iter=100 if label == "pi" else 10**5, **options)
        times[label], result = timed(run, warm_up=False)
        assert np.abs(result.v[: task.n_states] - solution.values).max() < 1e-8
    best = min(times, key=times.get)
    note = "values within 1e-8"
    return Row(f"Solve, {name}", ours, f"quantecon ({best})", times[best], target, note=note)


def _evaluation():
    rng, tasks = np.random.default_rng(0), envs.rooms(20, rooms=3, size=9, rng=0)
    jobs = [(task, rng.dirichlet(np.ones(4), (40, task.n_states))) for task in tasks]
    ours, found = timed(lambda: [mdp.evaluate_many(*job).values for job in jobs])
    theirs, expected = timed(lambda: [scipy_values(*job) for job in jobs], warm_up=False)
    error = max(np.abs(a - b).max() for a, b in zip(found, expected, strict=True))
    assert error < 1e-12
    name = "Evaluate 40 policies in each of 20 rooms"
    return Row(name, ours, "SciPy spsolve", theirs, note=f"values within {error:.0e}")


def _lake_metric(tol=1e-6):
    lake = envs.from_gymnasium("FrozenLake8x8-v1", discount=0.9)
    ours, distances = timed(partial(mdp.bisimulation, lake, tol, ended=True))
    pot_update(slippery_grid(2), np.zeros((5, 5)))  # Imports the peer.
    once, updated = timed(partial(pot_update, lake, distances), warm_up=False)
    assert np.abs(updated - distances).max() <= (1 - lake.discount) * tol
    updates = _plain_updates(lake, tol)
    name, note = "Bisimulation, FrozenLake8x8, discount 0.9", f"one of {updates} POT updates timed"
    return Row(name, ours, "POT loop", once * updates, speedup=200, note=note)


def _plain_updates(m, tol):
    """Count the updates that plain iteration from 0 needs to prove `tol`."""
    matrix, rewards = with_end_state(m)
    rows = np.arange(rewards.size).reshape(rewards.shape)
    first, second = (matrix[r.ravel()] for r in np.broadcast_arrays(rows[:, None], rows[None]))
    gaps = np.abs(rewards[:, None] - rewards[None])
    distances, change, updates = np.zeros(gaps.shape[:2]), np.inf, 0
    while m.discount * change > (1 - m.discount) * tol:
        moved = mdp.wasserstein_rows(first, second, distances).reshape(gaps.shape)
        updated = (gaps + m.discount * moved).max(axis=2)
        distances, change, updates = updated, np.abs(updated - distances).max(), updates + 1
    return updates
