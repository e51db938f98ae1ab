"""Figures of estimates from logs, with their intervals and brackets."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewbits.errors import InputError
from fewbits.report.style import COLOURS, INK, axes, colour, plain, styled

MAX_ROWS = 24


def ranked_targets(table: pd.DataFrame, most: int | None = None) -> list[str]:
    """The targets from the least `action_js` up, thinned evenly if there are over `most`."""
    rows = table[table["metric"] == "action_js"].sort_values("estimate", kind="stable")
    count = min(most or len(rows), len(rows))
    return rows["target"].iloc[np.linspace(0, len(rows) - 1, count).round().astype(int)].tolist()


@styled
def plot_targets(table: pd.DataFrame, metric: str = "action_js", ax: Axes | None = None) -> Axes:
    """A metric that needs no encoder: each target's estimate, bracket (a band) and interval."""
    ax, names = axes(ax), ranked_targets(table, MAX_ROWS)
    rows = _rows(table[table["level"].isna()], metric).set_index("target").loc[names]
    ends = rows[["estimate", "low", "high", "least", "most"]]
    edge = 1.15 * np.max(ends.to_numpy(), where=np.isfinite(ends.to_numpy()), initial=1e-3)
    places, shown, endless = np.arange(len(rows)), ends.clip(upper=edge), np.isinf(ends["high"])
    ax.hlines(places, shown["least"], shown["most"], colour(0), linewidth=7, alpha=0.25)
    ax.hlines(places, shown["low"], shown["high"], colour(0), linewidth=1.2)
    ax.plot(
        shown["high"][endless],
        places[endless],
        ">",
        color=colour(0),
        clip_on=False,
        in_layout=False,
    )
    ax.plot(ends["estimate"], places, "o", color=INK, clip_on=False, in_layout=False)
    ax.set_yticks(places, [plain(name, 24) for name in names])
    ax.set(xlabel=metric, xlim=(0, edge), ylim=(len(rows) - 0.5, -0.5))
    return ax


@styled
def plot_levels(
    table: pd.DataFrame,
    metric: str = "js_distortion",
    ax: Axes | None = None,
    *,
    legend: bool = True,
) -> Axes:
    """A metric against the sources' rate, with its interval as a band, for up to eight targets."""
    ax, rows = axes(ax), _rows(table[table["level"].notna()], metric)
    rates = _rows(table, "rate").set_index("level")["estimate"]
    rows = rows.assign(rate=rows["level"].map(rates)).sort_values("rate")
    lines = [(INK, "sources", rows)]
    if rows["target"].isin(names := ranked_targets(table, len(COLOURS))).any():
        lines = [(colour(i), name, rows[rows["target"] == name]) for i, name in enumerate(names)]
    for shade, name, line in lines:
        ax.fill_between(line["rate"], line["low"], line["high"], color=shade, alpha=0.15, lw=0)
        ax.plot(line["rate"], line["estimate"], "o-", color=shade, label=plain(name, 24))
    ax.set(xlabel="rate I(O;Z), bits", ylabel=metric)
    if legend:
        ax.legend()
    return ax


def _rows(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    rows = table[table["metric"] == metric]
    if rows.empty:
        known = ", ".join(table["metric"].unique()) or "none, since no level was fitted"
        raise InputError(f"this figure cannot show {metric!r}; its metrics are {known}")
    return rows
