"""The generalisation envelope: thresholds fitted on validation targets, judged on held-out ones."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Floats, as_number
from fewbits.errors import InputError
from fewbits.transfer.intervals import lower_limit, proportion_of
from fewbits.transfer.recommendation import scored_rows
from fewbits.transfer.table import HELD_OUT, VALIDATION

PAPER_METRICS = ("lad", "latent_bisimulation")
GROWTH = 1.25
"""Each candidate for the calibrated envelope holds this many times the targets of the last."""


def envelope(table: pd.DataFrame, metrics: Sequence[str] = PAPER_METRICS) -> pd.DataFrame:
    """The paper's Eq. 7 at each level: the least box of metrics that holds every fitted success.

    Returns a row for each level, which together are the beta-transfer frontier: the threshold
    `max_METRIC` for each metric (NaN with no success to fit), then precision and recall on the
    held-out targets, with exact 95% intervals.
    """
    names = check_metrics(table, metrics)
    rows = []
    for level, fitted, judged in _by_level(table):
        limits = fitted.loc[fitted["success"], names].max()
        inside = (judged[names] <= limits).all(axis=1).to_numpy()
        thresholds = {f"max_{name}": limits[name] for name in names}
        rows.append(level | thresholds | _judgement(inside, judged["success"].to_numpy()))
    return pd.DataFrame(rows)


def calibrated_envelope(
    table: pd.DataFrame,
    precision: float = 0.8,
    *,
    metric: str = "repeated_regret",
    confidence: float = 0.9,
) -> pd.DataFrame:
    """At each level, a threshold on one metric below which `precision` of targets succeed.

    For targets drawn independently from one distribution, a level's true precision falls short
    with probability at most `1 - confidence`. Where too few validation targets can show it, the
    envelope is empty: `threshold` is -inf. The other columns are those of `envelope`.
    """
    check_metrics(table, [metric])
    for name, value in (("precision", precision), ("confidence", confidence)):
        if as_number(value, name, low=0, high=1) in (0, 1):
            raise InputError(f"{name} must lie strictly between 0 and 1")
    rows = []
    for level, fitted, judged in _by_level(table):
        values, success = fitted[metric].fillna(np.inf).to_numpy(), fitted["success"].to_numpy()
        threshold = calibrate(values, success, precision, 1 - confidence)
        inside = (judged[metric] < threshold).to_numpy()
        judgement = _judgement(inside, judged["success"].to_numpy())
        rows.append(level | {"threshold": threshold} | judgement)
    return pd.DataFrame(rows)


def calibrate(values: Floats, success: Bools, precision: float, risk: float) -> float:
    """The widest of a few thresholds whose precision passes an exact binomial test.

    Each candidate is an order statistic. Given one, the values below it are independent draws from
    the region below it, so its test is exact. The candidates share the risk equally.
    """
    if len(values) < _fewest(precision, risk):
        return -np.inf
    tests = 1 + int(math.log(len(values) / _fewest(precision, risk), GROWTH))
    smallest = min(_fewest(precision, risk / tests), len(values))
    sizes = np.geomspace(smallest, len(values), tests).round().astype(int)
    for threshold in np.append(np.sort(values), np.inf)[sizes[::-1]]:
        inside = success[values < threshold]
        if lower_limit(int(inside.sum()), len(inside), risk / tests) >= precision:
            return float(threshold)
    return -np.inf


def check_metrics(table: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    """Return the names, if each is a numeric column of the table."""
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in names:
        if name not in table or table[name].dtype.kind != "f":
            raise InputError(f"the table has no metric {name!r}; try 'js_distortion' or 'lad'")
    return names


def _fewest(precision: float, risk: float) -> int:
    """How many successes in a row pass the test."""
    return math.ceil(math.log(risk) / math.log(precision))


def _by_level(table: pd.DataFrame) -> Iterator[tuple[dict[str, float], pd.DataFrame, pd.DataFrame]]:
    for _, rows in table.groupby("level"):
        level = {name: rows[name].iloc[0] for name in ("level", "beta", "rate")}
        yield level, scored_rows(rows, VALIDATION), scored_rows(rows, HELD_OUT)


def _judgement(inside: Bools, success: Bools) -> dict[str, float]:
    hits, accepted, successes = int((inside & success).sum()), int(inside.sum()), int(success.sum())
    columns: dict[str, float] = {
        "held_out": len(inside),
        "inside": accepted,
        "successes": successes,
    }
    for name, count in (("precision", accepted), ("recall", successes)):
        share = proportion_of(hits, count)
        columns |= {name: share.value, f"{name}_low": share.low, f"{name}_high": share.high}
    return columns
