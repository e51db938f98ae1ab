"""The frontier of return against bits, on slippery grids of 10,000 states at discount 0.99.

The baseline anneals through the same 32 betas with warm starts. It alternates soft policy iteration
with the visited marginal, at one SuperLU factorisation a round, in the ordering that suits a grid.
It stops when no chance moves by 1e-8 (we go on to 1e-10), or after 200 rounds. The run checks that
it never finds a better objective than ours.

Its cost lies in finding the marginal. On a square grid, symmetry gives that away, so both shapes
are shown. A third row lets the loop stop as soon as its objective is within 1e-6 of our answer,
which it could not know by itself.
"""

from functools import partial

import numpy as np

from benchmarks.baselines.mdp import slippery_grid
from benchmarks.baselines.policies import plain_frontier
from benchmarks.harness import Row, timed, timed_command
from fewbits.policies import policy_frontier

BETAS = np.geomspace(1000, 0.01, 32)
VARIANTS = ("visited", "fixed", "to_go")


def measure():
    for states in VARIANTS:
        policy_frontier(slippery_grid(30), [1.0], states)  # Compiles the kernels.
    grid = slippery_grid(80, 125)
    yield _against_loop("80 x 125 grid", grid, target=10)
    yield _against_loop("100 x 100 grid", slippery_grid(100), target=10)
    yield _against_loop("80 x 125 grid, the loop told our answer", grid, told=True)
    for states in VARIANTS:
        seconds, _ = timed(partial(policy_frontier, grid, states=states), warm_up=False)
        yield Row(f"`{states}`, 32 points spread along the frontier, 80 x 125 grid", seconds)
    seconds, megabytes = timed_command("frontier", "Taxi-v4")
    yield Row("`fewbits frontier Taxi-v4`, with its report", seconds, note=f"{megabytes:,.0f} MB")


def _against_loop(name, grid, target=None, told=False):
    ours, found = timed(partial(policy_frontier, grid, BETAS), warm_up=False)
    best = np.array([p.expected_return - p.length * p.rate * np.log(2) / p.beta for p in found])
    loop = partial(plain_frontier, grid, BETAS, 1e-8, 200, best - 1e-6 if told else None)
    theirs, (reached, rounds) = timed(loop, warm_up=False)
    assert (reached <= best + 1e-8).all()
    note = f"{rounds.sum():,.0f} rounds; objectives within {np.abs(best - reached).max():.0e}"
    return Row(f"`visited`, 32 betas, {name}", ours, "SciPy loop", theirs, target, note=note)
