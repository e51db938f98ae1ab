"""Figures of a transfer study: what compression costs, and what it buys."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewbits.report.style import COLOURS, GREY, INK, axes, colour, legend_above, plain, styled
from fewbits.transfer.intervals import mean_of
from fewbits.transfer.recommendation import scored_rows
from fewbits.transfer.table import CAUSES

RATE = "rate I(O;Z), bits"
MAX_FAMILIES = len(COLOURS)


@styled
def plot_information_curve(
    table: pd.DataFrame, level: int | None = None, ax: Axes | None = None
) -> Axes:
    """Relevance and excess information against rate, with `level` marked."""
    ax, curve = axes(ax), by_level(table)
    ax.plot(curve["rate"], curve["relevance"], "o-", label="relevance I(Z;A)")
    ax.plot(curve["rate"], curve["excess"], "o-", label="excess I(O;Z|A)")
    mark_level(ax, table, level)
    ax.set(xlabel=RATE, ylabel="bits")
    ax.legend()
    return ax


@styled
def plot_scores(
    table: pd.DataFrame,
    family: str | None = None,
    level: int | None = None,
    ax: Axes | None = None,
    *,
    legend: bool = True,
) -> Axes:
    """Mean score against rate on one family of targets, or all, beside the noise control."""
    ax = axes(ax)
    rows = scored_rows(table if family is None else table[table["family"] == family])
    curve = by_level(rows)
    scores = [mean_of(rows.loc[rows["level"] == each, "target_score"]) for each in curve.index]
    low, high = [score.low for score in scores], [score.high for score in scores]
    ax.fill_between(curve["rate"], low, high, color=colour(0), alpha=0.15, linewidth=0)
    ax.plot(curve["rate"], curve["source_score"], ":", color=GREY, label="on the sources")
    ax.plot(curve["rate"], curve["target_score"], "o-", color=colour(0), label="bottleneck")
    ax.plot(curve["rate"], curve["noise_score"], "--", color=colour(1), label="noise control")
    mark_level(ax, table, level)
    ax.set(xlabel=RATE, ylabel="score")
    ax.set_title(f"{plain(family or 'all targets', 32)} (n = {rows['target'].nunique():,})")
    if legend:
        ax.legend()
    return ax


@styled
def plot_losses(table: pd.DataFrame, level: int, ax: Axes | None = None) -> Axes:
    """Each family's mean shortfall from the optimum at one level, split by cause."""
    ax, rows = axes(ax), scored_rows(table, level=level)
    means = rows.groupby("family", sort=False)[list(CAUSES)].mean().head(2 * MAX_FAMILIES)
    places, right = np.arange(len(means)), np.zeros(len(means))
    for index, (column, cause) in enumerate(CAUSES.items()):
        lost = means[column].to_numpy()
        ax.barh(places, lost, 0.6, np.where(lost >= 0, right, 0), color=colour(index), label=cause)
        right += np.maximum(lost, 0)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(places, [plain(family, 28) for family in means.index])
    ax.set(xlabel="score lost", ylim=(len(means) - 0.5, -0.5))
    legend_above(ax)
    return ax


@styled
def plot_metric(
    table: pd.DataFrame, metric: str, level: int, ax: Axes | None = None, *, legend: bool = True
) -> Axes:
    """One metric against the score achieved at one level, with a colour for each family."""
    ax, rows = axes(ax), scored_rows(table, level=level)
    scatter_families(ax, rows, metric, "target_score", legend)
    missing = int((~np.isfinite(rows[metric])).sum())
    ax.set(xlabel=plain(metric), ylabel="score")
    if missing:
        note = f"{missing:,} not finite"
        ax.text(0.98, 0.5, note, color=GREY, ha="right", transform=ax.transAxes)
    return ax


@styled
def plot_value_errors(
    table: pd.DataFrame,
    error: str = "value_error",
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each level's "value_error" or "bellman_error" against its excess information."""
    ax, curve = axes(ax), by_level(table)
    ax.plot(curve["excess"], curve[error], "o-", label=label)
    ax.set(xlabel="excess information, bits", ylabel=error.replace("_", " "))
    return ax


def by_level(table: pd.DataFrame) -> pd.DataFrame:
    """The mean of each numeric column at each level, in order of rate."""
    return table.groupby("level").mean(numeric_only=True).sort_values("rate", kind="stable")


def mark_level(ax: Axes, table: pd.DataFrame, level: int | None) -> None:
    """Draw a thin line at a level's rate."""
    if level is not None:
        rate = table.loc[table["level"] == level, "rate"].iloc[0]
        ax.axvline(rate, color=INK, linewidth=0.7, alpha=0.5, zorder=0)


def scatter_families(ax: Axes, rows: pd.DataFrame, x: str, y: str, legend: bool) -> None:
    """Draw a point for each target. Families past the palette's end share one grey."""
    codes, families = pd.factorize(rows["family"])
    for code in range(min(len(families), MAX_FAMILIES + 1)):
        named = code < MAX_FAMILIES
        points = rows[np.minimum(codes, MAX_FAMILIES) == code]
        ax.plot(
            points[x],
            points[y],
            "o",
            color=colour(code) if named else GREY,
            alpha=0.7,
            markeredgewidth=0,
            label=plain(families[code], 28) if named else "other families",
            rasterized=len(rows) > 2000,
        )
    if legend:
        legend_above(ax)
