"""``fewbits frontier``: return against bits for one task."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from fewbits.arrays import Floats
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.policies import CompressedPolicy, Frontier, compress_policy, policy_frontier
from fewbits.policies.planning import MAX_POINTS
from fewbits.policies.setting import Variant
from fewbits.progress import Progress, silent
from fewbits.report.findings import Findings
from fewbits.runs.config import Config
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep
from fewbits.runs.task_specs import Map, TaskSpec

EXAMPLE = Map(
    name="four rooms",
    discount=0.98,
    rows=(
        "#############",
        "#S....#.....#",
        "#.....#.....#",
        "#.........H.#",
        "#.....#.....#",
        "#########.###",
        "#.....#.....#",
        "#.G.........#",
        "#...H.#.....#",
        "#############",
    ),
)

Levels = Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(max_length=MAX_POINTS)]
Request = tuple[str, float] | None
"""An argument of `compress_policy` and its value, or None for the whole frontier."""


class FrontierConfig(Config):
    """The task, the arguments of `compress_policy`, and any levels wanted beside the frontier."""

    states: Variant = "visited"
    points: int = Field(default=32, ge=2, le=MAX_POINTS)
    betas: Levels = ()
    rates: Levels = ()
    returns: tuple[float, ...] = Field(default=(), max_length=MAX_POINTS)
    horizon: int | None = Field(default=None, ge=1)
    discount: float | None = Field(default=None, ge=0, le=1)
    weights: tuple[float, ...] | None = None
    prior: tuple[float, ...] | None = None
    state_prior: tuple[float, ...] | None = None
    seed: int = Field(default=0, ge=0)
    task: TaskSpec = EXAMPLE


def frontier(config: FrontierConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Solve the frontier and the levels asked for, and write the run folder."""
    return execute("frontier", config, _compute, out, execution)


def _compute(config: FrontierConfig, sweep: Sweep) -> Findings:
    task = _task(config)
    wanted = {"beta": config.betas, "rate": config.rates, "expected_return": config.returns}
    # A level that cannot be reached should be refused before the longest cell starts.
    requests: list[Request] = [
        *((name, v) for name, values in wanted.items() for v in values),
        None,
    ]
    here = sweep.execution.workers == 1 and sweep.execution.scheduler is None
    solve = partial(_solve, task, config, sweep.execution.progress if here else silent)
    *asked, curve = sweep.map("Planning", solve, requests)
    cells = [curve, *asked]
    results = pd.concat([cell.results for cell in cells], ignore_index=True)
    results.insert(0, "level", results.index)
    arrays = {name: np.concatenate([cell.arrays[name] for cell in cells]) for name in curve.arrays}
    facts = {
        **curve.facts,
        "task": task.name,
        "states": config.states,
        "discount": task.discount,
        "horizon": config.horizon,
    }
    if task.grid is not None:
        arrays |= task.grid.to_arrays("grid")
    return Findings({"results": results}, arrays, facts)


def _task(config: FrontierConfig) -> MDP:
    tasks = config.task.build(config.seed)
    if len(tasks) != 1:
        raise InputError(f"task gives {len(tasks)} tasks, but a frontier needs one; set count = 1")
    return tasks[0] if config.discount is None else tasks[0].replace(discount=config.discount)


def _solve(task: MDP, config: FrontierConfig, progress: Progress, request: Request) -> Findings:
    options = config.model_dump(include={"states", "horizon", "weights", "prior", "state_prior"})
    if request is None:
        found = policy_frontier(task, points=config.points, progress=progress, **options)
        facts = {"optimal_return": found.optimal_return}
    else:
        options[request[0]] = request[1]
        found, facts = Frontier((compress_policy(task, **options),), np.nan), {}
    name, value = request or ("", np.nan)
    table = found.to_frame().drop(columns="states").assign(asked=name, asked_value=value)
    return Findings({"results": table}, _arrays(found), facts)


def _arrays(points: Sequence[CompressedPolicy]) -> dict[str, Floats]:
    names = ("policy", "marginal", "weights", "bits", "information_to_go", "values")
    return {name: np.array([getattr(point, name) for point in points]) for name in names}
