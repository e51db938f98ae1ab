"""Figures of a compression curve, of its splits, and of one encoder."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from fewbits.arrays import Floats
from fewbits.report.style import GREY, INK, axes, colour, plain, styled

MAX_ROWS = 40
MAX_COLUMNS = 24


class Tabular(Protocol):
    """A result of the solvers, such as a `Curve` or a `SplitTree`."""

    def to_frame(self) -> pd.DataFrame:
        """Its table."""


@styled
def plot_curve(
    curve: Tabular | pd.DataFrame,
    *,
    information: float | None = None,
    hard: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw relevance against rate for a bottleneck curve, or rate against distortion for R(D).

    `information` is I(X;Y), the ceiling. `hard` holds points of the deterministic bottleneck.
    """
    ax, points = axes(ax), _frame(curve).sort_values("rate")
    marker = "o" if len(points) <= 64 else ""
    if "relevance" not in points:
        ax.plot(points["distortion"], points["rate"], marker=marker, clip_on=False)
        ax.set(xlabel="mean distortion", ylabel="rate I(X;Z), bits", ylim=(0, None))
        return ax
    ax.plot(points["rate"], points["relevance"], marker=marker, label="bottleneck", clip_on=False)
    if len(shared := points[points["time_shared"]]):
        ax.plot(shared["rate"], shared["relevance"], "o", c=colour(0), mfc="w", label="time-shared")
    if hard is not None:
        ax.plot(hard["rate"], hard["relevance"], "s", color=colour(1), label="hard partitions")
    if information:
        bend, end = min(information, points["rate"].max()), points["rate"].max()
        ax.plot([0, bend, end], [0, bend, bend], ":", color=GREY, label="limit: min(rate, I(X;Y))")
    ax.set(xlabel="rate I(X;Z), bits", ylabel="relevance I(Z;Y), bits")
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.legend(loc="lower right")
    return ax


@styled
def plot_split_tree(tree: Tabular | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each code as a line from the beta at which it splits off. Heavier codes are thicker."""
    ax, branches = axes(ax), _frame(tree).set_index("code")
    height = {code: -place for place, code in enumerate(_depth_first(branches, 0))}
    last = max(branches["beta"].max(), branches["ends"].replace(np.inf, 0).max(), 1.05)
    left, right = last**-0.04, last**1.12
    for code, branch in zip(branches.index, branches.to_dict("records"), strict=True):
        start, stop, level = max(branch["beta"], left), min(branch["ends"], right), height[code]
        ax.plot(
            [start, stop],
            [level, level],
            color=colour(0),
            lw=1 + 7 * branch["mass"],
            solid_capstyle="butt",
        )
        if code:
            ax.plot([start, start], [height[int(branch["parent"])], level], color=GREY, lw=0.8)
            ax.annotate(f"{start:.4g}", (start, level), (3, 4), textcoords="offset points", size=7)
        if stop < right:
            ax.plot(stop, level, "x", color=INK)
    names = branches.index.map("code {}".format)
    if "typical_y" in branches:
        names = pd.Index([plain(name, 20) for name in branches["typical_y"]])
    shares = zip(names, branches["mass"], branches["ends"], strict=True)
    labels = [f"{name} ({mass:.0%})" if ends == np.inf else "" for name, mass, ends in shares]
    ax.set_yticks([height[code] for code in branches.index], labels)
    ax.tick_params(axis="y", left=False, labelleft=False, labelright=True)
    ax.set(xscale="log", xlabel="beta", xlim=(left, right), ylim=(0.4 - len(height), 0.9))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if last < 300 else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda beta, _: f"{beta:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.spines["left"].set_visible(False)
    return ax


@styled
def plot_encoder(
    encoder: Floats,
    *,
    source: Floats | None = None,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an encoder or channel p(z|x), with its codes in the order of the inputs that use them.

    Of a large one, only the heaviest inputs under `source` and their main codes are drawn, and
    the inputs are grouped by code.
    """
    ax, weights = axes(ax), np.ones(len(encoder)) if source is None else source
    shown = np.sort(np.argsort(-weights, kind="stable")[:MAX_ROWS])
    use = encoder[shown].sum(axis=0)
    codes = np.argsort(-use, kind="stable")[: min(MAX_COLUMNS, np.count_nonzero(use > 1e-6))]
    codes = codes[np.argsort(np.arange(len(shown)) @ encoder[shown][:, codes] / use[codes])]
    if len(encoder) > MAX_ROWS:
        shown = shown[np.argsort(encoder[shown][:, codes].argmax(axis=1), kind="stable")]
    image = ax.imshow(
        encoder[shown][:, codes].T,
        cmap="Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
    )
    inputs = [plain(x if rows is None else rows[x], 14) for x in shown]
    ax.set_xticks(range(len(shown)), inputs, rotation=90, size=7)
    ax.set_yticks(
        range(len(codes)),
        [plain(f"z{z}" if columns is None else columns[z], 24) for z in codes],
        size=7,
    )
    ax.set_xlabel(
        "input"
        if len(shown) == len(encoder)
        else f"the {len(shown)} heaviest of {len(encoder):,} inputs"
    )
    if (hidden := np.count_nonzero(use > 1e-6) - len(codes)) > 0:
        ax.set_ylabel(f"{hidden:,} lighter codes not shown")
    ax.figure.colorbar(image, ax=ax, label="p(z|x)", ticks=[0, 0.5, 1], pad=0.02)
    return ax


def _frame(result: Tabular | pd.DataFrame) -> pd.DataFrame:
    return result if isinstance(result, pd.DataFrame) else result.to_frame()


def _depth_first(branches: pd.DataFrame, code: int) -> list[int]:
    """Order codes so that no lines cross: the latest child sits next to its parent."""
    children = branches.index[branches["parent"].fillna(-1) == code][::-1]
    return [code, *(below for child in children for below in _depth_first(branches, child))]
