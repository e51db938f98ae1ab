"""The paper's claim that the latent metrics predict how excess information changes on a target."""

from collections.abc import Sequence

import pandas as pd

from fewbits.transfer.envelopes import check_metrics
from fewbits.transfer.intervals import rank_correlation

CLAIMED = ("lad", "latent_bisimulation")
PREDICTORS = (*CLAIMED, "lad_expert", "latent_bisimulation_mean", "unseen_mass")


def excess_claim(
    table: pd.DataFrame, metrics: Sequence[str] = PREDICTORS, baseline: str = "excess"
) -> pd.DataFrame:
    """Test, on a study's table, whether metrics predict `target_excess` less the `baseline`.

    There is a row for each level and metric. `size` is Spearman's correlation over the targets
    with the change's magnitude, and `rise` with the signed change; the paper expects both to be
    near 1. Each has a 95% interval, and is NaN where either side is constant. `share_rising` is the
    share of targets on which the excess is above the baseline, which by default is the pooled
    sources' excess.
    """
    rows = []
    names = check_metrics(table, metrics)
    check_metrics(table, baseline)
    for level, targets in table.groupby("level"):
        change = targets["target_excess"] - targets[baseline]
        for name in names:
            row = {"level": level, "rate": targets["rate"].iloc[0], "metric": name}
            for column, outcome in (("size", change.abs()), ("rise", change)):
                found = rank_correlation(targets[name], outcome)
                row |= {
                    column: found.value,
                    f"{column}_low": found.low,
                    f"{column}_high": found.high,
                }
            rows.append(row | {"share_rising": (change > 1e-12).mean()})
    return pd.DataFrame(rows)
