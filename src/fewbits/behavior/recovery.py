"""Can this design tell the parameters, and the models, apart? Simulate, fit, and see."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Unpack

import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count
from fewbits.behavior.cells import Mapper, run_cells
from fewbits.behavior.fitting import MAX_STARTS, Job, choose_models, fit_subject
from fewbits.behavior.models import Model
from fewbits.behavior.reading import Names, Reading, read_trials
from fewbits.behavior.subjects import split_subjects
from fewbits.behavior.trials import Trials
from fewbits.progress import Progress, silent
from fewbits.tables import Source

RECOVERED = 0.7
"""The least rank correlation of true and fitted values at which a parameter is recovered."""
MAX_AGENTS = 10_000
LEAST_COMPARED = 20


@dataclass(frozen=True, repr=False)
class Recovery:
    """What fitting finds when the truth is known.

    Attributes:
        table: One row for each simulated agent and parameter: `true`, `fitted`, `low` and `high`
            under the agent's own model, and the model that BIC `selected` if all were fitted.
        parameters: For each model and parameter: the rank `correlation` of true and fitted values,
            their `median_error`, the `coverage` of 95% intervals, and whether it is `recovered`.
        confusion: The `share` of each model's agents for which each model was `selected`.
    """

    table: pd.DataFrame
    parameters: pd.DataFrame
    confusion: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """The table of parameters."""
        return self.parameters.copy()

    def __repr__(self) -> str:
        return (
            f"Recovery({self.parameters['recovered'].sum()} of {len(self.parameters)} parameters)"
        )


@dataclass(frozen=True)
class Agent:
    """One simulated subject: its true model, how it is fitted, and whether with every model."""

    number: int
    model: Model
    job: Job
    compared: bool


def recover(
    trials: Source | Trials,
    models: Names = "all",
    by: Names = None,
    *,
    agents: int = 200,
    response_times: bool = False,
    starts: int = 5,
    rng: Seed = 0,
    progress: Progress = silent,
    mapper: Mapper | None = None,
    **reading: Unpack[Reading],
) -> Recovery:
    """Run parameter and model recovery on the design of `trials`.

    For each model, `agents` simulated subjects play the real subjects' blocks, with parameters
    drawn independently from their usual ranges. Each is fitted with its own model, as in `fit`.
    A fifth of them, and at least 20, are fitted with every model, to see which one BIC selects.
    """
    trials = read_trials(trials, by, **reading)
    chosen, subjects = choose_models(models, trials, response_times), split_subjects(trials)
    agents = as_count(agents, "agents", low=5, high=MAX_AGENTS)
    starts = as_count(starts, "starts", high=MAX_STARTS)
    streams = iter(np.random.default_rng(rng).spawn(agents * len(chosen)))
    cells = []
    for model, agent in product(chosen, range(agents)):
        compared = agent < max(agents // 5, LEAST_COMPARED)
        fitted = [each for each in chosen if compared or each.name in (model.name, model.parent)]
        job = Job(subjects[agent % len(subjects)], fitted, starts, 0.95, next(streams))
        cells.append(Agent(agent + 1, model, job, compared))
    table = run_cells("Recovering", _recover_agent, cells, progress, mapper)
    return Recovery(table, _judge(table), _confusion(table, [model.name for model in chosen]))


def _recover_agent(agent: Agent) -> pd.DataFrame:
    model, job = agent.model, agent.job
    truth = job.rng.uniform(*np.array([parameter.usual for parameter in model.parameters]).T)
    played = job.subject.played(model, truth, job.rng)
    fits = fit_subject(replace(job, subject=played)).set_index("model")
    own = fits.loc[model.name]
    found = {
        column: [own[name + suffix] for name in model.names]
        for column, suffix in [("fitted", ""), ("low", "_low"), ("high", "_high")]
    }
    known = {"model": model.name, "agent": agent.number, "parameter": model.names, "true": truth}
    selected = fits["bic"].idxmin() if agent.compared else ""
    return pd.DataFrame({**known, **found, "selected": selected})


def _judge(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, name), part in table.groupby(["model", "parameter"], sort=False):
        true, fitted = part["true"], part["fitted"]
        correlation = true.rank().corr(fitted.rank()) if fitted.nunique() > 1 else 0.0
        coverage = true.between(part["low"], part["high"]).mean()
        error = (fitted - true).median()
        rows.append([model, name, correlation, error, coverage, correlation >= RECOVERED])
    columns = ["model", "parameter", "correlation", "median_error", "coverage", "recovered"]
    return pd.DataFrame(rows, columns=columns)


def _confusion(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    agents = table[table["selected"] != ""].drop_duplicates(["model", "agent"])
    shares = agents.groupby("model")["selected"].value_counts(normalize=True)
    pairs = pd.MultiIndex.from_product([names, names], names=["model", "selected"])
    return shares.reindex(pairs, fill_value=0.0).reset_index(name="share")
