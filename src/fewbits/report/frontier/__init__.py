"""The figures and the page of ``fewbits frontier``."""

from fewbits.report.frontier.figures import plot_actions, plot_bits, plot_frontier, plot_level
from fewbits.report.frontier.page import build

__all__ = ["build", "plot_actions", "plot_bits", "plot_frontier", "plot_level"]
