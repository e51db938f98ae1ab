"""Tests across subjects. A subject counts once, however many blocks they played."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from fewbits.arrays import Floats

COMPARED = ("complexity", "reward", "shortfall", "excess_shortfall", "rt")
MAX_COMPARED_CONDITIONS = 12
TEST_COLUMNS = ["estimate", "low", "high", "t", "df", "p"]


def mean_test(values: Floats, confidence: float) -> dict[str, float]:
    """The mean with its Student interval, and the two-sided test that it is 0."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return _student(values[0] if len(values) else np.nan, np.nan, np.nan, confidence)
    return _student(values.mean(), _squared_error(values), len(values) - 1, confidence)


def summarise(points: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Each measure's mean over the subjects of each condition."""
    rows = [
        {"condition": condition, "measure": name, "subjects": part[name].count()}
        | mean_test(part[name].to_numpy(), confidence)
        for condition, part in points.groupby("condition", sort=False)
        for name in COMPARED
        if name in points
    ]
    columns = ["condition", "measure", "subjects", "estimate", "low", "high"]
    return pd.DataFrame(rows)[columns].rename(columns={"estimate": "mean"})


def compare_conditions(points: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Second minus first, for each pair of conditions, with Holm's correction within a measure."""
    conditions = list(points["condition"].unique())
    pairs = list(combinations(conditions, 2)) if len(conditions) <= MAX_COMPARED_CONDITIONS else []
    rows = []
    for name in (name for name in COMPARED if name in points):
        wide = points.pivot(index="subject", columns="condition", values=name)
        tests = [_difference(wide[first], wide[second], confidence) for first, second in pairs]
        adjusted = _holm([test["p"] for _, _, test in tests])
        rows += [
            [name, *pair, kind, subjects, *test.values(), p]
            for pair, (kind, subjects, test), p in zip(pairs, tests, adjusted, strict=True)
        ]
    columns = ["measure", "first", "second", "test", "subjects", *TEST_COLUMNS, "p_holm"]
    return pd.DataFrame(rows, columns=columns).rename(columns={"estimate": "difference"})


def time_per_bit(points: pd.DataFrame, groups: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """The slope of mean response time on complexity: between subjects, and within them."""
    rows = []
    if "rt" in points:
        for condition, part in points.dropna(subset="rt").groupby("condition", sort=False):
            if len(part) > 2 and part["complexity"].var() > 0:
                test = _slope(part["complexity"].to_numpy(), part["rt"].to_numpy(), confidence)
                rows.append(["between subjects", condition, len(part), *test.values()])
        if within := _slope_within(groups.dropna(subset="rt"), confidence):
            rows.append(["within subjects", "all", within["df"] + 1, *within.values()])
    table = pd.DataFrame(rows, columns=["scope", "condition", "subjects", *TEST_COLUMNS])
    return table.rename(columns={"estimate": "slope"}).astype({"subjects": np.int64})


def _difference(
    first: pd.Series, second: pd.Series, confidence: float
) -> tuple[str, int, dict[str, float]]:
    """Paired if most subjects are in both conditions; else Welch's, on those in only one."""
    both = first.notna() & second.notna()
    if 2 * both.sum() >= min(first.count(), second.count()):
        return "paired", both.sum(), mean_test((second - first).to_numpy(), confidence)
    one, other = first[~both].dropna().to_numpy(), second[~both].dropna().to_numpy()
    variance = freedom = np.nan
    if min(len(one), len(other)) > 1:
        parts = np.array([_squared_error(one), _squared_error(other)])
        variance, spread = parts.sum(), (parts**2 / [len(one) - 1, len(other) - 1]).sum()
        freedom = variance**2 / spread if spread else np.nan
    test = _student(other.mean() - one.mean(), variance, freedom, confidence)
    return "Welch", len(one) + len(other), test


def _slope(x: Floats, y: Floats, confidence: float) -> dict[str, float]:
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    variance = np.sum((y - slope * x) ** 2) / (len(x) - 2) / (x @ x)
    return _student(slope, variance, len(x) - 2, confidence)


def _slope_within(groups: pd.DataFrame, confidence: float) -> dict[str, float]:
    """One slope about each subject's own means, with errors clustered by subject."""
    subjects = groups["subject"]
    x, y = (groups[c] - groups[c].groupby(subjects).transform("mean") for c in ("complexity", "rt"))
    squares, products = (x * x).groupby(subjects).sum(), (x * y).groupby(subjects).sum()
    count = int((squares > 1e-20).sum())
    if count < 2:
        return {}
    slope = products.sum() / squares.sum()
    variance = ((products - slope * squares) ** 2).sum() / squares.sum() ** 2 * count / (count - 1)
    return _student(slope, variance, count - 1, confidence)


def _squared_error(values: Floats) -> float:
    return float(values.var(ddof=1) / len(values))


def _student(value: float, variance: float, freedom: float, confidence: float) -> dict[str, float]:
    error = np.sqrt(variance)
    margin = error * special.stdtrit(freedom, (1 + confidence) / 2)
    t = value / error if error > 0 else np.nan
    numbers = value, value - margin, value + margin, t, freedom, 2 * special.stdtr(freedom, -abs(t))
    return dict(zip(TEST_COLUMNS, map(float, numbers), strict=True))


def _holm(p_values: Sequence[float]) -> Floats:
    p = np.array(p_values, dtype=np.float64)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1.0)
    return p
