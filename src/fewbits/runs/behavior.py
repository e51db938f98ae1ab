"""``fewbits behavior``: participants against the frontier, with optional fits and recovery."""

from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from fewbits import behavior as study
from fewbits.behavior.cells import Mapper
from fewbits.behavior.fitting import choose_models
from fewbits.behavior.measures import Estimator
from fewbits.behavior.recovery import MAX_AGENTS
from fewbits.behavior.subjects import split_subjects
from fewbits.errors import InputError
from fewbits.report.findings import Findings
from fewbits.runs.config import Config
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep


class BehaviorConfig(Config):
    """The options of `read_trials`, `analyze`, `fit` and `recover`. No trials means the example."""

    trials: Path | None = None
    sheet: str | None = None
    by: list[str] | None = None
    compare: list[str] | None = None
    subject: str | None = None
    state: str | None = None
    action: str | None = None
    reward: str | None = None
    correct_action: str | None = None
    rt: str | None = None
    reward_table: Path | None = None
    misses: Literal["drop", "keep"] = "drop"
    missed: list[str | int] | None = None
    min_trials: int | None = None
    estimator: Estimator = "hutter"
    resamples: int | None = None
    confidence: float = 0.95
    window: int | None = None
    step: int | None = None
    fit: list[str] = []  # noqa: RUF012  (pydantic copies defaults)
    fit_rt: bool = False
    starts: int = 5
    recover: bool = False
    agents: int = Field(default=200, ge=5, le=MAX_AGENTS)
    seed: int = Field(default=0, ge=0)


def behavior(config: BehaviorConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Analyse a trial table, and write its run folder."""
    return execute("behavior", config, _compute, out, execution)


def _compute(config: BehaviorConfig, sweep: Sweep) -> Findings:
    compare = config.compare or ([] if config.trials or config.by else ["set_size"])
    trials, mapper = _read(config, compare), sweep.map_tables
    _check_models(config, trials)
    analysis = study.analyze(
        trials,
        compare=compare,
        estimator=config.estimator,
        resamples=config.resamples,
        confidence=config.confidence,
        window=config.window,
        step=config.step,
        rng=config.seed,
        mapper=mapper,
    )
    tables = {
        "results": analysis.table,
        "points": analysis.points,
        "summary": analysis.summary,
        "frontiers": analysis.frontiers,
        "comparisons": analysis.comparisons,
        "response_times": analysis.response_times,
        "windows": analysis.windows,
    }
    facts = {
        "source": config.trials.name if config.trials else None,
        "by": analysis.by,
        "unit": "subject" if trials.subject else "group",
        "estimator": config.estimator,
        "resamples": analysis.resamples,
        "confidence": config.confidence,
        "notes": analysis.notes,
    }
    tables |= _model_tables(config, trials, mapper)
    return Findings({name: table for name, table in tables.items() if len(table)}, facts=facts)


def _read(config: BehaviorConfig, compare: list[str]) -> study.Trials:
    options = config.model_dump(include=set(study.Reading.__annotations__))
    source = config.trials or study.example_trials(rng=config.seed)
    return study.read_trials(source, config.by, also_by=compare, **options)


def _check_models(config: BehaviorConfig, trials: study.Trials) -> None:
    """Fail on a misspelt model before any long work."""
    if config.fit or config.recover:
        choose_models(config.fit, trials, config.fit_rt)
        split_subjects(trials)
    elif config.fit_rt:
        raise InputError("--fit-rt adds response times to the models; give --fit or --recover too")


def _model_tables(
    config: BehaviorConfig, trials: study.Trials, mapper: Mapper
) -> dict[str, pd.DataFrame]:
    shared: dict[str, Any] = {"response_times": config.fit_rt, "starts": config.starts}
    shared |= {"rng": config.seed, "mapper": mapper}
    tables = {}
    if config.fit:
        fits = study.fit(trials, config.fit, confidence=config.confidence, **shared)
        tables["fits"], tables["parameters"] = fits.table, fits.parameters
        tables["selection"] = fits.selection.to_frame()
    if config.recover:
        recovery = study.recover(trials, config.fit, agents=config.agents, **shared)
        tables["recovery_agents"], tables["recovery"] = recovery.table, recovery.parameters
        tables["confusion"] = recovery.confusion
    return tables
