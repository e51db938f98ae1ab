"""Which metrics to trust: how well each one predicts transfer on held-out targets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Floats
from fewbits.transfer.envelopes import check_metrics
from fewbits.transfer.intervals import Estimate, rank_correlation
from fewbits.transfer.recommendation import recommend, scored_rows
from fewbits.transfer.table import HELD_OUT

BEFORE_TRAINING = (
    "expected_regret",
    "repeated_regret",
    "policy_divergence",
    "action_js",
    "unseen_mass",
    "density_ratio",
    "dynamics_distance",
)
AFTER_TRAINING = (
    "js_distortion",
    "kl_distortion",
    "js_bound",
    "paper_bound",
    "lad",
    "lad_expert",
    "latent_bisimulation",
    "latent_bisimulation_mean",
    "target_excess",
)


def rank_metrics(
    table: pd.DataFrame,
    level: int | None = None,
    metrics: Sequence[str] = BEFORE_TRAINING + AFTER_TRAINING,
) -> pd.DataFrame:
    """Rank metrics, best first, on the held-out targets at one level (the recommended one).

    `auc` is the chance that a success has a smaller value than a failure, with DeLong's 95%
    interval; 0.5 is a guess. `spearman` is the rank correlation with the score, so -1 is best.
    """
    rows = scored_rows(table, HELD_OUT, recommend(table).level if level is None else level)
    success, ranking = rows["success"].to_numpy(), []
    for name in check_metrics(table, metrics):
        # Rounding keeps noise in the last digits from ranking targets that are equal.
        values = rows[name].fillna(np.inf).clip(upper=1e100).round(12)
        area = auc(values.to_numpy()[success], values.to_numpy()[~success])
        stage = "before training" if name in BEFORE_TRAINING else "after training"
        correlation = rank_correlation(values, rows["target_score"]).value
        ranking.append((name, stage, area.value, area.low, area.high, correlation))
    frame = pd.DataFrame(
        ranking, columns=["metric", "known", "auc", "auc_low", "auc_high", "spearman"]
    )
    return frame.sort_values(["auc", "spearman"], ascending=[False, True], ignore_index=True)


def auc(smaller: Floats, larger: Floats) -> Estimate:
    """The chance that one of `smaller` lies below one of `larger`, with ties as a half."""
    count = len(smaller) + len(larger)
    if not len(smaller) or not len(larger):
        return Estimate(np.nan, np.nan, np.nan, count)
    shares = _share_below(larger, smaller), _share_below(smaller, larger)
    area = float(shares[0].mean())
    variance = sum(s.var(ddof=1) / len(s) if len(s) > 1 else np.nan for s in shares)
    # A perfect separation has no variance to estimate, and so no interval.
    half = 1.96 * np.sqrt(variance) if variance > 0 else np.nan
    return Estimate(
        area, float(np.maximum(area - half, 0)), float(np.minimum(area + half, 1)), count
    )


def _share_below(values: Floats, others: Floats) -> Floats:
    ordered = np.sort(others)
    below, up_to = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    return np.asarray((below + up_to) / (2 * len(others)))
