"""The figures and report of ``fewbits behavior``."""

from fewbits.report.behavior.figures import (
    plot_confusion,
    plot_frontier,
    plot_recovery,
    plot_response_times,
    plot_selection,
    plot_shortfall,
    plot_windows,
)
from fewbits.report.behavior.page import build

__all__ = [
    "build",
    "plot_confusion",
    "plot_frontier",
    "plot_recovery",
    "plot_response_times",
    "plot_selection",
    "plot_shortfall",
    "plot_windows",
]
