"""Spearman's rank correlation, with an interval."""

import numpy as np
import pandas as pd

from fewbits.transfer.intervals import Estimate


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
