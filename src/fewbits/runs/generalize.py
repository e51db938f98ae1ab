"""``fewbits generalize``: from a config to a run folder."""

from functools import partial
from pathlib import Path

from pydantic import Field

from fewbits import transfer
from fewbits.report.findings import Findings
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.studies import StudyKeys
from fewbits.runs.sweep import Execution, Sweep
from fewbits.transfer.generalization.experiment import DRAWS, FEW_DRAWS


class GeneralizeConfig(StudyKeys):
    """The keys of a generalisation experiment. docs/generalize.md explains each."""

    draws: tuple[int, ...] = DRAWS
    few_draws: tuple[int, ...] = FEW_DRAWS
    repeats: int = Field(20, ge=1)
    levels: int = Field(5, ge=2)
    delta: float = Field(0.05, gt=0, lt=1)
    keep: float = Field(0.9, ge=0, le=1)
    folds: int = Field(5, ge=2)


def generalize(
    config: GeneralizeConfig, out: Path | str, execution: Execution | None = None
) -> Run:
    """Measure how policies learned from demonstrations generalise, and write the run folder."""
    return execute("generalize", config, _compute, out, execution)


def _compute(config: GeneralizeConfig, sweep: Sweep) -> Findings:
    tasks = config.tasks()
    own = GeneralizeConfig.model_fields.keys() - StudyKeys.model_fields.keys()
    result = transfer.generalize(
        tasks.sources,
        tasks.targets,
        experts=tasks.experts,
        ground=config.ground,
        rng=config.seed,
        stages=lambda stage: partial(sweep.map_tables, stage),
        **config.model_dump(include=own),
    )
    tables = {
        name: getattr(result, name)
        for name in ("summary", "targets", "claim", "candidates", "regrets")
    }
    facts = config.model_dump(include={"delta", "keep", "folds", "repeats"}) | {
        "sources": len(tasks.sources),
        "span": result.span,
        "prior_loss": result.prior_loss,
        "worst_loss": result.worst_loss,
    }
    return Findings({"results": result.table, **tables}, facts=facts)
