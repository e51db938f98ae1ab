"""Figures of the generalisation envelope."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fewbits.report.style import GREY, axes, colour, legend_above, styled
from fewbits.report.transfer.figures import RATE
from fewbits.transfer import envelope
from fewbits.transfer.envelopes import PAPER_METRICS
from fewbits.transfer.recommendation import scored_rows
from fewbits.transfer.table import HELD_OUT


@styled
def plot_envelope(table: pd.DataFrame, level: int, ax: Axes | None = None) -> Axes:
    """The paper's envelope at one level, fitted on validation targets, over the held-out ones."""
    ax, (x, y) = axes(ax), PAPER_METRICS
    limits = envelope(table[table["level"] == level]).iloc[0]
    if pd.notna(limits[f"max_{x}"]):
        corner = limits[f"max_{x}"], limits[f"max_{y}"]
        ax.add_patch(Rectangle((0, 0), *corner, color=colour(0), alpha=0.15, label="envelope"))
    rows = scored_rows(table, HELD_OUT, level)
    won, lost = rows[rows["success"]], rows[~rows["success"]]
    ax.plot(lost[x], lost[y], "x", color=GREY, label="fails")
    ax.plot(won[x], won[y], "o", color=colour(0), label="transfers")
    ax.set(xlabel="latent-action divergence, bits", ylabel="latent bisimulation")
    legend_above(ax)
    return ax


@styled
def plot_transfer_frontier(frontier: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The beta-transfer frontier: at each level, who is inside the envelope and who transfers.

    `frontier` is the result of `envelope` or `calibrated_envelope`.
    """
    ax, rows = axes(ax), frontier.sort_values("rate")
    inside = rows["inside"] / rows["held_out"]
    ax.plot(rows["rate"], rows["successes"] / rows["held_out"], "o-", label="transfer")
    ax.plot(rows["rate"], inside, "s--", label="inside")
    ax.plot(rows["rate"], inside * rows["precision"].fillna(0), ":", label="both")
    ax.set(xlabel=RATE, ylabel="share of held-out targets", ylim=(-0.03, 1.03))
    legend_above(ax)
    return ax
