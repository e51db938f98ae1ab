"""Estimating the transfer study's metrics from logged episodes."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from fewbits.arrays import Floats, Ints, Seed, as_count, as_floats, as_number
from fewbits.errors import InputError
from fewbits.progress import Progress, silent
from fewbits.tables import Source
from fewbits.transfer.ground import Ground
from fewbits.transfer.levels import Encoder, Level, OnObservations
from fewbits.transfer.objectives import Spacing
from fewbits.transfer.rollouts.brackets import Gaps, Range
from fewbits.transfer.rollouts.episodes import Episodes, Names
from fewbits.transfer.rollouts.freezing import as_encoder, freeze
from fewbits.transfer.rollouts.measurement import NO_LEVEL, SOURCES, Measurement
from fewbits.transfer.rollouts.reading import read_episodes
from fewbits.transfer.rollouts.sample import Sample
from fewbits.transfer.rollouts.tally import Tally
from fewbits.transfer.rollouts.uncertainty import summarise, with_known_limits

Seeds = Sequence[np.random.Generator]
Mapper = Callable[[Callable[[Seeds], Floats], list[Seeds]], Iterable[Floats]]

GROUNDS = ("value", "total_variation", "jsd")
MAX_RESAMPLES = 10_000
DRAWS_IN_BATCH = 25


@dataclass(frozen=True, eq=False, repr=False)
class Estimation:
    """The result of `estimate`. docs/estimate.md defines the columns.

    Attributes:
        table: A row for each target, level and metric. The sources' own metrics have no target,
            and those that need no encoder have no level.
        coverage: A row for the pooled sources and for each target: what their logs cover.
        sources: The tasks that were pooled.
        levels: The frozen encoders, decoders and policies.
        observations: The observation of each row of their tables; a last row serves any other.
        actions: The action behind each column of the decoders.
    """

    table: pd.DataFrame
    coverage: pd.DataFrame
    sources: tuple[str, ...]
    levels: tuple[Level, ...]
    observations: tuple[Hashable, ...]
    actions: tuple[Hashable, ...]

    @property
    def encoders(self) -> list[Encoder]:
        """The levels in the form that `study` and `estimate` take, to measure them elsewhere."""
        rows = {label: row for row, label in enumerate(self.observations)}
        return [as_encoder(level, rows) for level in self.levels]

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def wide(self, column: str = "estimate") -> pd.DataFrame:
        """One column laid out as a study's table is: a row for each target and level."""
        if column not in self.table.columns[3:]:
            raise InputError(f"column must be one of {', '.join(self.table.columns[3:])}")
        wide = self.coverage.loc[1:, ["task"]].rename(columns={"task": "target"})
        if levels := [(n, level.beta, len(level.decoder)) for n, level in enumerate(self.levels)]:
            wide = wide.merge(pd.DataFrame(levels, columns=["level", "beta", "codes"]), how="cross")
        for metric, rows in self.table.groupby("metric", sort=False):
            keys = [key for key in ("target", "level") if rows[key].notna().all()]
            wide = wide.merge(rows[[*keys, column]].rename(columns={column: metric}), on=keys)
        return wide

    def __repr__(self) -> str:
        return (
            f"Estimation({len(self.coverage) - 1:,} targets, {len(self.levels)} levels, "
            f"from {self.coverage['episodes'].sum():,} episodes)"
        )


def estimate(
    episodes: Source | Episodes,
    sources: Names,
    targets: Names | None = None,
    *,
    discount: float,
    betas: ArrayLike | None = None,
    rates: ArrayLike | None = None,
    levels: int = 5,
    encoders: Sequence[Encoder | OnObservations] | None = None,
    ground: Ground = "value",
    reward_range: Range | None = None,
    value_range: Range | None = None,
    resamples: int = 200,
    confidence: float = 0.95,
    rng: Seed = 0,
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> Estimation:
    """Estimate how far each target is from the sources, from episodes of their experts.

    The metrics are those of `study` that need no model, on discounted counts. Each comes with a
    correction for small samples and a bootstrap interval over episodes. Where the logs cannot
    show what an expert would do, the interval spans all that it could do.

    Levels are fitted on half of the sources' episodes, frozen, and measured on the other half.

    Args:
        episodes: A path or DataFrame with a row for each step, or the result of `read_episodes`.
        sources: The tasks to pool, by name or by a pattern such as "train*".
        targets: The tasks to measure; by default, all the others.
        discount: Step t of an episode counts by discount ** t.
        betas: The bottleneck's levels, by slope.
        rates: Its levels, in bits.
        levels: With neither, how many to space evenly up to 3 bits. 0 fits none.
        encoders: Your own encoders, as the levels. If all have decoders, no episode is set aside.
        ground: W1's ground metric: "value", "total_variation" or "jsd".
        reward_range: The least and most that any step can earn. Without it, an action that was
            never taken leaves the dynamics metrics with no upper limit.
        value_range: The least and most discounted return from any state, to tighten that limit.
        resamples: The number of bootstrap draws.
        confidence: The coverage of the intervals.
        rng: Seeds the split and the draws.
        progress: Told of each batch of draws.
        mapper: Replaces the built-in `map` over batches of draws, to spread the work.
    """
    _check_settings(discount, ground, resamples, confidence)
    if encoders is not None and (betas is not None or rates is not None):
        raise InputError("encoders replace the bottleneck; leave out betas and rates")
    wanted = as_count(levels, "levels", low=0) or betas is not None or rates is not None
    spacing = Spacing(betas, rates, levels or 2, certify=False) if wanted else None
    log = episodes if isinstance(episodes, Episodes) else read_episodes(episodes)
    gaps = Gaps.of(ground, discount, *_checked_ranges(reward_range, value_range, log))
    taught, tested = _sides(log, sources, targets)
    generator = np.random.default_rng(rng)
    # The matrices are small, so BLAS threads would only wait for one another.
    with threadpool_limits(limits=1):
        samples = [Sample.of(log, tasks, generator) for tasks in (taught, *([t] for t in tested))]
        tallies = [Tally(log, sample, float(discount)) for sample in samples]
        if encoders is None:
            _check_overlap(tallies)
        frozen, held_out = freeze(log, samples[0], tallies[0], float(discount), spacing, encoders)
        pooled, *others = zip(samples, tallies, strict=True)
        measurement = Measurement(pooled, held_out, others, frozen, gaps)
        rows, found = measurement.index(), measurement.measure()
        draws = _draw(measurement, generator.spawn(resamples), mapper or map, progress)
    names = [log.tasks[code] for code in tested]
    rows["episodes"] = _episodes_behind(rows, tallies, held_out)
    table = pd.concat([rows, summarise(rows, found, draws, confidence)], axis=1)
    return Estimation(
        _named(with_known_limits(table, frozen), names),
        _coverage(tallies, names),
        tuple(log.tasks[code] for code in taught),
        tuple(frozen),
        log.observations,
        log.actions,
    )


def _check_settings(discount: float, ground: str, resamples: int, confidence: float) -> None:
    as_count(resamples, "resamples", low=20, high=MAX_RESAMPLES)
    as_number(confidence, "confidence", low=0.5, high=0.9999)
    if as_number(discount, "discount", low=0, high=1) == 1:
        raise InputError("discount is 1; occupancies need one below 1, such as 0.99")
    if ground not in GROUNDS:
        raise InputError(f"without a model, ground must be one of {', '.join(GROUNDS)}")


def _checked_ranges(
    rewards: ArrayLike | None, values: ArrayLike | None, log: Episodes
) -> tuple[Range | None, Range | None]:
    if rewards is None:
        if values is not None:
            raise InputError("value_range only tightens reward_range; give that too")
        return None, None
    (least, most), low, high = (
        _as_range(rewards, "reward_range"),
        log.reward.min(),
        log.reward.max(),
    )
    slack = 1e-6 * max(abs(low), abs(high))
    if least > low + slack or most < high - slack:
        raise InputError(f"the logged rewards run from {low:g} to {high:g}; widen reward_range")
    return (least, most), None if values is None else _as_range(values, "value_range")


def _as_range(given: ArrayLike, name: str) -> Range:
    ends = as_floats(given, name, ndim=1)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"{name} must be two numbers, the least and then the most")
    return float(ends[0]), float(ends[1])


def _sides(log: Episodes, sources: Names, targets: Names | None) -> tuple[list[int], list[int]]:
    taught = log.find_tasks(sources, "sources")
    others = sorted(set(range(len(log.tasks))) - set(taught))
    tested = others if targets is None else log.find_tasks(targets, "targets")
    if not tested:
        raise InputError(f"every task is a source ({log.listing()}); log another, as the target")
    for code in sorted(set(taught) & set(tested))[:1]:
        raise InputError(
            f"{log.tasks[code]!r} is both a source and a target; intervals need separate "
            "episodes, so log those of each side under their own task name"
        )
    return taught, tested


def _check_overlap(tallies: list[Tally]) -> None:
    source, *targets = tallies
    if not np.isin(np.concatenate([target.codes for target in targets]), source.codes).any():
        raise InputError(
            "the sources and targets have no observation in common (a source shows "
            f"{repr(source.labels[0])[:50]}, a target {repr(targets[0].labels[0])[:50]}); log "
            "them alike in all tasks, and round or cluster continuous ones"
        )


def _draw(measurement: Measurement, seeds: Seeds, mapper: Mapper, progress: Progress) -> Floats:
    batches = [seeds[at : at + DRAWS_IN_BATCH] for at in range(0, len(seeds), DRAWS_IN_BATCH)]
    parts = []
    for part in mapper(measurement.resample, batches):
        parts.append(part)
        progress("Resampling the episodes", len(parts), len(batches))
    return np.concatenate(parts)


def _episodes_behind(rows: pd.DataFrame, tallies: list[Tally], held_out: Tally) -> Ints:
    """The episodes on each row's smaller side."""
    source, *targets = (tally.n_episodes for tally in tallies)
    sources = np.where(rows["level"] == NO_LEVEL, source, held_out.n_episodes)
    others: Ints = np.array([*targets, source])[rows["target"].to_numpy()]
    return np.minimum(sources, others)


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    table = table.sort_values(["target", "level"], kind="stable", ignore_index=True)
    table["target"] = table["target"].map(dict(enumerate(names)) | {SOURCES: None})
    table["level"] = table["level"].astype("Int64").mask(table["level"] == NO_LEVEL)
    return table.drop(columns="episodes")


def _coverage(tallies: list[Tally], names: list[str]) -> pd.DataFrame:
    rows = [
        {
            "task": name,
            "episodes": tally.n_episodes,
            "steps": tally.n_steps,
            "observations": len(tally.codes),
            "missing_mass": tally.missing_mass,
            "truncated_episodes": tally.n_cut,
            "truncated_mass": tally.truncated_mass,
        }
        for name, tally in zip(["(sources)", *names], tallies, strict=True)
    ]
    return pd.DataFrame(rows)
