"""``fewbits taskmap``: from a config to a run folder, with a benchmark in it."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from fewbits.arrays import as_count
from fewbits.envs.maps import MapGrid
from fewbits.mdp import MDP
from fewbits.report.findings import Findings
from fewbits.runs.config import to_toml
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.studies import StudyKeys
from fewbits.runs.sweep import Execution, Sweep
from fewbits.runs.task_specs import Contextual, File, Gymnasium, Map, MiniGrid, Spec
from fewbits.runs.tasks import Ladder, Tasks, spec_of
from fewbits.transfer.taskmap import Benchmark, TaskMap, map_tasks
from fewbits.transfer.taskmap.grades import check_grading, family_of

BENCHMARK = "benchmark.toml"
USUAL_COVER = 8


class TaskMapConfig(StudyKeys):
    """The keys of a task map. docs/taskmap.md explains each."""

    k: int | None = Field(None, ge=1)
    rate: float | None = Field(None, ge=0)
    grades: int = 4
    by: str = "expected_regret"

    def collect(self, *, need_both: bool = False) -> Tasks:
        """Sources and targets make one set here, so either may be left out."""
        return super().collect(need_both=need_both)


def taskmap(config: TaskMapConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Map the config's sources and targets as one task set, and write the run folder."""
    return execute("taskmap", config, _compute, out, execution)


def _compute(config: TaskMapConfig, sweep: Sweep) -> Findings:
    check_grading(config.grades, config.by)
    given = config.tasks()
    tasks = given.sources + given.targets
    as_count(len(tasks), "the number of tasks", low=2)
    k = as_count(
        config.k or int(np.clip(len(tasks) // 4, 1, USUAL_COVER)), "k", high=len(tasks) - 1
    )
    found = map_tasks(
        tasks,
        experts=given.experts and [*given.experts[0], *given.experts[1]],
        rate=config.rate,
        ground=config.ground,
        mapper=partial(sweep.map_arrays, "Measuring all pairs"),
    )
    cover = found.cover(k, config.seed)
    benchmark = found.benchmark(cover.sources, config.grades, config.by, config.seed)
    text = _benchmark_config(config, tasks, benchmark)
    tables = {
        "results": found.to_frame(),
        "tasks": found.tasks,
        "cover": _cover_table(found, cover.sources),
        "benchmark": benchmark.table,
        "grades": benchmark.grades,
    }
    facts = {
        "cover": asdict(cover),
        "rate": config.rate,
        "by": config.by,
        "ordered": benchmark.ordered,
        "correlation": asdict(benchmark.correlation),
        "files": {} if text is None else {BENCHMARK: text},
    }
    return Findings(tables, {"score": found.scores, "order": found.order}, facts)


def _cover_table(found: TaskMap, sources: Sequence[int]) -> pd.DataFrame:
    """Each chosen source, with how many tasks it serves best and its mean score on them."""
    scores = pd.DataFrame(found.scores[list(sources)], index=list(sources)).dropna(axis=1)
    served = scores.max().groupby(scores.idxmax()).agg(["size", "mean"]).reindex(list(sources))
    chosen = found.tasks.loc[list(sources), ["task", "name", "family"]]
    return chosen.assign(serves=served["size"].fillna(0).astype(int), score=served["mean"])


def _benchmark_config(config: TaskMapConfig, tasks: list[MDP], benchmark: Benchmark) -> str | None:
    """The benchmark as a config, or None if some task cannot be written down on its own."""
    origins = _origins(config)
    sources = [_spec(tasks[at], origins[at], "source") for at in benchmark.sources]
    targets = [
        _spec(tasks[at], origins[at], family_of(grade))
        for at, grade in zip(benchmark.table["task"], benchmark.table["grade"], strict=True)
    ]
    if any(spec is None for spec in sources + targets):
        return None
    shared = config.model_dump(include={"seed", "soft_expert", "ground", "rule"})
    heading = f"# Targets in grades of rising {benchmark.by}. Run: fewbits transfer {BENCHMARK}\n\n"
    return heading + to_toml(
        StudyKeys.model_validate(shared | {"sources": sources, "targets": targets})
    )


def _origins(config: TaskMapConfig) -> list[Spec | Ladder]:
    """The table of the config that each task came from, in the order of `collect`."""
    ladder = config.ladder or Ladder()
    origins: list[Spec | Ladder] = []
    for side in ("sources", "targets"):
        if config.ladder or not (config.sources or config.targets):
            origins += [ladder] * getattr(ladder, side)
        for spec in getattr(config, side):
            origins += [spec] * getattr(spec, "count", 1)
    return origins


def _spec(task: MDP, origin: Spec | Ladder, family: str) -> Spec | None:
    """A table that builds this one task again, in a new family."""
    labels = {"name": task.name or None, "family": family}
    if isinstance(origin, File | Gymnasium | Map) or (
        isinstance(origin, Contextual)
        and not any(context.generated for context in origin.contexts)
        and origin.count == 1
    ):
        return origin.model_copy(update=labels)
    if isinstance(origin, MiniGrid):
        seed = None if origin.name else re.search(r"seed (\d+)$", task.name)
        keys = origin.model_dump(exclude={"kind", "count"}) | labels
        return None if seed is None else Gymnasium.model_validate(keys | {"seed": int(seed[1])})
    if isinstance(origin, Contextual) or not isinstance(task.grid, MapGrid):
        return None
    if emissions := origin.model_dump(include={"distractors", "blank"}, exclude_none=True):
        return Map.with_rules(task.grid.rules, rows=task.grid.cells, **emissions, **labels)
    return spec_of(task.replace(family=family))
