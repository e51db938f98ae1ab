"""The report of ``fewbits screen``, and its figures. Each takes a screening's table."""

from fewbits.report.screen.figures import plot_distances, plot_verdicts
from fewbits.report.screen.page import build

__all__ = ["build", "plot_distances", "plot_verdicts"]
