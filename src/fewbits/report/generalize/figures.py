"""Figures of a generalisation experiment. The default `level` is the lossless one."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from fewbits.report.style import GREY, INK, axes, colour, plain, styled
from fewbits.report.transfer.figures import scatter_families
from fewbits.transfer.generalization.regrets import RULES

DRAWS = "demonstrations n"


@styled
def plot_gaps(
    table: pd.DataFrame, level: int | None = None, ax: Axes | None = None, *, legend: bool = True
) -> Axes:
    """The gap between training and true loss as n grows, beside the heuristic and the bound."""
    ax, means = axes(ax), _means(table, level)
    ax.plot(means["gap_bound"], "-", color=colour(2), label="PAC-Bayes bound")
    ax.plot(means["heuristic"], "--", color=colour(1), label="the paper's heuristic")
    ax.plot(means["gap"], "o-", color=colour(0), label="gap on the sources")
    ax.plot(means["target_gap"], ":", color=GREY, label="gap to the targets")
    ax.set(xlabel=DRAWS, ylabel="gap in loss")
    _log_axes(ax)
    if legend:
        ax.legend()
    return ax


@styled
def plot_losses(
    table: pd.DataFrame,
    level: int | None = None,
    prior_loss: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The training loss, the true loss and its proved limit, with a line at the prior's loss."""
    ax, means = axes(ax), _means(table, level)
    ax.plot(means["loss_high"], "-", color=colour(2), label="proved limit")
    ax.plot(means["source_loss"], "o-", color=colour(0), label="true loss")
    ax.plot(means["empirical_loss"], "--", color=colour(3), label="training loss")
    if prior_loss is not None:
        ax.axhline(prior_loss, color=INK, linewidth=0.8, label="uniform policy")
    ax.set(xlabel=DRAWS, ylabel="loss on the sources")
    _log_axes(ax)
    ax.legend()
    return ax


@styled
def plot_excess(table: pd.DataFrame, level: int | None = None, ax: Axes | None = None) -> Axes:
    """A learned encoder's excess information on its own sample, the sources and the targets."""
    ax, means = axes(ax), _means(table, level)
    ax.plot(means["excess"], "--", color=colour(3), label="on the sample")
    ax.plot(means["source_excess"], "o-", color=colour(0), label="on the sources")
    ax.plot(means["target_excess"], ":", color=GREY, label="on the targets")
    ax.set(xlabel=DRAWS, ylabel="excess information, bits", xscale="log")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend()
    return ax


@styled
def plot_excess_change(
    targets: pd.DataFrame, metric: str, level: int, ax: Axes | None = None, *, legend: bool = True
) -> Axes:
    """Each target's change in excess information against a metric."""
    ax, rows = axes(ax), targets[targets["level"] == level]
    rows = rows.assign(change=rows["target_excess"] - rows["source_excess"])
    ax.axhline(0, color=INK, linewidth=0.8)
    scatter_families(ax, rows, metric, "change", legend)
    ax.set(xlabel=plain(metric), ylabel="change in excess information, bits")
    return ax


@styled
def plot_regrets(
    regrets: pd.DataFrame, outcome: str = "target_score", ax: Axes | None = None
) -> Axes:
    """Each rule's mean regret in "target_score" or "source_loss", with its 95% interval."""
    ax, sizes = axes(ax), regrets["draws"].unique()
    for index, rule in enumerate(RULES):
        rows = regrets[(regrets["outcome"] == outcome) & (regrets["rule"] == rule)]
        places = np.arange(len(sizes)) + 0.15 * (index - 1)
        ax.vlines(places, rows["low"], rows["high"], color=colour(index))
        ax.plot(places, rows["regret"], "o", color=colour(index), label=rule)
    ax.axhline(0, color=INK, linewidth=0.8)
    ax.set_xticks(np.arange(len(sizes)), [f"{size:,}" for size in sizes])
    ax.set(xlabel=DRAWS, ylabel=f"regret in {outcome.replace('_', ' ')}")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return ax


def _means(table: pd.DataFrame, level: int | None) -> pd.DataFrame:
    rows = table[table["level"] == (table["level"].max() if level is None else level)]
    return rows.groupby("draws").mean()


def _log_axes(ax: Axes) -> None:
    """Zeros are left out of the lines, and minor ticks, which are slow to draw, out of the axes."""
    ax.set_xscale("log")
    if any((np.asarray(line.get_ydata()) > 0).any() for line in ax.lines):
        ax.set_yscale("log", nonpositive="mask")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_locator(NullLocator())
