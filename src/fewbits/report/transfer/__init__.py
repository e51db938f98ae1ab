"""The report of ``fewbits transfer``, and its figures. Each takes a study's table."""

from fewbits.report.transfer.envelopes import plot_envelope, plot_transfer_frontier
from fewbits.report.transfer.figures import (
    plot_information_curve,
    plot_losses,
    plot_metric,
    plot_scores,
    plot_value_errors,
)
from fewbits.report.transfer.page import build

__all__ = [
    "build",
    "plot_envelope",
    "plot_information_curve",
    "plot_losses",
    "plot_metric",
    "plot_scores",
    "plot_transfer_frontier",
    "plot_value_errors",
]
