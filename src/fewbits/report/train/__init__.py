"""The report of ``fewbits train``, and its figures. Each takes tables of a run or a diagnosis."""

from fewbits.report.train.figures import (
    plot_history,
    plot_information_plane,
    plot_latent,
    plot_success,
)
from fewbits.report.train.page import build

__all__ = ["build", "plot_history", "plot_information_plane", "plot_latent", "plot_success"]
