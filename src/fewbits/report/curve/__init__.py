"""The figures and report of ``fewbits curve``."""

from fewbits.report.curve.figures import plot_curve, plot_encoder, plot_split_tree
from fewbits.report.curve.page import build

__all__ = ["build", "plot_curve", "plot_encoder", "plot_split_tree"]
