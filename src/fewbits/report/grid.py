"""Maps, with policies, soft clusters and values drawn on them.

Each plot takes optional `weights` (S,), such as an occupancy. States that share a cell are
averaged by weight, and policies and clusters are drawn faintly where there is no weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb, to_rgba_array
from matplotlib.path import Path
from numpy.typing import ArrayLike, NDArray

from fewbits.arrays import Floats, Ints, as_floats, as_stochastic, as_weights
from fewbits.envs import cells as alphabet
from fewbits.errors import InputError
from fewbits.mdp import Grid
from fewbits.report.style import COLOURS, INK, axes, styled

_FLOOR = "#EEF1F5"
_FILLS = {
    alphabet.WALL: "#52606D",
    alphabet.OUTSIDE: "#FFFFFF",
    alphabet.GOAL: "#1B8A63",
    alphabet.HAZARD: "#F6D5C4",
}
_BOX = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_TURN = np.exp(2j * np.pi * np.arange(20) / 20)
_CIRCLE = np.column_stack([_TURN.real, _TURN.imag])
_STAR = np.roll(_CIRCLE, 5, axis=0)[::2] * np.resize([1, 0.42], 10)[:, None]
_CROSS = np.array([(-1, -1), (1, 1), (0, 0), (1, -1), (-1, 1), (0, 0)])
_DIAMOND = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
_MARKS = (  # Which cells, the outline in cell widths, its fill and its edge.
    (alphabet.START, 0.43 * _CIRCLE, "none", INK),
    (alphabet.GOAL, 0.36 * _STAR, "white", "none"),
    (alphabet.HAZARD, 0.17 * _CROSS, "none", COLOURS[1]),
    (alphabet.DOOR, 0.4 * _BOX, "none", COLOURS[7]),
    (alphabet.OBJECT, 0.25 * _DIAMOND, COLOURS[4], "white"),
    (alphabet.LANDMARK + alphabet.FENCED_LANDMARK, 0.4 * _BOX, "none", COLOURS[4]),
)
_ARROW = np.array([0.06j, 0.55 + 0.06j, 0.55 + 0.24j, 1, 0.55 - 0.24j, 0.55 - 0.06j, -0.06j])
_HEADINGS = np.array([1, 1j, -1, -1j])
"""Right, down, left and up. Points are complex numbers: column + row * 1j."""

_FINE_DETAIL = 60
"""Maps with a longer side than this get no lines between their cells."""

_SHORTEST = 0.03
"""Actions less likely than this would be specks, and are left out."""


@styled
def plot_map(grid: Grid, ax: Axes | None = None) -> Axes:
    """Draw walls, the start (a ring), the goal (a star), hazards (crosses), doors and objects."""
    ax, cells = axes(ax), _cells(grid)
    image = np.full((*cells.shape, 3), to_rgb(_FLOOR))
    for kind, fill in _FILLS.items():
        image[cells == kind] = to_rgb(fill)
    ax.imshow(image, interpolation="nearest")
    ax.set_axis_off()
    walled = (cells[[0, -1]] == alphabet.WALL).all() and (cells[:, [0, -1]] == alphabet.WALL).all()
    if walled:  # A thin frame leaves more room for what is inside.
        ax.set(xlim=(0.2, cells.shape[1] - 1.2), ylim=(cells.shape[0] - 1.2, 0.2))
    if max(cells.shape) <= _FINE_DETAIL:
        _draw_seams(ax, cells)
    for kinds, outline, fill, edge in _MARKS:
        centres = np.argwhere(np.isin(cells, list(kinds)))[:, None, ::-1]
        width = min(1.2, 12 / max(cells.shape))
        _add(ax, centres + outline, facecolors=fill, edgecolors=edge, linewidths=width, zorder=3)
    return ax


@styled
def plot_policy(
    grid: Grid, policy: ArrayLike, weights: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a policy (S, A) as arrows that grow with each action's probability.

    A dot stands for the actions that do not move. Where the agent has a heading, each side of a
    cell shows the agent facing it: a dark arrow steps forward, and an orange one turns.
    """
    places = _Places.of(grid, weights)
    chances = places.mean(as_stochastic(policy, "policy", ndim=2), "policy")
    origins, steps, colours = _action_arrows(grid, places, chances.shape[1])
    ax = _with_map(grid, ax)
    tints = np.tile(to_rgba_array(colours), (len(chances), 1, 1))
    tints[..., 3] = places.strength[:, None]
    drawn = (steps != 0) & (chances >= _SHORTEST)
    arrows = origins[drawn, None] + (steps * chances**0.5)[drawn, None] * _ARROW
    _add(ax, _xy(arrows), facecolors=tints[drawn], linewidths=0, zorder=4)
    still = (chances * (steps == 0)).sum(axis=1)
    dots = still >= _SHORTEST
    radius = (0.13 if places.headings is None else 0.08) * still[dots, None] ** 0.5
    fills = to_rgba_array([COLOURS[0]] * dots.sum(), places.strength[dots]) if dots.any() else ()
    _add(ax, _xy(origins[dots, -1:] + radius * _TURN), facecolors=fills, linewidths=0, zorder=5)
    return ax


@styled
def plot_codes(
    grid: Grid,
    codes: ArrayLike,
    colours: Sequence[Any] | Floats,
    weights: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw soft clusters: each state blends the Z `colours` by its row of `codes` (S, Z).

    Where the agent has a heading, each quarter of a cell shows the agent facing that side.
    """
    shares, palette = as_stochastic(codes, "codes", ndim=2), to_rgba_array(colours)[:, :3]
    if len(palette) < shares.shape[1]:
        raise InputError(
            f"colours has {len(palette)} entries; give one for each of {shares.shape[1]} codes"
        )
    places = _Places.of(grid, weights)
    blends = places.mean(shares @ palette[: shares.shape[1]], "codes")
    fills = np.column_stack([blends.clip(0, 1), np.where(places.weights > 0, 0.9, 0.25)])
    ax = _with_map(grid, ax)
    _add(ax, places.tiles(), facecolors=fills, linewidths=0, zorder=1)
    return ax


@styled
def plot_values(
    grid: Grid,
    values: ArrayLike,
    weights: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    label: str | None = "",
    limits: tuple[float, float] | None = None,
    cmap: str = "YlGnBu",
) -> Axes:
    """Draw a number for each state (S,) as colour, beside a colour bar unless `label` is None."""
    places = _Places.of(grid, weights, by_heading=False)
    means = places.mean(as_floats(values, "values", ndim=1)[:, None], "values")[:, 0]
    ax = _with_map(grid, ax)
    tiles = _add(ax, places.tiles(), array=means, cmap=cmap, clim=limits, linewidths=0, zorder=1)
    if tiles is not None and label is not None:
        bar = ax.figure.colorbar(tiles, cax=ax.inset_axes((1.03, 0.1, 0.04, 0.8)), label=label)
        bar.ax.set_frame_on(False)
    return ax


@dataclass(frozen=True)
class _Places:
    """The cells, or cells and headings, in which an agent acts, and the states in each."""

    centres: NDArray[np.complex128]
    headings: NDArray[np.complex128] | None
    weights: Floats
    shown: NDArray[np.bool_]
    members: Ints
    shares: Floats

    @classmethod
    def of(cls, grid: Grid, weights: ArrayLike | None, by_heading: bool = True) -> "_Places":
        kinds = _cells(grid)[grid.positions[:, 0], grid.positions[:, 1]]
        mass = np.ones(len(kinds)) if weights is None else as_weights(weights, "weights", ndim=1)
        _check_rows(mass, len(kinds), "weights")
        shown = ~np.isin(kinds, list(_FILLS))
        facing = grid.headings % 4 if by_heading and grid.headings is not None else None
        keys: Any = (grid.positions @ (grid.shape[1], 1) * 4 + (0 if facing is None else facing))[
            shown
        ]
        places, members = np.unique(keys, return_inverse=True)
        totals: Any = np.bincount(members, mass[shown])
        shares = np.where(totals[members] > 0, mass[shown], 1.0)
        shares /= np.bincount(members, shares)[members]
        rows, columns = np.divmod(places // 4, grid.shape[1])
        headings = None if facing is None else _HEADINGS[places % 4]
        return cls(columns + 1j * rows, headings, totals, shown, members, shares)

    @property
    def strength(self) -> Floats:
        """An opacity for each place, which grows with its weight."""
        relative = self.weights / (self.weights.max(initial=0) or 1)
        return np.where(relative > 0, 0.35 + 0.65 * relative**0.5, 0.15)

    def mean(self, rows: Floats, name: str) -> Floats:
        _check_rows(rows, len(self.shown), name)
        means = np.zeros((len(self.centres), rows.shape[1]))
        np.add.at(means, self.members, rows[self.shown] * self.shares[:, None])
        return means

    def tiles(self) -> Floats:
        """A square for each cell, or the quarter of it that a heading faces."""
        if self.headings is None:
            return _xy(self.centres[:, None] + _BOX @ (0.5, 0.5j))
        return _xy(self.centres[:, None] + self.headings[:, None] * (0, 0.5 + 0.5j, 0.5 - 0.5j))


def _with_map(grid: Grid, ax: Axes | None) -> Axes:
    """Draw the map, unless an earlier layer has."""
    return ax if ax is not None and ax.images else plot_map(grid, ax)


def _action_arrows(grid: Grid, places: _Places, n_actions: int) -> tuple[Any, Any, list[str]]:
    """Where each action's arrow starts and how far it reaches, (places, A), and its colour."""
    known = grid.action_names if grid.moves is None else grid.moves
    if len(known) != n_actions or (grid.moves is None and places.headings is None):
        raise InputError(f"policy has {n_actions} actions, but the grid describes {len(known)}")
    centres = places.centres[:, None]
    if grid.moves is not None:
        steps = np.tile(0.47 * (grid.moves @ (1j, 1)), (len(centres), 1))
        return centres + 0 * steps, steps, [INK] * n_actions
    assert places.headings is not None
    names, facing = np.array(grid.action_names), places.headings[:, None]
    forward, turn = names == "forward", 1.0 * (names == "right") - (names == "left")
    origins = centres + facing * np.where(forward, 0.05, 0.3)
    colours = np.where(forward, INK, COLOURS[1]).tolist()
    return origins, facing * (0.48 * forward + 0.3j * turn), colours


def _draw_seams(ax: Axes, cells: NDArray[np.str_]) -> None:
    """White lines between open cells, and Taxi's thin walls."""
    open_cells = np.argwhere(~np.isin(cells, [alphabet.WALL, alphabet.OUTSIDE]))[:, None, ::-1]
    _add(ax, open_cells + _BOX / 2, facecolors="none", edgecolors="white", linewidths=0.6, zorder=2)
    fenced = np.argwhere(np.isin(cells, [alphabet.FENCED_FLOOR, alphabet.FENCED_LANDMARK]))
    if len(fenced):
        fences = list(fenced[:, None, ::-1] + _BOX[1:3] / 2)
        lines = LineCollection(fences, colors=_FILLS[alphabet.WALL], linewidths=3, zorder=3)
        ax.add_collection(lines, autolim=False)


def _add(ax: Axes, polygons: Any, **look: Any) -> PolyCollection | None:
    if not len(polygons):
        return None
    collection = PolyCollection(polygons, **look)
    if "array" not in look and len(np.unique(collection.get_facecolor(), axis=0)) <= 1:
        # Shapes that look alike draw many times faster as one path.
        whole: Any = Path.make_compound_path(*collection.get_paths())
        collection.set_verts_and_codes([whole.vertices], [whole.codes])
    ax.add_collection(collection, autolim=False)
    return collection


def _cells(grid: Grid) -> NDArray[np.str_]:
    if not isinstance(grid, Grid):
        raise InputError(f"grid must be the grid of a task that has a map, not {grid!r}")
    return alphabet.as_array(tuple(row.ljust(grid.shape[1]) for row in grid.cells))


def _check_rows(array: Floats, n_states: int, name: str) -> None:
    if len(array) != n_states:
        raise InputError(f"{name} has {len(array)} rows; give one for each of {n_states} states")


def _xy(points: Any) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)
