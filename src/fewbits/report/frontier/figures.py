"""The figures of a frontier run. Each takes the run, as `fewbits.load` opens it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fewbits.arrays import Floats, Ints
from fewbits.report.findings import Findings
from fewbits.report.frontier.levels import Level, action_names, by_place, curve_of, grid_of
from fewbits.report.grid import plot_codes, plot_policy, plot_values
from fewbits.report.style import COLOURS, GREY, axes, colour, plain, styled

MAX_BARS = 24
MAX_ARROWED_CELLS = 1600


@styled
def plot_frontier(run: Findings, ax: Axes | None = None) -> Axes:
    """Draw the expected return against the rate, with any extra levels as diamonds."""
    ax, curve = axes(ax), curve_of(run)
    ax.axhline(run.facts["optimal_return"], color=GREY, lw=1, ls="--", label="optimal return")
    ax.plot(curve["rate"], curve["expected_return"], "o-", color=COLOURS[0], label="frontier")
    for rows, label, look in (
        (curve[curve["mixed"]], "blend across a jump", {"mec": COLOURS[0], "mfc": "white"}),
        (run.results.drop(curve.index), "asked for", {"marker": "D", "color": COLOURS[1], "ms": 6}),
    ):
        if len(rows):
            ax.plot(
                rows["rate"], rows["expected_return"], ls="", label=label, **{"marker": "o"} | look
            )
    ax.set(xlabel="rate (bits a step)", ylabel="expected return")
    ax.legend(loc="lower right")
    return ax


@styled
def plot_actions(run: Findings, ax: Axes | None = None) -> Axes:
    """Draw how often each action is taken along the frontier."""
    ax, curve = axes(ax), curve_of(run).sort_values("rate", kind="stable")
    shares, names, colours = _grouped(run, run.arrays["marginal"][curve["level"]])
    ax.stackplot(curve["rate"], shares.T, labels=names, colors=colours, alpha=0.85)
    ax.set(xlabel="rate (bits a step)", ylabel="share of the actions", ylim=(0, 1))
    ax.margins(x=0)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
    return ax


@styled
def plot_level(run: Findings, level: int, ax: Axes | None = None) -> Axes:
    """Draw one level's policy: on the map, or else as a bar for each of the weightiest states."""
    ax, grid, found = axes(ax), grid_of(run), Level.of(run, level)
    drawable = grid is not None and (grid.moves is not None or grid.headings is not None)
    if grid is not None and drawable and np.prod(grid.shape) <= MAX_ARROWED_CELLS:
        return plot_policy(grid, found.policy, found.weights, ax)
    shares, names, colours = _grouped(run, found.policy)
    if grid is not None:
        _rasterize(plot_codes(grid, shares, colours, found.weights, ax))
    else:
        states = _weightiest(found.weights)
        places = np.repeat(np.arange(len(states)), len(names))
        lows = (shares[states].cumsum(axis=1) - shares[states]).ravel()
        ax.bar(places, shares[states].ravel(), bottom=lows, color=colours * len(states))
        _label_states(ax, states, "chance of each action")
    handles = [Patch(color=fill, label=name) for fill, name in zip(colours, names, strict=True)]
    ax.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
    return ax


@styled
def plot_bits(run: Findings, level: int, ax: Axes | None = None) -> Axes:
    """Draw where one level spends its rate: each place's weight times its bits a step."""
    ax, grid, found = axes(ax), grid_of(run), Level.of(run, level)
    if grid is None:
        states = _weightiest(found.weights)
        ax.bar(np.arange(len(states)), found.spent[states], color=COLOURS[0])
        _label_states(ax, states, "part of the rate (bits)")
        ax.set_ylim(0, max(1.05 * found.spent[states].max(), 1e-6))
        return ax
    spent = by_place(run, found.spent)
    limits = (0.0, max(float(spent.max()), 1e-6))
    plot_values(grid, spent, ax=ax, label="part of the rate (bits)", limits=limits)
    return _rasterize(ax) if np.prod(grid.shape) > MAX_ARROWED_CELLS else ax


def _grouped(run: Findings, shares: Floats) -> tuple[Floats, list[str], list[str]]:
    """Name and colour the actions. If the colours run out, pool the least used ones."""
    names = [plain(name, 16) for name in action_names(run)]
    if len(names) <= len(COLOURS):
        return shares, names, [colour(action) for action in range(len(names))]
    kept = np.sort(np.argsort(-run.arrays["marginal"].sum(axis=0))[: len(COLOURS)])
    pooled = np.column_stack([shares[:, kept], np.delete(shares, kept, axis=1).sum(axis=1)])
    return pooled, [*(names[action] for action in kept), "others"], [*COLOURS, GREY]


def _weightiest(weights: Floats) -> Ints:
    return np.sort(np.argsort(-weights, kind="stable")[:MAX_BARS])


def _label_states(ax: Axes, states: Ints, label: str) -> None:
    ax.set_xticks(np.arange(len(states)), map(str, states), rotation=90 * (len(states) > 12))
    ax.set(xlabel="state", ylabel=label)


def _rasterize(ax: Axes) -> Axes:
    for collection in ax.collections:
        collection.set_rasterized(True)
    return ax
