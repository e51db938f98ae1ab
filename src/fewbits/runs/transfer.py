"""``fewbits transfer``: from a config to a run folder."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from fewbits.mdp import MDP, evaluate_many
from fewbits.report.findings import Findings
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.studies import StudyKeys
from fewbits.runs.sweep import Execution, Sweep
from fewbits.runs.tasks import Tasks
from fewbits.transfer import Study, calibrated_envelope, envelope, rank_metrics, study
from fewbits.transfer.objectives import Objective
from fewbits.transfer.recommendation import scored_rows

TARGETS_DRAWN = 3


class TransferConfig(StudyKeys):
    """The keys of a transfer study. docs/transfer.md explains each."""

    levels: int = 16
    betas: tuple[float, ...] | None = None
    rates: tuple[float, ...] | None = None
    keep: Objective = "action"
    weight: float = Field(0.5, ge=0, le=1)
    certify: bool = True
    precision: float = Field(0.8, gt=0, lt=1)


def transfer(config: TransferConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Run a transfer study, and write its run folder."""
    return execute("transfer", config, _compute, out, execution)


def _compute(config: TransferConfig, sweep: Sweep) -> Findings:
    tasks = config.tasks()
    result = _study(config, tasks, config.keep, sweep)
    level = result.recommend().level
    tables = {
        "results": result.table,
        "levels": result.curve,
        "ranking": rank_metrics(result.table, level),
        "envelope": envelope(result.table),
        "calibrated_envelope": calibrated_envelope(result.table, config.precision),
    }
    if config.keep != "action":
        tables["plain"] = _study(config, tasks, "action", sweep).table
    arrays: dict[str, Any] = {"observations": np.array([repr(o) for o in result.observations])}
    for index, frozen in enumerate(result.levels):
        arrays |= {f"encoder_{index}": frozen.encoder, f"decoder_{index}": frozen.decoder}
    drawn = _tasks_to_draw(tasks, scored_rows(result.table, level=level))
    for index, task in enumerate(drawn.values()):
        arrays |= _map_arrays(result, task, f"map_{index}")
    facts = config.model_dump(include={"keep", "weight", "rule", "precision"}) | {
        "sources": len(tasks.sources),
        "unscored_sources": result.unscored_sources,
        "maps": list(drawn),
    }
    return Findings(tables, arrays, facts)


def _study(config: TransferConfig, tasks: Tasks, keep: Objective, sweep: Sweep) -> Study:
    shared = {"betas", "rates", "levels", "weight", "ground", "rule", "certify"}
    stage = "Deploying on the targets" + ("" if keep == "action" else f" ({keep} bottleneck)")
    return study(
        tasks.sources,
        tasks.targets,
        experts=tasks.experts,
        keep=keep,
        rng=config.seed,
        mapper=partial(sweep.map_tables, stage),
        **config.model_dump(include=shared),
    )


def _tasks_to_draw(tasks: Tasks, rows: pd.DataFrame) -> dict[str, MDP]:
    """By title: the first source, and the median target of each of a few families."""
    chosen = {"source": tasks.sources[0]}
    families = rows["family"].unique()
    for position in np.unique(np.linspace(0, len(families) - 1, TARGETS_DRAWN).round()):
        family = families[int(position)]
        ranked = rows[rows["family"] == family].sort_values("target_score", kind="stable")
        target = int(ranked["target"].iloc[len(ranked) // 2])
        chosen[f"target {target}: {family}"] = tasks.targets[target]
    return {title: task for title, task in chosen.items() if task.grid is not None}


def _map_arrays(result: Study, task: MDP, prefix: str) -> dict[str, Any]:
    assert task.grid is not None
    levels = range(len(result.levels))
    policies = np.array([result.policy(task, level) for level in levels])
    arrays = task.grid.to_arrays(prefix) | {f"{prefix}_policy": policies}
    # States that share a cell count as the deployed policy visits them.
    arrays[f"{prefix}_visits"] = evaluate_many(task, policies, visits=len(levels)).visits
    return arrays | {f"{prefix}_codes_{level}": result.codes(task, level) for level in levels}
