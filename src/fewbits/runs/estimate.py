"""``fewbits estimate``: from logged episodes to a run folder."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from fewbits.arrays import Floats, as_stochastic
from fewbits.errors import InputError
from fewbits.report.findings import Findings
from fewbits.runs.config import Config
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep
from fewbits.tables import read_table
from fewbits.transfer import rollouts
from fewbits.transfer.rollouts import example
from fewbits.transfer.rollouts.reading import NAMES, read_observations

DISCOUNT = 0.99
MAX_CODES = 256


class EstimateConfig(Config):
    """The options of `read_episodes` and `estimate`. No episodes means the example."""

    episodes: Path | None = None
    sources: list[str | int] | None = None
    targets: list[str | int] | None = None
    discount: float | None = None
    reward_range: tuple[float, float] | None = None
    value_range: tuple[float, float] | None = None
    ground: Literal["value", "total_variation", "jsd"] = "value"
    betas: list[float] | None = None
    rates: list[float] | None = None
    levels: int = 5
    encoders: list[Path] | None = None
    resamples: int = 200
    confidence: float = 0.95
    task: str | None = None
    episode: str | None = None
    observation: str | list[str] | None = None
    action: str | None = None
    reward: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    step: str | None = None
    actions: list[str | int] | None = None
    sheet: str | None = None
    seed: int = Field(default=0, ge=0)


def estimate(config: EstimateConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Estimate transfer metrics from a table of episodes, and write the run folder."""
    return execute("estimate", _with_defaults(config), _compute, out, execution)


def _with_defaults(config: EstimateConfig) -> EstimateConfig:
    """Fill in what depends on the input, so that the stored config states it."""
    defaults: dict[str, object] = {"discount": DISCOUNT}
    if config.episodes is None:
        defaults = {
            "discount": example.DISCOUNT,
            "sources": [example.SOURCE],
            "reward_range": example.REWARD_RANGE,
            "value_range": example.VALUE_RANGE,
        }
    unset = {name: value for name, value in defaults.items() if getattr(config, name) is None}
    return config.model_copy(update=unset)


def _compute(config: EstimateConfig, sweep: Sweep) -> Findings:
    source = config.episodes or rollouts.example_episodes(rng=config.seed)
    log = rollouts.read_episodes(source, **config.model_dump(include={*NAMES, "actions", "sheet"}))
    if not config.sources:
        raise InputError(
            f"say which tasks are the sources with --source; there are {log.listing()}"
        )
    settings = {"discount", "reward_range", "value_range", "ground", "resamples", "confidence"}
    found = rollouts.estimate(
        log,
        config.sources,
        config.targets,
        encoders=[_read_encoder(path, log) for path in config.encoders or ()] or None,
        rng=config.seed,
        mapper=partial(sweep.map_arrays, "Resampling the episodes"),
        **config.model_dump(include={*settings, "betas", "rates", "levels"}),
    )
    arrays = {"actions": np.array([str(action) for action in found.actions])}
    if found.levels:
        arrays["observations"] = np.array([str(label) for label in found.observations])
    for index, level in enumerate(found.levels):
        arrays |= {f"encoder_{index}": level.encoder, f"decoder_{index}": level.decoder}
    tables = {"results": found.table, "wide": found.wide(), "coverage": found.coverage}
    facts = config.model_dump(include=settings)
    facts |= {"sources": found.sources, "file": config.episodes and config.episodes.name}
    return Findings(tables, arrays, facts)


def _read_encoder(path: Path, log: rollouts.Episodes) -> dict[Hashable, Floats]:
    """Read observations as the log has them, then either a code or a chance for each code."""
    table, width = read_table(path), log.observation_columns
    if len(table.columns) <= width:
        raise InputError(f"{table.name} needs the observation, then a code or each code's chance")
    codes, labels = read_observations(table, range(width))
    if len(labels) < len(codes):
        first = np.unique(codes, return_index=True)[1]
        repeat = int(np.setdiff1d(np.arange(len(codes)), first)[0])
        raise InputError(f"{table.where(repeat)} repeats an observation; give each one row")
    if len(table.columns) == width + 1:
        clusters = table.labels(width)
        if len(clusters.values) > MAX_CODES:
            raise InputError(f"{table.name} has over {MAX_CODES} codes, the limit; merge some")
        rows = np.eye(len(clusters.values))[clusters.codes]
    else:
        chances = np.column_stack([table.numbers(i) for i in range(width, len(table.columns))])
        rows = as_stochastic(chances, table.name)
    logged = {_text(label): label for label in log.observations}
    shown = (logged.get(_text(labels[code]), labels[code]) for code in codes)
    return dict(zip(shown, rows, strict=True))


def _text(label: Hashable) -> Hashable:
    """A label is a number in one file and text in another if only one has other text."""
    return tuple(map(str, label)) if isinstance(label, tuple) else str(label)
