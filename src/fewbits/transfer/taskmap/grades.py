"""A benchmark whose targets are graded before training, and the check that the grades are right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count
from fewbits.errors import InputError
from fewbits.transfer.experts import Expert
from fewbits.transfer.ground import Ground
from fewbits.transfer.intervals import Estimate, mean_of, rank_correlation
from fewbits.transfer.ranking import BEFORE_TRAINING
from fewbits.transfer.recommendation import scored_rows
from fewbits.transfer.screening import screen
from fewbits.transfer.studies import Policies, study

MAX_GRADES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """Sources, and targets in grades of rising difficulty.

    Attributes:
        sources: The sources' positions in the task set.
        table: A row for each target, easiest first: its position `task`, its `difficulty` and
            `grade` (from 1), and the `score` that a transfer study achieves there.
        by: The metric that `difficulty` holds.
        rate: The bits of the level that the study recommends, at which `score` is taken.
    """

    sources: tuple[int, ...]
    table: pd.DataFrame
    by: str
    rate: float

    @property
    def grades(self) -> pd.DataFrame:
        """Each grade's range of difficulty, and its mean score with a 95% interval."""
        rows = []
        for grade, targets in self.table.groupby("grade"):
            score, ends = mean_of(targets["score"]), targets["difficulty"].iloc[[0, -1]]
            rows.append((grade, score.count, *ends, score.value, score.low, score.high))
        columns = ["grade", "targets", "easiest", "hardest", "score", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def ordered(self) -> bool:
        """Whether there are several grades, each with a lower mean score than the one before."""
        steps = np.diff(self.grades["score"])
        return bool(len(steps) and (steps < 0).all())

    @property
    def correlation(self) -> Estimate:
        """Spearman's correlation between grade and score over the targets; -1 is best."""
        return rank_correlation(self.table["grade"], self.table["score"])

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def __repr__(self) -> str:
        return (
            f"Benchmark({len(self.sources)} sources, {len(self.table):,} targets in "
            f"{self.table['grade'].max()} grades, ordered={self.ordered})"
        )


def family_of(grade: int) -> str:
    """The family that a grade's targets have in a transfer study."""
    return f"grade {grade}"


def check_grading(grades: int, by: str) -> None:
    """Refuse a number of grades, or a metric, that cannot be used."""
    as_count(grades, "grades", low=2, high=MAX_GRADES)
    if by not in BEFORE_TRAINING:
        raise InputError(f"by must be one of {', '.join(BEFORE_TRAINING)}, not {by!r}")


def graded(
    experts: Sequence[Expert],
    sources: tuple[int, ...],
    grades: int,
    by: str,
    ground: Ground,
    rng: Seed,
) -> Benchmark:
    """Grade the other tasks that have a score by their distance from the pooled sources."""
    check_grading(grades, by)
    others = [i for i, e in enumerate(experts) if i not in sources and not np.isnan(e.headroom)]
    if not others:
        raise InputError("no task with a score is left as a target; use fewer sources")
    teachers = [experts[index].task for index in sources]

    def policies(targets: Sequence[int]) -> tuple[Policies, Policies]:
        return [experts[i].policy for i in sources], [experts[i].policy for i in targets]

    tasks = [experts[index].task for index in others]
    screened = screen(teachers, tasks, experts=policies(others), ground=ground).table
    table = pd.DataFrame(
        {"task": others, "difficulty": screened[by].fillna(np.inf).map(_without_noise)}
    ).sort_values("difficulty", kind="stable", ignore_index=True)
    # Equally difficult targets share a grade, so there may be fewer grades than were asked for.
    quantile = (table["difficulty"].rank(method="min") - 1) * grades // len(table)
    table["grade"] = quantile.rank(method="dense").astype(np.int64)
    targets = [
        experts[index].task.replace(family=family_of(grade))
        for index, grade in zip(table["task"], table["grade"], strict=True)
    ]
    result = study(teachers, targets, experts=policies(table["task"].tolist()), rng=rng)
    choice = result.recommend()
    table["score"] = scored_rows(result.table, level=choice.level)["target_score"].to_numpy()
    return Benchmark(sources, table, by, choice.rate)


def _without_noise(value: float) -> float:
    return round(value, 12)
