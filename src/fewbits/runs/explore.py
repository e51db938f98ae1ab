"""``fewbits explore``: agents on the same problems and the same random rewards."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from fewbits import explore as agents
from fewbits.arrays import Ints
from fewbits.errors import InputError
from fewbits.explore.checks import check_size
from fewbits.report.findings import Findings
from fewbits.runs.config import Config
from fewbits.runs.execute import execute
from fewbits.runs.explore_agents import AgentSpec, Learner
from fewbits.runs.explore_problems import Bernoulli, Problem, ProblemSpec, Setting
from fewbits.runs.explore_results import summarise
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep

CHECKPOINTS = 200
BLOCKS = 20
CURVES = ["problem", "agent", "in_spectrum", "step", "regret", "low", "high", "rate", "distortion"]
SPECTRUM = (1e-4, 1e-3, 1e-2, 1e-1)
"""The default distortions, as shares of that of the prior's best target of no bits."""


class ExploreConfig(Config):
    """Each agent plays every problem of its own sort: bandits, or MDPs.

    A sort for which no agent is listed gets the usual ones.
    """

    seed: int = Field(0, ge=0)
    problems: tuple[ProblemSpec, ...] = Field(default_factory=lambda: (Bernoulli(),), min_length=1)
    agents: tuple[AgentSpec, ...] = ()


@dataclass(frozen=True)
class Cell:
    """One agent on a block of runs. Every agent gets the same `seed` for that block."""

    agent: Learner
    setting: Setting
    steps: int
    seed: tuple[int, ...]


@dataclass(frozen=True)
class Entrant:
    """One agent on one problem: a row of the results."""

    label: str
    agent: Learner
    runs: int
    in_spectrum: bool = False


def explore(config: ExploreConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Run every agent on every problem, and write the run folder `out`."""
    return execute("explore", config, _compute, out, execution)


def _compute(config: ExploreConfig, sweep: Sweep) -> Findings:
    for number, spec in enumerate(config.agents):
        if all(problem.episodic != spec.episodic for problem in config.problems):
            sort = "an MDP" if spec.episodic else "a bandit"
            raise InputError(f"agents[{number}] is {spec.kind}, but no problem is {sort}")
    # Everything is built first, so that a mistake in the last problem costs no waiting.
    prepared = [_prepare(config, number) for number in range(len(config.problems))]
    rows, curves, finals = [], [], []
    facts = _describe(config, [setting for setting, _ in prepared])
    for number, (setting, entrants) in enumerate(prepared):
        problem, stage = config.problems[number], f"Problem {number + 1} of {len(prepared)}"
        outcomes = _play(sweep, stage, problem, setting, entrants, (config.seed, number))
        for entrant, outcome in zip(entrants, outcomes, strict=True):
            keys: dict[str, Any] = {"problem": facts[number]["name"], "agent": entrant.label}
            keys["in_spectrum"] = entrant.in_spectrum
            rows.append(keys | summarise(entrant.agent, problem, setting, outcome, outcomes[0]))
            curves.append(outcome.to_frame().assign(step=_checkpoints(problem.steps), **keys))
            finals.append(outcome.regret[:, -1])
    tables = {"results": pd.DataFrame(rows), "curves": pd.concat(curves).reindex(columns=CURVES)}
    arrays = {f"regret_{row}": final for row, final in enumerate(finals)}
    return Findings(tables, arrays, {"problems": facts})


def _describe(config: ExploreConfig, settings: list[Setting]) -> list[dict[str, str]]:
    facts: list[dict[str, str]] = []
    for problem, setting in zip(config.problems, settings, strict=True):
        unit = "episode" if problem.episodic else "step"
        name = problem.name or f"{setting.title}, {problem.steps:,} {unit}s"
        while any(fact["name"] == name for fact in facts):
            name += f" ({len(facts) + 1})"
        facts.append({"name": name, "title": setting.title, "unit": unit})
    return facts


def _prepare(config: ExploreConfig, number: int) -> tuple[Setting, list[Entrant]]:
    problem, where = config.problems[number], f"problems[{number}]"
    try:
        setting = problem.build(np.random.default_rng([config.seed, number]))
        check_size("runs x steps", _block_size(problem), problem.steps)
        entrants: list[Entrant] = []
        for spec in _lineup(config, problem):
            where = f"problems[{number}], agent '{spec.label}'"
            if any(entrant.label == spec.label for entrant in entrants):
                raise InputError("two agents have this name; give one of them another")
            entrants.append(Entrant(spec.label, spec.build(setting), problem.runs))
        return setting, entrants + _spectrum(problem, setting)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _lineup(config: ExploreConfig, problem: Problem) -> list[AgentSpec]:
    """The agents for a problem. The first is the one that the others are compared with."""
    listed = [spec for spec in config.agents if spec.episodic == problem.episodic]
    if listed:
        return listed
    if problem.episodic:
        return [AgentSpec(kind="psrl"), AgentSpec(kind="vsrl", beta=1.0)]
    return [AgentSpec(kind=kind) for kind in ("thompson", "blasts", "subsampled", "greedy")]


def _spectrum(problem: Problem, setting: Setting) -> list[Entrant]:
    kind, levels = "vsrl" if problem.episodic else "blasts", problem.spectrum
    if levels is None:
        blind = AgentSpec(kind=kind, beta=0.0).build(setting)
        largest = _simulate(Cell(blind, replace(setting, truths=setting.truths[:10]), 1, (0,)))
        scale = float(np.median(largest.arrays["distortion"]))
        levels = tuple(float(f"{share * scale:.1g}") for share in SPECTRUM if scale > 0)
    specs = [AgentSpec(kind=kind, distortion=level) for level in sorted(set(levels))]
    runs = min(problem.runs, problem.spectrum_runs)
    return [Entrant(spec.label, spec.build(setting), runs, in_spectrum=True) for spec in specs]


def _play(
    sweep: Sweep,
    stage: str,
    problem: Problem,
    setting: Setting,
    entrants: list[Entrant],
    seed: tuple[int, int],
) -> list[agents.Learning]:
    size, cells, owners = _block_size(problem), [], []
    for number, entrant in enumerate(entrants):
        for first in range(0, entrant.runs, size):
            block = replace(setting, truths=setting.truths[first : min(first + size, entrant.runs)])
            cells.append(Cell(entrant.agent, block, problem.steps, (*seed, 1 + first)))
            owners.append(number)
    done = sweep.map(stage, _simulate, cells)
    outcomes = []
    for number in range(len(entrants)):
        own = [cell.arrays for cell, owner in zip(done, owners, strict=True) if owner == number]
        joined: dict[str, Any] = {"rate": None, "distortion": None}
        joined |= {key: np.vstack([block[key] for block in own]) for key in own[0]}
        outcomes.append(agents.Learning(**joined))
    return outcomes


def _simulate(cell: Cell) -> Findings:
    truths: Any = cell.setting.truths
    rng = np.random.default_rng(cell.seed)
    if isinstance(cell.agent, agents.Agent):
        outcome: agents.Learning = agents.simulate(cell.agent, truths, cell.steps, rng=rng)
    else:
        noise = cell.setting.noise
        outcome = agents.simulate_episodes(cell.agent, truths, cell.steps, noise=noise, rng=rng)
    kept = _checkpoints(cell.steps) - 1
    arrays = {key: getattr(outcome, key) for key in ("regret", "rewards", "rate", "distortion")}
    return Findings(arrays={key: full[:, kept] for key, full in arrays.items() if full is not None})


def _block_size(problem: Problem) -> int:
    return max(5, min(-(-problem.runs // BLOCKS), 10_000_000 // problem.steps))


def _checkpoints(steps: int) -> Ints:
    return np.unique(np.linspace(1, steps, CHECKPOINTS).round().astype(np.int64))
