"""The transfer study: compress the sources' experts, then deploy each policy on each target."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fewbits.arrays import Floats, Ints, Seed, as_count
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.progress import Progress, silent
from fewbits.transfer.experts import checked_policies, checked_tasks, expert_of, play
from fewbits.transfer.footprint import ABSENT, Pool, locate
from fewbits.transfer.frozen import Frozen
from fewbits.transfer.ground import Ground
from fewbits.transfer.levels import Encoder, Level, OnObservations, own_level, own_policy
from fewbits.transfer.objectives import Objective, Spacing, train
from fewbits.transfer.recommendation import Recommendation, recommend
from fewbits.transfer.table import Batch, Rule, assemble, check_rule, measure

Policies = Sequence[ArrayLike | None] | None
Mapper = Callable[[Callable[[Batch], pd.DataFrame], list[Batch]], Iterable[pd.DataFrame]]

BATCH_STATES = 4096
"""Targets are measured in batches of about this many states."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `study`.

    Attributes:
        table: A row for each target and level. docs/transfer.md defines the columns.
        curve: A row for each level, with the columns that no target changes.
        levels: The frozen encoders, decoders and policies.
        observations: The observation of each row of their tables; a last row serves any other.
        unscored_sources: How many sources have no score, since a blind policy is optimal there.
    """

    table: pd.DataFrame
    curve: pd.DataFrame
    levels: tuple[Level, ...]
    observations: tuple[Hashable, ...]
    unscored_sources: int

    def recommend(self) -> Recommendation:
        """Choose a level on the validation targets, and report its result on the held-out ones."""
        return recommend(self.table)

    def policy(self, task: MDP, level: int) -> Floats:
        """(S, A): how a level acts in any task."""
        return play(task, self._level(level).policy[None, self._rows(task)]).squeeze(axis=0)

    def codes(self, task: MDP, level: int) -> Floats:
        """(S, Z): the soft cluster of each state of any task."""
        return np.asarray(task.emission.matrix @ self._level(level).encoder[self._rows(task)])

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def _level(self, level: int) -> Level:
        return self.levels[
            as_count(level, "level", low=-len(self.levels), high=len(self.levels) - 1)
        ]

    def _rows(self, task: MDP) -> Ints:
        return locate(task.emission.labels, {o: row for row, o in enumerate(self.observations)})

    def __repr__(self) -> str:
        n_targets, top = self.table["target"].nunique(), self.curve["rate"].max()
        return f"Study({n_targets:,} targets, {len(self.levels)} levels up to {top:.3f} bits)"


def study(
    sources: MDP | Sequence[MDP],
    targets: MDP | Sequence[MDP],
    betas: ArrayLike | None = None,
    experts: tuple[Policies, Policies] | None = None,
    *,
    rates: ArrayLike | None = None,
    levels: int = 16,
    keep: Objective = "action",
    weight: float = 0.5,
    encoders: Sequence[Encoder | OnObservations] | None = None,
    control: OnObservations | None = None,
    ground: Ground = "value",
    rule: Rule = "score",
    certify: bool = False,
    rng: Seed = 0,
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> Study:
    """Find which targets a policy transfers to, at each level of compression.

    At each level, an encoder p(z | o) minimises I(O;Z) - beta * I(Z;A) on the pooled sources. The
    policy sum_z p(z | o) q(a | z) is then frozen, and evaluated exactly on every target.

    Args:
        sources: The tasks to learn from.
        targets: The tasks to deploy on. They share the sources' actions and some observations.
        betas: The levels, by slope.
        experts: The sources' and the targets' (S, A) policies. None is the optimal expert.
        rates: The levels, in bits.
        levels: With neither, how many levels to space evenly in rate.
        keep: What the code keeps: the "action", that and what follows ("joint"), or the "value".
        weight: The joint bottleneck's weight on reward and next code, from 0 to 1.
        encoders: Your own encoders, as the levels.
        control: The policy to which the control adds noise, if not the uncompressed sources'.
        ground: W1's ground metric: "value", "bisimulation", "total_variation" or "jsd".
        rule: Success is keeping 90% of the sources' "score", or the paper's 90% of their "return".
        certify: Prove each level's distance from the global optimum, where that is possible.
        rng: Splits the targets into validation and held-out halves.
        progress: Told of each batch of targets.
        mapper: Replaces the built-in `map` over batches of targets, to spread the work.
    """
    check_rule(rule)
    spacing = Spacing(betas, rates, levels, certify)
    if encoders is not None and (betas is not None or rates is not None or keep != "action"):
        raise InputError("encoders replace the bottleneck; leave out betas, rates and keep")
    sources = checked_tasks(sources, "sources")
    targets = checked_tasks(targets, "targets", like=sources[0])
    if experts is not None and len(experts) != 2:
        raise InputError("experts must be a pair: (the sources' policies, the targets' policies)")
    source_policies, target_policies = experts or (None, None)
    taught = zip(sources, checked_policies(sources, source_policies, "experts[0]"), strict=True)
    cases = list(
        zip(targets, checked_policies(targets, target_policies, "experts[1]"), strict=True)
    )
    # The matrices are small, so BLAS threads would only wait for one another.
    with threadpool_limits(limits=1):
        pool = Pool([expert_of(task, policy) for task, policy in taught])
        source = pool.footprint
        observations = _observations(pool, targets, everything=encoders is not None)
        if encoders is None:
            frozen_levels = train(pool, keep, weight, spacing)
        else:
            frozen_levels = _own_levels(pool, observations, encoders)
        if control is None:
            plain = source.uncompressed[np.append(locate(observations, source.rows), ABSENT)]
        else:
            plain = own_policy(control, observations, source, "control")
        rows = {observation: row for row, observation in enumerate(observations)}
        largest = max(len(task.emission.labels) for task in targets)
        frozen = Frozen(pool, rows, frozen_levels, plain, ground, largest)
        measured = _measure_all(frozen, cases, mapper or map, progress)
    return Study(
        assemble(frozen, targets, measured, rule, rng),
        pd.DataFrame(frozen.columns),
        tuple(frozen_levels),
        tuple(observations),
        sum(bool(np.isnan(expert.headroom)) for expert in pool.experts),
    )


def _observations(pool: Pool, targets: list[MDP], everything: bool) -> list[Hashable]:
    """The sources' observations, then the targets' if an encoder can read those too."""
    shown = (label for task in targets for label in task.emission.labels)
    if everything:
        return list(dict.fromkeys([*pool.labels, *shown]))
    if not any(label in pool.footprint.rows for label in shown):
        raise InputError(
            "the sources and targets have no observation in common (a source shows "
            f"{repr(pool.labels[0])[:50]}, a target {repr(targets[0].emission.labels[0])[:50]}); "
            "give all tasks the same observation map"
        )
    return list(pool.labels)


def _own_levels(
    pool: Pool, observations: list[Hashable], encoders: Sequence[Encoder | OnObservations]
) -> list[Level]:
    if not isinstance(encoders, Sequence) or not encoders:
        raise InputError("encoders must be a list with an encoder for each level")
    given = [each if isinstance(each, Encoder) else Encoder(each) for each in encoders]
    return [
        own_level(pool.footprint, observations, encoder, f"encoders[{index}]")
        for index, encoder in enumerate(given)
    ]


def _measure_all(frozen: Frozen, cases: Batch, mapper: Mapper, progress: Progress) -> pd.DataFrame:
    batch_of = np.cumsum([task.n_states for task, _ in cases]) // BATCH_STATES
    edges = [0, *np.flatnonzero(np.diff(batch_of)) + 1, len(cases)]
    batches = [cases[first:last] for first, last in pairwise(edges)]
    parts = []
    for part, done in zip(mapper(partial(measure, frozen), batches), edges[1:], strict=True):
        parts.append(part)
        progress("Deploying on the targets", int(done), len(cases))
    return pd.concat(parts, ignore_index=True)
