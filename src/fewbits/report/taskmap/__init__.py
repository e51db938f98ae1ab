"""The report of ``fewbits taskmap``, and its figures."""

from fewbits.report.taskmap.figures import plot_grades, plot_matrix
from fewbits.report.taskmap.page import build

__all__ = ["build", "plot_grades", "plot_matrix"]
