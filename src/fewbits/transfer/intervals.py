"""Estimates over targets, with 95% intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True, repr=False)
class Estimate:
    """A value and its 95% interval, from `count` targets. What cannot be estimated is NaN."""

    value: float
    low: float
    high: float
    count: int

    def __repr__(self) -> str:
        return f"Estimate({self.value:.3g}, from {self.low:.3g} to {self.high:.3g}, n={self.count})"

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        interval = f" (95% interval {self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}" + ("" if np.isnan(self.low) else interval)


def mean_of(values: ArrayLike) -> Estimate:
    """The mean of the values that are not NaN, with Student's interval."""
    kept = np.asarray(values, dtype=np.float64)
    kept = kept[~np.isnan(kept)]
    count = len(kept)
    mean = float(kept.mean()) if count else np.nan
    half = np.nan
    if count > 1:
        half = float(special.stdtrit(count - 1, 0.975) * kept.std(ddof=1) / np.sqrt(count))
    return Estimate(mean, mean - half, mean + half, count)


def proportion_of(hits: int, count: int) -> Estimate:
    """A share, with the exact binomial interval of Clopper and Pearson."""
    if count == 0:
        return Estimate(np.nan, np.nan, np.nan, 0)
    low, high = lower_limit(hits, count, 0.025), 1 - lower_limit(count - hits, count, 0.025)
    return Estimate(hits / count, low, high, count)


def lower_limit(hits: int, count: int, risk: float) -> float:
    """A chance that the true one is at least, except with probability `risk`."""
    return float(special.betaincinv(hits, count - hits + 1, risk)) if hits else 0.0


def rank_correlation(first: "pd.Series[float]", second: "pd.Series[float]") -> Estimate:
    """The correlation over rows where neither is NaN, with Bonett and Wright's 95% interval."""
    # Rounding keeps noise in the last digits from ranking values that are equal.
    pairs = pd.DataFrame({"first": first, "second": second}).dropna().clip(upper=1e100).round(12)
    value, count = float(pairs.rank().corr().to_numpy()[0, 1]), len(pairs)
    if count <= 3 or np.isnan(value):
        return Estimate(value, np.nan, np.nan, count)
    # A perfect order would have no width, so it borrows that of an order with one pair swapped.
    most = 1 - 12 / (count**3 - count)
    centre = np.clip(value, -most, most)
    half = 1.96 * np.sqrt((1 + centre**2 / 2) / (count - 3))
    low, high = np.tanh(np.arctanh(centre) + np.array([-half, half])).tolist()
    return Estimate(value, min(low, value), max(high, value), count)
