"""Figures of a task map."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fewbits.arrays import Floats, Ints
from fewbits.report.style import GREY, INK, axes, colour, plain, styled
from fewbits.report.transfer.figures import MAX_FAMILIES
from fewbits.transfer.intervals import mean_of

MAX_NAMED = 30
MISSING = "#E4E7EB"


@styled
def plot_matrix(
    matrix: Floats,
    order: Ints | None = None,
    tasks: pd.DataFrame | None = None,
    label: str = "score",
    chosen: Sequence[int] = (),
    ax: Axes | None = None,
) -> Axes:
    """One of a `TaskMap`'s matrices, in its `order`. Bright is a high score or a small distance.

    With the map's `tasks`, a few are named and many get a strip of their families' colours. An
    arrow marks the row of each `chosen` source.
    """
    ax, size = axes(ax), len(matrix)
    order = np.arange(size) if order is None else order
    shown, score = matrix[np.ix_(order, order)], label == "score"
    shades = mpl.colormaps["viridis" if score else "viridis_r"].with_extremes(bad=MISSING)
    image = ax.imshow(shown, cmap=shades, vmin=0, vmax=1 if score else None)
    below = "min" if (shown < 0).any() else "neither"
    ax.figure.colorbar(image, ax=ax, label=plain(label), shrink=0.7, extend=below)
    ax.set(xlabel="target", ylabel="source", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    if tasks is not None and size <= MAX_NAMED:
        names = [plain(name, 24) for name in tasks["name"].iloc[order]]
        ax.set_xticks(range(size), names, rotation=90)
        ax.set_yticks(range(size), names)
    elif tasks is not None:
        _mark_families(ax, tasks["family"], order)
    rows = np.argsort(order)[list(chosen)]
    (arrows,) = ax.plot(np.full(len(rows), 1.02), rows, "<", transform=ax.get_yaxis_transform())
    arrows.set(color=INK, clip_on=False, in_layout=False)
    return ax


@styled
def plot_grades(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each target's score in a benchmark, easiest first, and each grade's mean and interval."""
    ax = axes(ax)
    for grade in table["grade"].unique():
        rows = table[table["grade"] == grade]
        score, places = mean_of(rows["score"]), np.linspace(-0.3, 0.3, len(rows) + 2)[1:-1]
        ax.plot(grade + places, rows["score"], "o", color=colour(0), alpha=0.45, markeredgewidth=0)
        ax.plot([grade, grade], [score.low, score.high], color=INK)
    means = table.groupby("grade")["score"].mean()
    ax.plot(means, "o-", color=INK)
    ax.update_datalim([(1, 0), (1, 1)])
    ax.autoscale_view()
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="grade, given before training", ylabel="score achieved")
    return ax


def _mark_families(ax: Axes, families: "pd.Series[str]", order: Ints) -> None:
    codes, names = pd.factorize(families)
    if len(names) == 1:
        return
    shades = [colour(code) for code in range(MAX_FAMILIES)] + [GREY]
    pixels = mpl.colors.to_rgba_array(shades)[np.minimum(codes[order], MAX_FAMILIES)]
    for strip, box in (
        (pixels[None], (0, 1.008, 1, 0.025)),
        (pixels[:, None], (-0.033, 0, 0.025, 1)),
    ):
        inset = ax.inset_axes(box)
        inset.imshow(strip, aspect="auto", interpolation="nearest")
        inset.set_axis_off()
    labels = [plain(name, 20) for name in names[:MAX_FAMILIES]]
    labels += ["other families"] * (len(names) > MAX_FAMILIES)
    handles = [Patch(color=shade, label=text) for shade, text in zip(shades, labels, strict=False)]
    ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1.035), ncols=3)
    ax.yaxis.labelpad = 16
