"""One look for every figure."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B4C9A", "#8C6D31")
INK = "#1F2933"
GREY = "#7B8794"

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # A fixed title skips a costly search for overlaps.
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # The browser draws the text, in any script.
    "svg.hashsalt": "fewbits",
    "text.color": INK,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


def house_style() -> AbstractContextManager[None]:
    """Apply the style for a while, leaving the user's own settings as they were."""
    return mpl.rc_context(_STYLE)


def styled(plot: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Decorate a public plot function, so that it draws in the house style."""

    @functools.wraps(plot)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        with house_style():
            return plot(*args, **kwargs)

    return draw


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Reports never need its global state or a backend.

    return pyplot.subplots(figsize=(5.6, 3.6), layout="constrained")[1]


def panels(
    count: int = 1,
    *,
    columns: int = 3,
    size: tuple[float, float] | None = None,
    share_x: bool = False,
    share_y: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure for a report, with `count` axes in rows. `size` is one panel's, in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    width, height = size or {1: (6.0, 3.6), 2: (4.5, 3.3)}.get(columns, (9.0 / columns, 2.6))
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=share_x, sharey=share_y, squeeze=False)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def legend_above(ax: Axes) -> None:
    """Put a compact legend in one row above the axes, where it hides no data."""
    spacing = {"handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 0.9, "borderpad": 0}
    ax.legend(loc="lower left", bbox_to_anchor=(-0.03, 1), ncols=4, **spacing)


def colour(index: int) -> str:
    """The palette's colour for a series."""
    return COLOURS[index % len(COLOURS)]


def plain(text: object, limit: int = 40) -> str:
    """A user's text as a label: shortened, not read as mathematics, not hidden from a legend."""
    label = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(label) > limit:
        label = label[: limit - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return (" " if label.startswith("_") else "") + label.replace("$", r"\$")
