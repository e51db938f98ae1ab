"""Small pieces of the sentences that reports share."""

from collections.abc import Sequence

import pandas as pd

MAX_LISTED = 6


def counted(count: int, noun: str) -> str:
    """A number with its noun: "1 target", "1,200 targets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """Items joined by commas and a last "and"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shares_by_family(rows: pd.DataFrame, flag: str) -> str:
    """A bracket with how many rows of each family have the flag, if there are a few families."""
    shares = rows.groupby("family", sort=False)[flag].agg(["sum", "size"])
    if not 1 < len(shares) <= MAX_LISTED:
        return ""
    parts = [f"{family}: {hits:,} of {size:,}" for family, hits, size in shares.itertuples()]
    return f" ({'; '.join(parts)})"
