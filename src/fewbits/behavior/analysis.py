"""How close are the participants to the reward-complexity frontier?"""

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count, as_number
from fewbits.behavior import statistics
from fewbits.behavior.cells import Mapper, batches, run_cells
from fewbits.behavior.frontier import trace_frontiers
from fewbits.behavior.measures import ESTIMATORS, MEASURES, Batch, Estimator, measure
from fewbits.behavior.reading import Names, Reading, as_names, read_trials
from fewbits.behavior.trials import MAX_CELLS, Trials
from fewbits.errors import InputError
from fewbits.progress import Progress, silent
from fewbits.tables import Source

BATCH_CELLS = 3_000_000
"""Cells of count tables, replays included, that are held at once."""
DEFAULT_RESAMPLES = (200, 1000)
DEFAULT_CELLS = 5_000_000
MAX_RESAMPLES = 100_000
MAX_USUAL_CONDITIONS = 6
DRAWN_FRONTIERS = 60
RESERVED = {"trials", "missed", "states", "rt", "first_trial", "last_trial", *MEASURES}


@dataclass(frozen=True, repr=False)
class Analysis:
    """Where each group stands against its frontier. Complexity is in bits.

    Attributes:
        table: One row for each group: the `by` columns, `complexity`, `reward`, `frontier_reward`,
            `shortfall`, and their intervals and nulls.
        points: Each subject's means in each condition.
        summary: The means over subjects in each condition, with intervals.
        frontiers: Each condition's mean frontier, and the middle 80% of its groups' frontiers.
        comparisons: Tests between conditions.
        response_times: Slopes of response time on complexity.
        windows: The point estimates in sliding windows; empty unless `window` was given.
        notes: What was assumed or left out, as sentences.
    """

    table: pd.DataFrame
    points: pd.DataFrame
    summary: pd.DataFrame
    frontiers: pd.DataFrame
    comparisons: pd.DataFrame
    response_times: pd.DataFrame
    by: tuple[str, ...]
    resamples: int
    notes: tuple[str, ...]
    windows: pd.DataFrame = field(default_factory=pd.DataFrame)

    def to_frame(self) -> pd.DataFrame:
        """The table of groups."""
        return self.table.copy()

    def average(self, by: Names) -> pd.DataFrame:
        """Average the estimates within some of the `by` columns, each group counting once."""
        if unknown := [name for name in as_names(by) if name not in (*self.by, "states")]:
            raise InputError(f"cannot average by {unknown[0]!r}; add it to by, which is {self.by}")
        return self.table.groupby(as_names(by), as_index=False)[_averaged(self.table)].mean()

    def __repr__(self) -> str:
        means = ", ".join(f"{name}={self.table[name].mean():.4g}" for name in MEASURES)
        return f"Analysis({len(self.table):,} groups; mean {means})"


def analyze(
    trials: Source | Trials,
    by: Names = None,
    *,
    compare: Names = None,
    estimator: Estimator = "hutter",
    resamples: int | None = None,
    confidence: float = 0.95,
    window: int | None = None,
    step: int | None = None,
    rng: Seed = 0,
    progress: Progress = silent,
    mapper: Mapper | None = None,
    **reading: Unpack[Reading],
) -> Analysis:
    """Place each group of trials against max E[Q(S, A)] subject to I(S;A) <= its own complexity.

    Args:
        trials: A path, a DataFrame or `Trials`. See `read_trials` for `by` and the other options.
        compare: The columns that make a condition; they join `by`. By default, the `by` columns
            other than the subject if they make few conditions, or else the number of states.
        estimator: "hutter", "plugin" or "corrected". The table has all three; this one is used.
        resamples: Replays for each interval and null; 0 gives point estimates alone. By default
            1,000, falling to 200 for large data.
        window, step: Also measure each run of `window` trials, every `step` (half a window).
        mapper: Runs the batches of groups elsewhere. The results do not depend on it.
    """
    if estimator not in ESTIMATORS:
        raise InputError(f"estimator must be one of {', '.join(ESTIMATORS)}, not {estimator!r}")
    confidence = as_number(confidence, "confidence", low=0.5, high=0.9999)
    if not isinstance(trials, Trials):
        reading = reading | {"also_by": as_names(compare)}
    trials = read_trials(trials, by, **reading)
    if taken := RESERVED.intersection(trials.groups):
        raise InputError(f"cannot group by {taken.pop()!r}, the name of a result; rename it")
    windows = _windows(trials, window, step, estimator, progress, mapper)
    resamples = _resamples(resamples, trials)
    parts = batches(
        len(trials.groups), BATCH_CELLS // trials.reward_tables[0].size // (resamples + 1)
    )
    cells = [
        Batch(trials.select(part), estimator, resamples, confidence, stream)
        for part, stream in zip(parts, np.random.default_rng(rng).spawn(len(parts)), strict=True)
    ]
    table = _describe(trials).join(run_cells("Measuring groups", measure, cells, progress, mapper))
    table["states"] = trials.state_slots.sizes
    groups = table[_averaged(table)].assign(
        condition=_conditions(table, trials, as_names(compare)),
        subject=table[trials.subject] if trials.subject else table.index,
    )
    points = groups.groupby(["condition", "subject"], as_index=False, observed=True).mean()
    points["condition"] = points["condition"].astype(str)
    if not windows.empty:
        windows["in_condition"] = groups["condition"].array[windows.index]
        windows = windows.sort_values("in_condition", kind="stable").astype({"in_condition": str})
    return Analysis(
        table=table,
        points=points,
        summary=statistics.summarise(points, confidence),
        frontiers=_mean_frontiers(trials, groups),
        comparisons=statistics.compare_conditions(points, confidence),
        response_times=statistics.time_per_bit(points, groups, confidence),
        by=trials.by,
        resamples=resamples,
        notes=trials.notes,
        windows=windows.reset_index(drop=True),
    )


def _resamples(asked: int | None, trials: Trials) -> int:
    if asked is None:
        return int(
            np.clip(DEFAULT_CELLS // trials.reward_tables.size // 100 * 100, *DEFAULT_RESAMPLES)
        )
    most = min(MAX_RESAMPLES, MAX_CELLS // trials.reward_tables[0].size)
    return 0 if asked == 0 else as_count(asked, "resamples, unless 0,", low=20, high=most)


def _describe(trials: Trials) -> pd.DataFrame:
    table = trials.groups.assign(trials=trials.sizes, missed=trials.missed)
    return table if np.isnan(trials.times).all() else table.assign(rt=trials.means(trials.times))


def _averaged(table: pd.DataFrame) -> list[str]:
    nulls = ["excess_shortfall", "complexity_shuffle", "shortfall_optimal"]
    return [name for name in [*MEASURES, *nulls, "rt"] if name in table]


def _conditions(table: pd.DataFrame, trials: Trials, compare: list[str]) -> "pd.Categorical[str]":
    """Name each group's condition, such as "set_size 3"."""
    if unknown := [name for name in compare if name not in (*trials.groups, "states")]:
        raise InputError(f"cannot compare {unknown[0]!r}; spell it as in by, {list(trials.groups)}")
    others = [
        name for name in trials.groups if name != trials.subject and table[name].nunique() > 1
    ]
    few = trials.subject and 0 < len(table[others].drop_duplicates()) <= MAX_USUAL_CONDITIONS
    sizes = table["states"].value_counts(normalize=True)
    varied = 1 < len(sizes) <= MAX_USUAL_CONDITIONS and sizes.min() >= 0.1
    columns = compare or (others if few and others else ["states"] if varied else [])
    if not columns:
        return pd.Categorical(["all"] * len(table))
    grouped = table.groupby(columns)
    levels = grouped.size().index.to_frame().itertuples(index=False)
    pattern = "{1} {0}" if columns == ["states"] else "{0} {1}"
    names = [", ".join(map(pattern.format, columns, level)) for level in levels]
    return pd.Categorical.from_codes(grouped.ngroup().to_numpy(), pd.Index(names))


def _mean_frontiers(trials: Trials, groups: pd.DataFrame) -> pd.DataFrame:
    """Each condition's frontier for drawing, from an even sample of its groups."""
    curves = []
    for condition, part in groups.groupby("condition", observed=True):
        sample = trials.select(part.index.to_numpy()[:: -(-len(part) // DRAWN_FRONTIERS)])
        frontiers = trace_frontiers(sample.counts().sum(axis=2), sample.reward_tables)
        widest = 1.05 * max(frontiers.ends.max(), part["complexity"].max(), 0.1)
        rates = widest * np.linspace(0, 1, 81) ** 2
        rewards = frontiers.at(np.tile(rates, (len(sample.groups), 1)))
        low, high = np.quantile(rewards, [0.1, 0.9], axis=0)
        curve = {"complexity": rates, "reward": rewards.mean(axis=0), "low": low, "high": high}
        curves.append(pd.DataFrame({"condition": condition, **curve}))
    return pd.concat(curves, ignore_index=True)


def _windows(
    trials: Trials,
    window: int | None,
    step: int | None,
    estimator: Estimator,
    progress: Progress,
    mapper: Mapper | None,
) -> pd.DataFrame:
    """One row for each window, indexed by its group. A group shorter than a window has none."""
    if window is None:
        if step is not None:
            raise InputError("step spaces the sliding windows; give window too")
        return pd.DataFrame()
    window = as_count(window, "window", low=2, high=int(trials.sizes.max()))
    step = window // 2 if step is None else as_count(step, "step")
    counts = np.maximum((trials.sizes - window) // step + 1, 0)
    size = window + trials.reward_tables[0].size
    if counts.sum() * size > MAX_CELLS:
        raise InputError(f"{counts.sum():,} windows are too many to hold; use a larger step")
    owners = np.repeat(np.arange(len(counts)), counts)
    starts = step * (np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts))
    cells = [
        Batch(trials.select(owners[part], starts[part], window), estimator)
        for part in batches(len(owners), BATCH_CELLS // size)
    ]
    places = pd.concat([_describe(cell.trials) for cell in cells], ignore_index=True)
    places = places.drop(columns=["trials", "missed"])
    places = places.assign(first_trial=starts + 1, last_trial=starts + window)
    measured = run_cells("Measuring windows", measure, cells, progress, mapper)
    return places.join(measured).set_axis(owners)
