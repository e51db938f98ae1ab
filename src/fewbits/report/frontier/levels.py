"""Read one level of a frontier run, with the steps of a horizon pooled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Ints, as_count, conditional
from fewbits.mdp import Grid
from fewbits.report.findings import Findings


@dataclass(frozen=True, eq=False)
class Level:
    """A policy (S, A), each state's weight (S,), and each state's part of the rate (S,)."""

    policy: Floats
    weights: Floats
    spent: Floats

    @classmethod
    def of(cls, run: Findings, level: int) -> "Level":
        """Return the level with this number in the results."""
        as_count(level, "level", low=0, high=len(run.results) - 1)
        policy, weights, bits = (run.arrays[name][level] for name in ("policy", "weights", "bits"))
        if weights.ndim == 1:
            return cls(policy, weights, weights * bits)
        pooled = conditional(np.einsum("hs,hsa->sa", weights, policy), policy[0])
        return cls(pooled, weights.sum(axis=0), (weights * bits).sum(axis=0))


def curve_of(run: Findings) -> pd.DataFrame:
    """The rows of the frontier itself, without the extra levels asked for."""
    return run.results[run.results["asked"] == ""]


def grid_of(run: Findings) -> Grid | None:
    """The task's map, if it has one."""
    return Grid.from_arrays(run.arrays, "grid") if "grid_cells" in run.arrays else None


def action_names(run: Findings) -> list[str]:
    """A name for each action."""
    names = [str(name) for name in run.arrays.get("grid_action_names", ())]
    return names or [f"action {action}" for action in range(run.arrays["marginal"].shape[1])]


def by_place(run: Findings, amounts: Floats) -> Floats:
    """Total an amount (S,) over the states of each cell, and give every state its cell's total."""
    cells = place_numbers(run)
    return np.bincount(cells, amounts)[cells].astype(np.float64)


def place_numbers(run: Findings) -> Ints:
    """Number each state's cell; without a map, each state is its own place."""
    if (grid := grid_of(run)) is None:
        return np.arange(run.arrays["weights"].shape[-1])
    return np.asarray(grid.positions @ (grid.shape[1], 1))
