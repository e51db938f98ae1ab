"""The report and figures of ``fewbits explore``."""

from fewbits.report.explore.figures import plot_rate, plot_regret, plot_spectrum
from fewbits.report.explore.page import build

__all__ = ["build", "plot_rate", "plot_regret", "plot_spectrum"]
