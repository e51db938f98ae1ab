"""Figures of a screening."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fewbits.report.style import GREY, axes, colour, legend_above, plain, styled
from fewbits.report.transfer.figures import MAX_FAMILIES, scatter_families
from fewbits.transfer.screening import VERDICTS


@styled
def plot_verdicts(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How many targets of each family get each verdict on success."""
    ax, families = axes(ax), table["family"].unique()[: 2 * MAX_FAMILIES]
    counts = pd.crosstab(table["family"], table["verdict"]).reindex(families)
    places, right = np.arange(len(families)), np.zeros(len(families))
    for verdict, shade in zip(VERDICTS, (colour(2), colour(0), "#CBD2D9", GREY), strict=True):
        if verdict in counts:
            ax.barh(places, counts[verdict], 0.6, right, color=shade, label=verdict)
            right = right + counts[verdict].to_numpy()
    ax.set_yticks(places, [plain(family, 28) for family in families])
    ax.set(xlabel="targets", ylim=(len(families) - 0.5, -0.5))
    legend_above(ax)
    return ax


@styled
def plot_distances(
    table: pd.DataFrame, x: str = "action_js", y: str = "dynamics_distance", ax: Axes | None = None
) -> Axes:
    """Each target by two of its metrics; by default, the paper's pair."""
    ax = axes(ax)
    scatter_families(ax, table, x, y, legend=True)
    ax.set(xlabel=plain(x), ylabel=plain(y))
    return ax
