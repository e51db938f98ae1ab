"""Spearman's rank correlation, with an interval."""

import numpy as np
import pandas as pd

from fewbits.transfer.intervals import Estimate


def rank_correlation(first: "pd.Series[float]", second: "pd.Series[float]") -> Estimate:
    """The correlation over rows where neither is NaN, with Bonett and Wright's 95% interval."""
    # Rounding keeps noise in the last digits from ranking values that are equal.
    pairs = pd.DataFrame({"first": first, "second": second}).dropna().clip(upper=1e100).round(12)
    value, count = float(pairs.rank().corr().to_numpy()[0, 1]), len(pairs)
    if count <= 3 or not abs(value) < 1:
        return Estimate(value, np.nan, np.nan, count)
    half = 1.96 * np.sqrt((1 + value**2 / 2) / (count - 3))
    low, high = np.tanh(np.arctanh(value) + np.array([-half, half])).tolist()
    return Estimate(value, low, high, count)
