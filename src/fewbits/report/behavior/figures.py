"""Figures of behaviour. Each takes the tables of an `Analysis`, `Fits` or `Recovery`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewbits.behavior.recovery import RECOVERED
from fewbits.errors import InputError
from fewbits.report.style import COLOURS, GREY, INK, axes, colour, plain, styled

COMPLEXITY = "policy complexity, bits"
LABELS = {"complexity": COMPLEXITY, "reward": "mean reward", "shortfall": "shortfall"}
MAX_VECTOR_POINTS = 2000


@styled
def plot_frontier(
    points: pd.DataFrame,
    frontiers: pd.DataFrame,
    condition: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Participants against the frontier, in one condition or in all."""
    ax = axes(ax)
    names = list(points["condition"].unique())
    if condition is not None and condition not in names:
        raise InputError(f"there is no condition {condition!r}; use one of {names}")
    for name in names if condition is None else [condition]:
        shade, curve = colour(names.index(name)), frontiers[frontiers["condition"] == name]
        line = shade if condition is None and len(names) > 1 else INK
        band = curve["complexity"], curve["low"], curve["high"]
        ax.fill_between(*band, color=line, alpha=0.12, lw=0)
        ax.plot(curve["complexity"], curve["reward"], color=line, zorder=3)
        _scatter(ax, points[points["condition"] == name], "reward", shade, name)
    ax.set(xlabel=COMPLEXITY, ylabel=LABELS["reward"])
    if condition is None and len(names) > 1:
        ax.legend(loc="lower right")
    return ax


@styled
def plot_shortfall(points: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Shortfall against complexity, for participants and for optimal agents on their trials."""
    ax = axes(ax)
    ax.axhline(0, color=GREY, lw=0.8)
    if "shortfall_optimal" in points:
        _scatter(ax, points, "shortfall_optimal", GREY, "optimal agents", marker="x")
    for name, shade, part in _by_condition(points):
        _scatter(ax, part, "shortfall", shade, "participants" if name == "all" else name)
    ax.set(xlabel=COMPLEXITY, ylabel="shortfall (reward per trial)")
    _legend_beside(ax)
    return ax


@styled
def plot_response_times(points: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Mean response time against complexity, with each condition's least-squares line."""
    ax = axes(ax)
    for name, shade, part in _by_condition(points.dropna(subset="rt")):
        _scatter(ax, part, "rt", shade, name)
        if len(part) > 2 and part["complexity"].var() > 1e-12:
            ax.plot(
                *np.polynomial.Polynomial.fit(part["complexity"], part["rt"], 1).linspace(2),
                color=shade,
            )
    ax.set(xlabel=COMPLEXITY, ylabel="mean response time")
    if points["condition"].nunique() > 1:
        _legend_beside(ax)
    return ax


@styled
def plot_windows(
    windows: pd.DataFrame, measure: str = "complexity", ax: Axes | None = None
) -> Axes:
    """A measure's mean over groups in each sliding window, with one standard error either side."""
    ax = axes(ax)
    for name, shade, part in _by_condition(windows, "in_condition"):
        course = part.groupby("last_trial")[measure].agg(["mean", "sem", "size"])
        # The last windows are reached by few groups, and their mean would jump.
        course = course[course["size"] >= course["size"].max() / 2]
        low, high = course["mean"] - course["sem"], course["mean"] + course["sem"]
        ax.fill_between(course.index, low, high, color=shade, alpha=0.2, lw=0)
        marker = "o" if len(course) < 20 else None
        ax.plot(course["mean"], color=shade, marker=marker, label=plain(name))
    ax.set(xlabel="last trial of the window", ylabel=LABELS.get(measure, measure))
    return ax


@styled
def plot_selection(selection: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's estimated frequency and protected exceedance probability."""
    ax = axes(ax)
    rows = np.arange(len(selection))
    ax.barh(rows - 0.2, selection["frequency"], 0.4, label="share of subjects")
    ax.barh(rows + 0.2, selection["protected_exceedance"], 0.4, label="protected exceedance")
    ax.set_yticks(rows, [plain(name) for name in selection["model"]])
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


@styled
def plot_recovery(parameters: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rank correlation of true and fitted values, for each model's parameters."""
    ax = axes(ax)
    rows = np.arange(len(parameters))
    shades = np.where(parameters["recovered"], colour(0), colour(1)).tolist()
    ax.barh(rows, parameters["correlation"], 0.7, color=shades)
    ax.axvline(RECOVERED, color=INK, lw=0.8, ls="--")
    ax.set_yticks(rows, parameters["model"] + ": " + parameters["parameter"], fontsize=8)
    ax.set(xlabel="rank correlation of true and fitted", ylim=(len(rows) - 0.5, -0.5))
    ax.set_xlim(min(parameters["correlation"].min(), 0), 1)
    return ax


@styled
def plot_confusion(confusion: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often BIC selects each model, for the agents simulated from each."""
    ax = axes(ax)
    names = list(confusion["model"].unique())
    shares = confusion["share"].to_numpy().reshape(len(names), len(names))
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for (row, column), share in np.ndenumerate(shares):
        shade = "white" if share > 0.55 else INK
        ax.text(column, row, f"{share:.0%}", ha="center", va="center", color=shade)
    ax.set_xticks(range(len(names)), names, rotation=30, ha="right")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="selected", ylabel="simulated")
    return ax


def _by_condition(
    table: pd.DataFrame, column: str = "condition"
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each condition's name, colour and rows. More conditions than colours are drawn as one."""
    if table[column].nunique() > len(COLOURS):
        yield "all", colour(0), table
        return
    for index, (name, part) in enumerate(table.groupby(column, sort=False)):
        yield str(name), colour(index), part


def _scatter(
    ax: Axes, points: pd.DataFrame, measure: str, shade: str, label: str, marker: str = "o"
) -> None:
    crowded = len(points) > 150
    ax.plot(
        points["complexity"],
        points[measure],
        marker,
        color=shade,
        ms=3 if crowded else 4.5,
        mew=0.7 if marker == "x" else 0,
        alpha=0.45 if crowded else 0.75,
        label=plain(label),
        rasterized=len(points) > MAX_VECTOR_POINTS,
    )


def _legend_beside(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.2)
