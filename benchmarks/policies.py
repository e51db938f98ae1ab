"""The frontier of return against bits, on a slippery 100 x 100 grid at discount 0.99.

The baseline anneals through the same 32 betas with warm starts. It alternates soft policy iteration
with the visited marginal, at one SuperLU factorisation a round, in the ordering that suits a grid.
It may stop as soon as its objective is within 1e-6 of ours, and is cut off after 100 rounds a beta,
so the ratio is a lower bound. The run checks that it never finds a better objective than ours.
"""

from functools import partial

import numpy as np

from benchmarks.baselines.mdp import slippery_grid
from benchmarks.baselines.policies import plain_frontier
from benchmarks.harness import Row, timed, timed_command
from fewbits.policies import policy_frontier

BETAS = np.geomspace(1000, 0.01, 32)


def measure():
    for states in ("visited", "fixed", "to_go"):
        policy_frontier(slippery_grid(30), [1.0], states)  # Compiles the kernels.
    grid = slippery_grid(100)
    ours, found = timed(partial(policy_frontier, grid, BETAS), warm_up=False)
    goals = np.array([p.expected_return - p.length * p.rate * np.log(2) / p.beta for p in found])
    theirs, reached = timed(partial(plain_frontier, grid, BETAS, goals - 1e-6, 100), warm_up=False)
    assert (reached <= goals + 1e-8).all()
    note = f"the loop fell short at {(reached < goals - 1e-6).sum()} of 32 betas"
    yield Row("Visited, 32 betas, 10,000 states", ours, "SciPy loop", theirs, speedup=10, note=note)
    for states in ("visited", "fixed", "to_go"):
        seconds, _ = timed(partial(policy_frontier, grid, states=states), warm_up=False)
        yield Row(f"{states.capitalize()}, 32 evenly spaced points, 10,000 states", seconds)
    seconds, megabytes = timed_command("frontier", "Taxi-v4")
    yield Row("`fewbits frontier Taxi-v4`, with its report", seconds, note=f"{megabytes:,.0f} MB")
