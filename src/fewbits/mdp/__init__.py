"""Tabular tasks: the model, planning, policy evaluation, aggregation and metrics."""

from fewbits.mdp.aggregation import aggregate
from fewbits.mdp.chains import transitions_under
from fewbits.mdp.evaluation import (
    Evaluation,
    Evaluations,
    evaluate,
    evaluate_many,
    evaluate_unchecked,
    restrict,
    restrict_to,
    uniform_policy,
)
from fewbits.mdp.grid import Grid
from fewbits.mdp.horizon import solve_finite, unroll
from fewbits.mdp.metrics import bisimulation, bisimulation_between
from fewbits.mdp.model import MDP
from fewbits.mdp.observations import Emission
from fewbits.mdp.planning import Solution, solve, worst_return
from fewbits.mdp.soft import soft_solve
from fewbits.mdp.transport import wasserstein_rows

__all__ = [
    "MDP",
    "Emission",
    "Evaluation",
    "Evaluations",
    "Grid",
    "Solution",
    "aggregate",
    "bisimulation",
    "bisimulation_between",
    "evaluate",
    "evaluate_many",
    "evaluate_unchecked",
    "restrict",
    "restrict_to",
    "soft_solve",
    "solve",
    "solve_finite",
    "transitions_under",
    "uniform_policy",
    "unroll",
    "wasserstein_rows",
    "worst_return",
]
