"""Figures of trained networks: learning, transfer, and what their codes keep."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from fewbits.report.style import GREY, INK, axes, colour, plain, styled
from fewbits.transfer.intervals import mean_of

ACTION_NAMES = ("left", "right", "forward", "pick up", "drop", "toggle", "done")
HISTORY_POINTS = 100


@styled
def plot_history(
    history: pd.DataFrame, column: str = "success", ax: Axes | None = None, *, legend: bool = True
) -> Axes:
    """One column of the training log against frames: the seeds' mean, and their range."""
    ax = axes(ax)
    for shade, label, rows in variants(history):
        frames = rows["frames"].unique()
        kept = frames[:: -max(len(frames) // HISTORY_POINTS, 1)]
        spread = rows.groupby("frames")[column].agg(["mean", "min", "max"]).loc[kept]
        ax.fill_between(kept / 1e6, spread["min"], spread["max"], color=shade, alpha=0.12, lw=0)
        ax.plot(kept / 1e6, spread["mean"], color=shade, label=label, marker="o" * (len(kept) < 2))
    ax.set(xlabel="frames, millions", ylabel=plain(column.replace("_", " ")))
    if legend:
        _legend_beside(ax)
    return ax


@styled
def plot_success(results: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Success on each family, with its 95% interval, beside the noise control and random play."""
    ax, kinds = axes(ax), list(variants(results))
    families = results["family"].unique()
    places, width = np.arange(len(families)), 0.8 / len(kinds)
    for index, (shade, label, rows) in enumerate(kinds):
        table, at = by_family(rows).reindex(families), places - 0.4 + (index + 0.5) * width
        ax.bar(at, table["success"], 0.9 * width, color=shade, label=label)
        ax.vlines(at, table["low"], table["high"], color=INK, linewidth=0.8)
        if table["noise_success"].notna().any() and np.isfinite(rows["beta"].iloc[0]):
            ax.plot(at, table["noise_success"], "D", color=INK, mfc="white", label="noise control")
    uniform = by_family(results)["uniform_success"]
    ax.hlines(uniform, places - 0.45, places + 0.45, INK, ":", label="random actions")
    ax.set_xticks(places, [plain(family).replace("-", "\n") for family in families])
    ax.set(ylabel="chance of reaching the goal", ylim=(0, 1.02))
    _legend_beside(ax)
    return ax


@styled
def plot_information_plane(
    information: pd.DataFrame, curve: pd.DataFrame, ax: Axes | None = None
) -> Axes:
    """Each network beside the exact bottleneck curve, with a line to its variational rate."""
    ax = axes(ax)
    bounds = information["variational_rate"].replace(np.inf, np.nan)
    right = 1.5 * max(np.fmax(bounds, information["rate"]).max(), curve["rate"].max(), 1)
    curves = [rows for _, rows in curve.groupby("seed")] if "seed" in curve else [curve]
    for index, rows in enumerate(curves):
        exact = rows.sort_values("rate")
        points = [*exact["rate"], right], [*exact["relevance"], exact["relevance"].max()]
        ax.plot(*points, color=INK, linewidth=0.7, label=None if index else "exact optimum")
    for shade, label, rows in variants(information):
        bound = rows["variational_rate"].replace(np.inf, np.nan)
        ax.hlines(rows["relevance"], rows["rate"], bound, color=shade, linewidth=0.6, alpha=0.5)
        ax.plot(bound, rows["relevance"], "|", color=shade)
        ax.plot(rows["rate"], rows["relevance"], "o", color=shade, label=label, alpha=0.8)
    ax.plot([], [], "|", color=GREY, label="variational bound")
    ax.set_xscale("symlog", linthresh=2, linscale=1)
    ticks = [tick for tick in (0, 1, 2, 5, 10, 30, 100, 300, 1000) if tick <= right]
    ax.set_xticks(ticks, [str(tick) for tick in ticks])
    ax.set(xlabel="rate I(O;Z), bits (logarithmic above 2)", ylabel="relevance I(Z;A), bits")
    ax.set_xlim(0, right)
    _legend_beside(ax)
    return ax


@styled
def plot_latent(
    latent: pd.DataFrame, ax: Axes | None = None, *, actions: tuple[str, ...] = ACTION_NAMES
) -> Axes:
    """One network's codes, coloured by the expert's action, with the noise's typical extent."""
    ax = axes(ax)
    for action in sorted(latent["action"].unique()):
        rows = latent[latent["action"] == action]
        name = plain(actions[action]) if action < len(actions) else f"action {action}"
        ax.plot(rows["x"], rows["y"], ".", color=colour(action), alpha=0.7, label=name)
    width, height = 2 * latent[["x_scale", "y_scale"]].median()
    if width > 0:
        ax.add_patch(Ellipse((0, 0), width, height, fill=False, color=INK, label="noise, 1 s.d."))
    ax.set(xlabel="first principal axis", ylabel="second principal axis")
    _legend_beside(ax)
    return ax


def variants(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The colour, name and rows of each method and beta."""
    groups = table.groupby(
        [key for key in ("method", "beta") if key in table], sort=False, dropna=False
    )
    for index, (_, rows) in enumerate(groups):
        yield colour(index), name_of(rows), rows


def name_of(rows: pd.DataFrame) -> str:
    """What the report calls the method and beta of some rows."""
    method = rows["method"].iloc[0] if "method" in rows else "none"
    beta = rows["beta"].iloc[0]
    strength = {True: "no bottleneck", False: f"beta {beta:,.10g}"}[bool(np.isinf(beta))]
    parts = ["" if method == "none" else method, "" if np.isnan(beta) else strength]
    return plain(", ".join(filter(None, parts)) or "network")


def by_family(results: pd.DataFrame) -> pd.DataFrame:
    """Mean success on each family. Its interval is over the seeds, or over one seed's levels."""
    groups = results.groupby("family", sort=False)
    table = groups[["success", "noise_success", "uniform_success", "mean_return"]].mean()
    if results["seed"].nunique() == 1:
        return table.assign(low=groups["success_low"].mean(), high=groups["success_high"].mean())
    means = [mean_of(rows["success"]) for _, rows in groups]
    return table.assign(low=[max(m.low, 0) for m in means], high=[min(m.high, 1) for m in means])


def _legend_beside(ax: Axes) -> None:
    handles = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    ax.legend(handles.values(), handles.keys(), loc="upper left", bbox_to_anchor=(1.0, 1.0))
