"""``fewbits screen``: from a config to a run folder."""

from functools import partial
from pathlib import Path

from pydantic import Field

from fewbits import transfer
from fewbits.report.findings import Findings
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.studies import StudyKeys
from fewbits.runs.sweep import Execution, Sweep


class ScreenConfig(StudyKeys):
    """The keys of a screening. docs/screen.md explains each."""

    budget: float = Field(0.1, ge=0)
    rate: float | None = Field(None, ge=0)


def screen(config: ScreenConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Screen targets before training, and write the run folder."""
    return execute("screen", config, _compute, out, execution)


def _compute(config: ScreenConfig, sweep: Sweep) -> Findings:
    tasks = config.tasks()
    screening = transfer.screen(
        tasks.sources,
        tasks.targets,
        experts=tasks.experts,
        mapper=partial(sweep.map_tables, "Screening the targets"),
        **config.model_dump(include={"budget", "rate", "ground", "rule"}),
    )
    facts = {"budget": config.budget, "sources": len(tasks.sources)}
    return Findings({"results": screening.table}, facts=facts)
