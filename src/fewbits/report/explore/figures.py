"""Figures of one problem in a run of ``fewbits explore``. `problem` is its position."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from fewbits.arrays import as_count
from fewbits.report.findings import Findings
from fewbits.report.style import COLOURS, GREY, INK, axes, colour, plain, styled


def rows_of(findings: Findings, table: str, problem: int, *, spectrum: bool) -> pd.DataFrame:
    """A problem's rows in one table: those of the listed agents, or of the spectrum's."""
    problems, rows = findings.facts["problems"], findings.tables[table]
    name = problems[as_count(problem, "problem", low=0, high=len(problems) - 1)]["name"]
    return pd.DataFrame(rows[(rows["problem"] == name) & (rows["in_spectrum"] == spectrum)])


@styled
def plot_regret(findings: Findings, problem: int = 0, ax: Axes | None = None) -> Axes:
    """Each agent's mean cumulative regret, with its 95% interval."""
    ax = axes(ax)
    for index, (agent, curve) in enumerate(_curves(findings, problem, spectrum=False)):
        ax.plot(curve["step"], curve["regret"], label=plain(agent), **_pen(index))
        band = curve["step"], curve["low"].clip(lower=0), curve["high"]
        ax.fill_between(*band, color=colour(index), alpha=0.15, linewidth=0)
    # An agent that never learns would flatten the others, so it may leave by the top.
    highs = rows_of(findings, "results", problem, spectrum=False)["high"]
    top = 1.05 * min(highs.max(), 3 * max(highs.median(), highs.iloc[0]))
    ax.set(xlabel=_unit(findings, problem), ylabel="regret", ylim=(0, top or 1), xlim=(0, None))
    _legend(ax)
    return ax


@styled
def plot_rate(findings: Findings, problem: int = 0, ax: Axes | None = None) -> Axes:
    """The mean rate of each agent's target: the bits that it has yet to learn."""
    ax = axes(ax)
    for index, (agent, curve) in enumerate(_curves(findings, problem, spectrum=False)):
        if curve["rate"].notna().any():
            ax.plot(curve["step"], curve["rate"], label=plain(agent), zorder=3, **_pen(index))
    spectrum = _curves(findings, problem, spectrum=True)
    for index, (agent, curve) in enumerate(spectrum):
        label = agent.split(", ")[1].replace("distortion", "D =")
        shade = 0.85 - 0.6 * index / max(len(spectrum) - 1, 1)
        ax.plot(curve["step"], curve["rate"], color=INK, alpha=shade, linewidth=0.9, label=label)
    ax.set(xlabel=_unit(findings, problem), ylabel="rate of the target, bits", ylim=(0, None))
    if ax.lines:
        _legend(ax)
    return ax


@styled
def plot_spectrum(findings: Findings, problem: int = 0, ax: Axes | None = None) -> Axes:
    """The final regret of BLASTS or VSRL at each distortion, beside the first agent's."""
    ax = axes(ax)
    rows = rows_of(findings, "results", problem, spectrum=True)
    if len(rows):
        first = rows_of(findings, "results", problem, spectrum=False).iloc[0]
        margin, name = rows["high"] - rows["regret"], rows["agent"].iloc[0].split(",")[0]
        points = rows["allowed_distortion"], rows["regret"], margin
        ax.errorbar(*points, color=INK, ecolor=GREY, marker="o", capsize=2, label=name)
        same_runs = findings.arrays[f"regret_{first.name}"][: rows["runs"].iloc[0]]
        ax.axhline(same_runs.mean(), color=colour(0), linestyle="--", label=plain(first["agent"]))
        _legend(ax)
    ax.set(xscale="log", xlabel="distortion allowed, D", ylabel="final regret", ylim=(0, None))
    ax.minorticks_off()
    return ax


def _curves(findings: Findings, problem: int, spectrum: bool) -> list[tuple[str, pd.DataFrame]]:
    rows = rows_of(findings, "curves", problem, spectrum=spectrum)
    return [(str(agent), curve) for agent, curve in rows.groupby("agent", sort=False)]


def _legend(ax: Axes) -> None:
    """Below the axes, since the curves can fill any corner."""
    labels = ax.get_legend_handles_labels()[1]
    columns = 2 if max(map(len, labels)) <= 20 else 1
    ax.legend(loc="upper left", bbox_to_anchor=(0, -0.17), ncols=columns, columnspacing=1)


def _pen(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": ("-", "--", ":")[index // len(COLOURS) % 3]}


def _unit(findings: Findings, problem: int) -> str:
    return str(findings.facts["problems"][problem]["unit"]).capitalize()
