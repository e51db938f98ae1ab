"""``fewbits train``: from a config to trained networks, their diagnosis and a run folder."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator

from fewbits import deep, extras
from fewbits.deep.evaluation import evaluate
from fewbits.deep.levels import MAX_LEVELS
from fewbits.deep.quantise import MAX_CODES
from fewbits.deep.settings import (
    DEFAULT_BETA,
    DEFAULT_FRAMES,
    MAX_FRAMES,
    POLICY_GRADIENT,
    Method,
    Settings,
    penalty_weight,
)
from fewbits.progress import Progress, silent
from fewbits.report.findings import Findings
from fewbits.runs.config import Config
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep

Weights = NDArray[np.float32]

MAX_NETWORKS = 1024
LEVELS, TRAINING, TESTING = range(3)
"""The streams spawned from a config's seed."""


class TrainConfig(Config):
    """The keys of a training run. docs/train.md explains each."""

    seed: int = Field(0, ge=0)
    methods: tuple[Method, ...] = Field(("ibac-sni",), min_length=1)
    betas: tuple[float, ...] = Field((DEFAULT_BETA,), min_length=1)
    seeds: int = Field(1, ge=1, le=MAX_NETWORKS)
    frames: int = Field(DEFAULT_FRAMES, le=MAX_FRAMES)
    rooms: tuple[Annotated[int, Field(ge=1, le=3)], ...] = Field((1,), min_length=1)
    levels: int = Field(50_000, ge=1, le=MAX_LEVELS)
    test_levels: int = Field(200, ge=1, le=2000)
    sources: int = Field(64, ge=1, le=256)
    targets: int = Field(24, ge=1, le=200)
    codes: int = Field(64, ge=1, le=MAX_CODES)
    together: int = Field(1, ge=1)
    trainer: Settings = Settings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        for method, beta in product(self.methods, self.betas):
            penalty_weight(method, beta)
        if len(set(self.methods)) < len(self.methods) or len(set(self.betas)) < len(self.betas):
            raise ValueError("methods and betas must not repeat; use seeds for replicates")
        if self.frames < self.trainer.rollout:
            raise ValueError(f"frames must be at least one iteration, {self.trainer.rollout:,}")
        if len(self.methods) * len(self.betas) * self.seeds > MAX_NETWORKS:
            raise ValueError(f"methods, betas and seeds make over {MAX_NETWORKS:,} networks")
        return self

    def networks(self) -> pd.DataFrame:
        """The method, beta and seed of each network to train."""
        rows = [
            (method, beta, seed)
            for method in self.methods
            for beta in ([math.inf] if method == "none" else self.betas)
            for seed in range(self.seeds)
        ]
        return pd.DataFrame(rows, columns=["method", "beta", "seed"])

    def stream(self, *purpose: int) -> np.random.SeedSequence:
        """An independent seed for each purpose."""
        return np.random.SeedSequence(self.seed, spawn_key=purpose)

    def training_levels(self) -> deep.Levels:
        """The levels that every network trains on."""
        return deep.training_levels(self.levels, self.rooms, self.stream(LEVELS))


def train(config: TrainConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Train and diagnose each network of the config, and write the run folder."""
    extras.require("deep", "Training a network")
    return execute("train", config, _compute, out, execution)


def agents(run: Run) -> "list[deep.Agent]":
    """The trained networks of a run, in the order of its "networks" table."""
    return _agents(run.tables["networks"], run.arrays["weights"])


@dataclass(frozen=True)
class _Lesson:
    """Networks of one method that train in one program."""

    networks: pd.DataFrame
    checkpoint: Path | None
    progress: Progress


@dataclass(frozen=True)
class _Exam:
    """The networks of one method and seed, and at most one that is their noise control."""

    networks: pd.DataFrame
    weights: Weights
    control: pd.DataFrame
    control_weights: Weights


def _compute(config: TrainConfig, sweep: Sweep) -> Findings:
    networks = config.networks()
    lessons = sweep.map("Networks trained", partial(_train, config), _lessons(config, sweep))
    weights = np.vstack([lesson.arrays["weights"] for lesson in lessons])
    exams = [_exam(networks, own, weights) for _, own in networks.groupby(["method", "seed"])]
    examined = sweep.map("Networks tested", partial(_examine, config), exams)
    tables = _stacked(examined) | _stacked(lessons)
    verdicts = [
        _labelled(deep.use_cases(rows), method=method)
        for method, rows in tables["transfer"].groupby("method", sort=False)
    ]
    return Findings(tables | {"use_cases": pd.concat(verdicts)}, {"weights": weights})


def _lessons(config: TrainConfig, sweep: Sweep) -> list[_Lesson]:
    networks, execution = config.networks(), sweep.execution
    groups = [
        own[first : first + config.together]
        for _, own in networks.groupby("method", sort=False)
        for first in range(0, len(own), config.together)
    ]
    # A cluster's workers may not see this disk, and other processes cannot draw progress.
    on_this_disk = execution.scheduler is None
    progress = execution.progress if on_this_disk and execution.workers == 1 else silent
    return [
        _Lesson(
            group,
            sweep.scratch(f"checkpoint {index}.npz").absolute() if on_this_disk else None,
            partial(_overall, progress, group.index[0], len(group), len(networks)),
        )
        for index, group in enumerate(groups)
    ]


def _overall(
    progress: Progress, before: int, now: int, networks: int, stage: str, done: int, total: int
) -> None:
    progress("Frames", int(before * total + now * done), networks * total)


def _train(config: TrainConfig, lesson: _Lesson) -> Findings:
    networks = lesson.networks
    trained = deep.train_together(
        config.training_levels(),
        networks["method"].iloc[0],
        networks["beta"].tolist(),
        [config.stream(TRAINING, seed) for seed in networks["seed"]],
        config.frames,
        settings=config.trainer,
        checkpoint=lesson.checkpoint,
        progress=lesson.progress,
    )
    logs = {index: agent.history for index, agent in zip(networks.index, trained, strict=True)}
    history = pd.concat(logs).droplevel(1).rename(columns={"beta": "current_beta"})
    weights = np.stack([agent.weights() for agent in trained])
    return Findings(
        {"history": networks.join(history).reset_index(names="network")}, {"weights": weights}
    )


def _exam(networks: pd.DataFrame, own: pd.DataFrame, weights: Weights) -> _Exam:
    method, seed = own["method"].iloc[0], own["seed"].iloc[0]
    kin = [method, "none"] if method in POLICY_GRADIENT else [method]
    plain = np.isinf(networks["beta"]) & (networks["seed"] == seed) & networks["method"].isin(kin)
    control = networks[plain].sort_values("method", key=lambda names: names != method)[:1]
    return _Exam(own, weights[own.index], control, weights[control.index])


def _examine(config: TrainConfig, exam: _Exam) -> Findings:
    networks = exam.networks.reset_index(names="network").assign(level=range(len(exam.networks)))
    method, seed = networks["method"].iloc[0], int(networks["seed"].iloc[0])
    controls = _agents(exam.control, exam.control_weights)
    diagnosis, results = evaluate(
        [agent.as_encoder() for agent in _agents(networks, exam.weights)],
        controls[0].policy if controls else None,
        config.training_levels(),
        **config.model_dump(include={"test_levels", "sources", "targets", "codes"}),
        rng=config.stream(TESTING, seed),
    )
    by_network = {
        "results": results,
        "networks": diagnosis.information,
        "transfer": diagnosis.table,
        "envelope": diagnosis.envelope(),
        "latent": diagnosis.latent,
    }
    tables = {
        name: networks.merge(table.drop(columns="beta", errors="ignore"), on="level")
        for name, table in by_network.items()
    }
    del tables["results"]["level"]  # The study's word for a network would read as a game level.
    return Findings(tables | {"curve": _labelled(diagnosis.curve, method=method, seed=seed)})


def _agents(networks: pd.DataFrame, weights: Weights) -> "list[deep.Agent]":
    rows = zip(weights, networks["method"], networks["beta"], strict=True)
    return [deep.Agent.from_weights(*row) for row in rows]


def _labelled(table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(labels, index=table.index), table], axis=1)


def _stacked(parts: list[Findings]) -> dict[str, pd.DataFrame]:
    tables = {name: pd.concat([part.tables[name] for part in parts]) for name in parts[0].tables}
    return {
        name: table.sort_values("network", kind="stable") if "network" in table else table
        for name, table in tables.items()
    }
