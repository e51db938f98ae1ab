"""Which model explains each subject's choices, and with what parameters?"""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count, as_number
from fewbits.behavior import dynamics
from fewbits.behavior.cells import Mapper, run_cells
from fewbits.behavior.likelihood import Maximum, intervals, maximise_all
from fewbits.behavior.models import MODELS, Model, get_model
from fewbits.behavior.reading import Names, Reading, as_names, read_trials
from fewbits.behavior.selection import Selection, select_models
from fewbits.behavior.statistics import mean_test
from fewbits.behavior.subjects import Subject, split_subjects, typical_time
from fewbits.behavior.trials import Trials
from fewbits.errors import InputError
from fewbits.progress import Progress, silent
from fewbits.tables import Source

MAX_STARTS = 1000


@dataclass(frozen=True, repr=False)
class Fits:
    """Maximum-likelihood fits of each model to each subject.

    Attributes:
        table: One row for each subject and model: `log_likelihood` in nats, `bic`, the number of
            `agreeing_starts`, and each parameter with its `_low` and `_high`.
        parameters: Each parameter's mean over subjects with its interval, and its median.
        selection: The random-effects comparison of the models.
    """

    table: pd.DataFrame
    parameters: pd.DataFrame
    selection: Selection

    def to_frame(self) -> pd.DataFrame:
        """The table of fits."""
        return self.table.copy()

    def __repr__(self) -> str:
        return f"Fits({len(self.selection.bic):,} subjects; {self.selection})"


@dataclass(frozen=True)
class Job:
    """One subject to fit."""

    subject: Subject
    models: list[Model]
    starts: int
    confidence: float
    rng: np.random.Generator


def fit(
    trials: Source | Trials,
    models: Names = "all",
    by: Names = None,
    *,
    response_times: bool = False,
    starts: int = 5,
    confidence: float = 0.95,
    rng: Seed = 0,
    progress: Progress = silent,
    mapper: Mapper | None = None,
    **reading: Unpack[Reading],
) -> Fits:
    """Fit models to each subject by maximum likelihood, and compare them.

    A subject's groups are their blocks: parameters are shared, and learning starts afresh in each.

    Args:
        trials: A path, a DataFrame or `Trials`. See `read_trials` for `by` and the other options.
        models: Names from `MODELS`, or "all".
        response_times: Explain the response times as well as the choices.
        starts: Climbs for each subject and model, from the best of many random points.
    """
    trials = read_trials(trials, by, **reading)
    chosen, subjects = choose_models(models, trials, response_times), split_subjects(trials)
    starts = as_count(starts, "starts", high=MAX_STARTS)
    confidence = as_number(confidence, "confidence", low=0.5, high=0.9999)
    streams = np.random.default_rng(rng).spawn(len(subjects))
    jobs = [
        Job(subject, chosen, starts, confidence, stream)
        for subject, stream in zip(subjects, streams, strict=True)
    ]
    table = run_cells("Fitting subjects", fit_subject, jobs, progress, mapper)
    table.insert(0, "subject", pd.Index([each.label for each in subjects]).repeat(len(chosen)))
    bic = table["bic"].to_numpy().reshape(len(subjects), len(chosen))
    selection = select_models(pd.DataFrame(bic, columns=[model.name for model in chosen]))
    return Fits(table, _across_subjects(table, chosen, confidence), selection)


def choose_models(names: Names, trials: Trials, response_times: bool) -> list[Model]:
    """The named models, each after its parent. "all" leaves out any that sees the future."""
    unit = typical_time(trials) if response_times else None
    asked = {name: get_model(name, unit) for name in as_names(names) if name != "all"}
    unfair = [name for name in MODELS if trials.hindsight and MODELS[name].rule == dynamics.STATIC]
    if refused := [name for name in asked if name in unfair]:
        raise InputError(
            f"{refused[0]} needs the task's rewards in advance, but here they are estimated from "
            "each subject's own later trials; give a reward table, or fit 'delta' to learn them"
        )
    everything = not asked or "all" in as_names(names)
    kept = (name for name in MODELS if name in asked or (everything and name not in unfair))
    return [get_model(name, unit) for name in kept]


def fit_subject(job: Job) -> pd.DataFrame:
    """One row for each model."""
    found = maximise_all(job.models, job.subject.blocks, job.starts, job.rng)
    return pd.DataFrame([_row(job, model, found[model.name]) for model in job.models])


def _row(job: Job, model: Model, best: Maximum) -> dict[str, object]:
    count = len(job.subject.rows)
    row = {
        "model": model.name,
        "trials": count,
        "log_likelihood": best.log_likelihood,
        "bic": len(model.parameters) * np.log(count) - 2 * best.log_likelihood,
        "agreeing_starts": best.agreeing,
    }
    limits = intervals(model, job.subject.blocks, best.units, job.confidence)
    for name, value, low, high in zip(model.names, model.values(best.units), *limits, strict=True):
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row


def _across_subjects(table: pd.DataFrame, models: list[Model], confidence: float) -> pd.DataFrame:
    rows = []
    for model in models:
        for name in model.names:
            values = table.loc[table["model"] == model.name, name].to_numpy()
            test = mean_test(values, confidence)
            numbers = test["estimate"], test["low"], test["high"], np.median(values)
            rows.append([model.name, name, *numbers])
    return pd.DataFrame(rows, columns=["model", "parameter", "mean", "low", "high", "median"])
