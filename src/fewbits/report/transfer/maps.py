"""The soft clusters and the policy, drawn on the maps at each level."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fewbits.mdp import Grid
from fewbits.report.findings import Findings
from fewbits.report.grid import plot_codes, plot_policy
from fewbits.report.page import Section, Slider
from fewbits.report.style import colour, panels, plain

MAX_FRAMES = 16


def map_sections(findings: Findings, recommended: int) -> list[Section]:
    """A section with a control for the level, if any task has a map."""
    if not findings.facts["maps"]:
        return []
    rates = findings.tables["levels"]["rate"]
    ordered = np.argsort(rates.to_numpy(), kind="stable")
    spread = ordered[np.linspace(0, len(ordered) - 1, MAX_FRAMES).round().astype(int)]
    shown = [int(level) for level in ordered if level in spread or level == recommended]
    frames = [
        (
            f"{level}: {rates[level]:.2f} bits"
            + (" (recommended)" if level == recommended else ""),
            _frame(findings, level),
        )
        for level in shown
    ]
    caption = (
        "A source, and the median target of some families. Each code takes the colour of the "
        "actions that it decodes to, and a cell blends its codes, so a muddy cell tells the policy "
        "little. Arrows grow with the chance of each action."
    )
    slider = Slider("clusters", "Level", frames, caption, start=shown.index(recommended))
    return [Section("Clusters and policy", [slider])]


def _frame(findings: Findings, level: int) -> Figure:
    titles, arrays = findings.facts["maps"], findings.arrays
    decoder = arrays[f"decoder_{level}"]
    action_colours = to_rgba_array([colour(action) for action in range(decoder.shape[1])])[:, :3]
    action_colours = 0.45 + 0.55 * action_colours  # Pale, so that arrows show.
    colours = np.clip(decoder @ action_colours, 0, 1)
    figure, panes = panels(len(titles), columns=4, size=(min(9.0 / len(titles), 3.4), 2.7))
    # Maps have no labels to make room for, so the costly automatic layout is not needed.
    figure.set_layout_engine(None)
    figure.subplots_adjust(0.01, 0.1, 0.99, 0.9, wspace=0.06)
    for index, (title, ax) in enumerate(zip(titles, panes, strict=True)):
        name = f"map_{index}"
        grid = Grid.from_arrays(arrays, name)
        shares_cells = len(np.unique(grid.positions, axis=0)) < len(grid.positions)
        weights = arrays[f"{name}_visits"][level] if shares_cells else None
        plot_codes(grid, arrays[f"{name}_codes_{level}"], colours, weights, ax)
        plot_policy(grid, arrays[f"{name}_policy"][level], weights, ax)
        ax.set_title(plain(title, 28), fontsize=9)
    key = [Patch(color=tuple(shade)) for shade in action_colours[: len(grid.action_names)]]
    figure.legend(key, list(map(plain, grid.action_names)), loc="lower center", ncols=8)
    return figure
