"""The report of ``fewbits estimate``, and its figures. Each takes an estimation's table."""

from fewbits.report.estimate.figures import plot_levels, plot_targets
from fewbits.report.estimate.page import build

__all__ = ["build", "plot_levels", "plot_targets"]
