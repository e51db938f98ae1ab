"""The paper's third use case whole: gaps and bounds, the claim on excess, and model selection."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fewbits.arrays import Seed, as_count
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.progress import Progress, silent
from fewbits.transfer.experts import checked_policies, checked_tasks, expert_of
from fewbits.transfer.generalization.bound import as_delta
from fewbits.transfer.generalization.claim import PREDICTORS, excess_claim
from fewbits.transfer.generalization.gaps import Samples, measure_gaps
from fewbits.transfer.generalization.population import Setting
from fewbits.transfer.generalization.regrets import parts_of, regrets_of, try_selection
from fewbits.transfer.generalization.selection import MAX_DRAWS, Selector, groups_of
from fewbits.transfer.ground import Ground
from fewbits.transfer.studies import Mapper, Policies, study

Work = Callable[[Any], pd.DataFrame]
Stages = Callable[[str], Callable[[Work, list[Any]], Iterable[pd.DataFrame]]]
"""Gives each named stage a replacement for the built-in `map`."""

DRAWS = (16, 64, 256, 1024, 4096, 16384, 65536)
FEW_DRAWS = (16, 64, 256)
MAX_SAMPLES = 100_000
REPEATS_A_CELL = 10

_TARGET_COLUMNS = [
    *("target", "name", "family", "level", "rate", "target_score"),
    *("excess", "source_excess", "target_excess", *PREDICTORS),
]


@dataclass(frozen=True, eq=False, repr=False)
class Generalization:
    """The result of `generalize`. docs/generalize.md defines the columns.

    Attributes:
        table: Losses, information and bounds, for each sample size, repeat and level.
        targets: Excess information and the latent metrics, for each target and level.
        claim: How well each metric predicts the change in excess; see `excess_claim`.
        candidates: The policies that selection chose among, with their true outcomes.
        regrets: Each rule's mean regret, with its 95% interval.
        span: The negative advantage that counts as a loss of 1.
        prior_loss: The uniform policy's loss on the sources.
        worst_loss: The worst policy's. A bound that allows this much is vacuous.
    """

    table: pd.DataFrame
    targets: pd.DataFrame
    claim: pd.DataFrame
    candidates: pd.DataFrame
    regrets: pd.DataFrame
    span: float
    prior_loss: float
    worst_loss: float

    @property
    def summary(self) -> pd.DataFrame:
        """The table's means over the repeats, for each sample size and level."""
        rows = self.table.drop(columns=["repeat", "beta"])
        return rows.groupby(["draws", "level"], as_index=False).mean()

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def __repr__(self) -> str:
        draws, held = self.table["draws"], self.table["bound_holds"]
        return (
            f"Generalization({draws.min():,} to {draws.max():,} draws; the bound held for "
            f"{held.sum():,} of {len(held):,} policies)"
        )


def generalize(
    sources: MDP | Sequence[MDP],
    targets: MDP | Sequence[MDP],
    *,
    draws: Sequence[int] = DRAWS,
    few_draws: Sequence[int] = FEW_DRAWS,
    repeats: int = 20,
    levels: int = 5,
    delta: float = 0.05,
    keep: float = 0.9,
    folds: int = 5,
    experts: tuple[Policies, Policies] | None = None,
    ground: Ground = "value",
    rng: Seed = 0,
    progress: Progress = silent,
    stages: Stages | None = None,
) -> Generalization:
    """Learn policies from n demonstrations of the sources, and measure how they generalise.

    A policy's loss is its negative advantage, E[V*(s) - Q*(s, a)], where the experts go, scaled to
    [0, 1]. Its true value is computed exactly, and the prior is uniform.

    Args:
        sources: The tasks that the demonstrations are drawn from, independently.
        targets: Other tasks, with the sources' actions and some of their observations.
        draws: The sample sizes at which the gap and its bounds are measured.
        few_draws: Those at which the rules of selection are compared.
        repeats: The number of samples of each size.
        levels: How many rates to learn, evenly from 0 to lossless.
        delta: The chance that the PAC-Bayes bound may fail.
        keep: The share of relevance that selection by excess asks for.
        folds: The folds of selection by held-out likelihood.
        experts: The sources' and the targets' (S, A) policies. None is the optimal expert.
        ground: The ground metric of `latent_bisimulation`.
        rng: Draws the samples.
        progress: Told of each batch of samples or targets.
        stages: Spreads the batches of each stage over other processes.
    """
    seed, delta = int(np.random.default_rng(rng).integers(2**63)), as_delta(delta)
    many = _samples((seed, 0), draws, "draws", repeats)
    few = _samples((seed, 1), few_draws, "few_draws", repeats)
    spread: Stages = stages or (lambda stage: map)

    def run(stage: str, work: Work, cells: list[Samples]) -> pd.DataFrame:
        parts = []
        for part in spread(stage)(work, cells):
            parts.append(part)
            progress(stage, len(parts), len(cells))
        return pd.concat(parts, ignore_index=True)

    with threadpool_limits(limits=1):
        sources = checked_tasks(sources, "sources")
        targets = checked_tasks(targets, "targets", like=sources[0])
        setting = _setting(sources, targets, experts)
        groups = groups_of(parts_of(setting.observations), len(setting.observations))
        selector = Selector(groups, setting.prior, levels, keep, folds)
        exact = _exact_codes(setting, levels, ground, progress, spread("Deploying on the tasks"))
        table = run("Measuring the gaps", partial(measure_gaps, setting, levels, delta), many)
        candidates = run("Selecting models", partial(try_selection, setting, selector), few)
    return Generalization(
        table,
        exact,
        excess_claim(exact, baseline="source_excess"),
        candidates,
        regrets_of(candidates),
        setting.source.span,
        setting.prior_loss,
        setting.worst_loss,
    )


def _setting(
    sources: list[MDP], targets: list[MDP], experts: tuple[Policies, Policies] | None
) -> Setting:
    if experts is not None and len(experts) != 2:
        raise InputError("experts must be a pair: (the sources' policies, the targets' policies)")
    sides = zip((sources, targets), experts or (None, None), strict=True)
    return Setting(
        *(
            list(map(expert_of, tasks, checked_policies(tasks, policies, f"experts[{side}]")))
            for side, (tasks, policies) in enumerate(sides)
        )
    )


def _exact_codes(
    setting: Setting, levels: int, ground: Ground, progress: Progress, mapper: Mapper
) -> pd.DataFrame:
    """The exact bottleneck on each target, beside its mean excess on a single source.

    A pool is more varied than any one task, so its own excess would be no fair baseline.
    """
    sources, targets = setting.source.experts, setting.target.experts
    deployed = [*targets, *sources]
    table = study(
        [expert.task for expert in sources],
        [expert.task for expert in deployed],
        experts=([expert.policy for expert in sources], [expert.policy for expert in deployed]),
        levels=levels,
        ground=ground,
        progress=progress,
        mapper=mapper,
    ).table
    own = table["target"] >= len(targets)
    baseline = table[own].groupby("level")["target_excess"].mean()
    table["source_excess"] = table["level"].map(baseline)
    return table.loc[~own, _TARGET_COLUMNS]


def _samples(key: tuple[int, int], sizes: Sequence[int], name: str, repeats: int) -> list[Samples]:
    if np.ndim(sizes) != 1 or not len(sizes):
        raise InputError(f"{name} must list at least one sample size, such as [16, 64]")
    checked = {as_count(n, f"{name}[{at}]", low=2, high=MAX_DRAWS) for at, n in enumerate(sizes)}
    every = range(as_count(repeats, "repeats", high=MAX_SAMPLES // len(checked)))
    return [
        Samples(key, size, every[first : first + REPEATS_A_CELL])
        for size in sorted(checked)
        for first in every[::REPEATS_A_CELL]
    ]
