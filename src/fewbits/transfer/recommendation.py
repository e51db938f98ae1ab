"""How far to compress: chosen on validation targets, and judged on held-out ones."""

from dataclasses import dataclass, replace

import pandas as pd

from fewbits.errors import InputError
from fewbits.transfer.intervals import Estimate, mean_of
from fewbits.transfer.table import HELD_OUT, VALIDATION

SAME_SCORE = 1e-9
NEGLIGIBLE = 0.01
"""A difference in score too small to spend bits on."""


@dataclass(frozen=True)
class Recommendation:
    """The level with the best mean score on validation targets; of equals, the fewest bits.

    Attributes:
        level: Its number.
        rate: Its bits.
        source_score: Its mean score on the sources.
        validation: Its mean score on the targets that chose it, which flatters it.
        held_out: Its mean score on the others.
        over_noise: Its mean gain there over the noise control, paired by target.
        over_uncompressed: Its mean gain there over the uncompressed policy.
        lean_level: The level of fewest bits whose validation score is within 0.01 of the best.
        lean_held_out: That level's mean score on the held-out targets.
    """

    level: int
    rate: float
    source_score: float
    validation: Estimate
    held_out: Estimate
    over_noise: Estimate
    over_uncompressed: Estimate
    lean_level: int
    lean_held_out: Estimate

    @property
    def beats_noise(self) -> bool:
        """Whether the held-out gain over the noise control is clearly above 0."""
        return self.over_noise.low > SAME_SCORE


def recommend(table: pd.DataFrame) -> Recommendation:
    """Recommend a level from a study's table."""
    validation = scored_rows(table, VALIDATION)
    if validation.empty:
        raise InputError("no target has a score, since a blind policy is optimal on each")
    means = validation.groupby("level")[["target_score", "rate", "source_score"]].mean()
    shortfall = means["target_score"].max() - means["target_score"]
    level, lean_level = (
        int(means["rate"][shortfall <= slack].idxmin()) for slack in (SAME_SCORE, NEGLIGIBLE)
    )
    held_out = scored_rows(table, HELD_OUT, level)
    scores = held_out["target_score"]
    return Recommendation(
        level,
        float(means["rate"][level]),
        float(means["source_score"][level]),
        _mean_score(scored_rows(table, VALIDATION, level)),
        _mean_score(held_out),
        mean_of(scores - held_out["noise_score"]),
        mean_of(scores - held_out["uncompressed_score"]),
        lean_level,
        _mean_score(scored_rows(table, HELD_OUT, lean_level)),
    )


def scored_rows(
    table: pd.DataFrame, split: str | None = None, level: int | None = None
) -> pd.DataFrame:
    """The rows of targets that have a score, in one split and at one level if these are given."""
    rows = table["target_score"].notna()
    if split is not None:
        rows &= table["split"] == split
    if level is not None:
        rows &= table["level"] == level
    return table[rows]


def _mean_score(rows: pd.DataFrame) -> Estimate:
    mean = mean_of(rows["target_score"])
    return replace(mean, high=1.0) if mean.high > 1 else mean
