"""The report of ``fewbits generalize``, and its figures. Each takes one of the result's tables."""

from fewbits.report.generalize.figures import (
    plot_excess,
    plot_excess_change,
    plot_gaps,
    plot_losses,
    plot_regrets,
)
from fewbits.report.generalize.page import build

__all__ = ["build", "plot_excess", "plot_excess_change", "plot_gaps", "plot_losses", "plot_regrets"]
