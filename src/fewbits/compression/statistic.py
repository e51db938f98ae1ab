"""A joint table reduced to its minimal sufficient statistic, and laid out for the solver."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fewbits.arrays import Floats, Ints, conditional
from fewbits.compression.clusters import pool
from fewbits.compression.newton import LEAST_WEIGHT

TILE = 80
"""Rows are handled in tiles of neighbours, so that a tile can skip the codes far from it."""

FLOOR = 1e-30
"""The least probability in a decoder while it is being solved, so that logarithms are finite."""

RESOLUTION = 2.0**-40
"""Rows that agree to this (1e-12) are one row."""


@dataclass(frozen=True, eq=False)
class Statistic:
    """The distinct rows p(y|x) of a joint.

    `group` (X,) gives each input's row, or -1 where it has no mass. `joint` (N, Y) sums them.
    `rows` and `mass` are what the solver sees: empty columns are gone and no mass is negligible.
    """

    group: Ints
    joint: Floats
    rows: Floats
    mass: Floats
    local: bool = True
    """Whether each row may count on a code near it, as it can unless their number is capped."""

    @classmethod
    def of(cls, joint: Floats) -> "Statistic":
        """Reduce a joint that sums to 1."""
        present = joint.any(axis=1)
        keys = np.rint(conditional(joint[present]) / RESOLUTION).astype(np.int64, order="C")
        _, group = np.unique(keys.view(f"V{8 * keys.shape[1]}").ravel(), return_inverse=True)
        merged = pool(joint[present], group)
        rows = conditional(merged.compress(merged.any(axis=0), axis=1))
        rows[rows < 1e-100] = 0.0
        order = _by_neighbourhood(np.sqrt(rows), np.arange(len(rows)), _tile_size(len(rows)))
        groups = np.full(len(joint), -1)
        groups[present] = order.argsort()[group]
        merged = merged[order]
        return cls(groups, merged, rows[order], np.maximum(merged.sum(axis=1), LEAST_WEIGHT))

    @cached_property
    def entropies(self) -> Floats:
        """H(Y|x) of each row, in nats."""
        return np.asarray(special.entr(self.rows).sum(axis=1))

    @cached_property
    def equivocation(self) -> float:
        """H(Y|X), in nats."""
        return float(self.mass @ self.entropies)

    @cached_property
    def exact(self) -> tuple[Floats, Floats, float]:
        """The mass and rows as the user gave them, and H(Y) in nats."""
        entropy = float(special.entr(self.joint.sum(axis=0)).sum())
        return self.joint.sum(axis=1), conditional(self.joint), entropy

    @cached_property
    def weighted(self) -> Floats:
        """The joint of `mass` and `rows`."""
        return self.rows * self.mass[:, None]

    @cached_property
    def output(self) -> Floats:
        """p(y)."""
        return self.mass @ self.rows

    @cached_property
    def tiles(self) -> Floats:
        """The rows as (tiles, Y, rows in a tile). The last row is repeated to fill the last."""
        size = _tile_size(len(self.rows))
        padded = self.rows.take(np.arange(-(-len(self.rows) // size) * size), axis=0, mode="clip")
        return padded.reshape(-1, size, padded.shape[1]).transpose(0, 2, 1).copy()

    @cached_property
    def tile_mass(self) -> Floats:
        """The mass as (tiles, rows in a tile), with 0 for the filling."""
        mass = np.zeros(self.tiles[:, 0].shape)
        mass.ravel()[: len(self.mass)] = self.mass
        return mass

    @cached_property
    def boxes(self) -> Floats:
        """Each tile's least and greatest p(y|x), then their logarithms: (tiles, 4, Y)."""
        ends = np.stack([self.tiles.min(axis=2), self.tiles.max(axis=2)], axis=1)
        if not self.local:
            ends[:, 0], ends[:, 1] = 0.0, 1.0
        return np.concatenate([ends, np.log(np.maximum(ends, 1e-300))], axis=1)

    def sample(self, size: int) -> "Statistic":
        """Draw about `size` rows at even steps of mass. Their spatial order spreads them."""
        marks = np.floor(np.cumsum(self.mass) * size + 0.5)
        draws = np.diff(marks, prepend=0.0)
        rows, mass = self.rows[draws > 0], draws[draws > 0] / marks[-1]
        return Statistic(np.arange(len(rows)), rows * mass[:, None], rows, mass)

    def log_affinity(self, decoders: Floats, beta: float) -> Floats:
        """Return ``-beta * KL(row || decoder)``, (Z, N)."""
        logs: Floats = np.log(np.maximum(decoders, FLOOR)) @ self.rows.T
        logs += self.entropies
        logs *= beta
        return logs


def _tile_size(rows: int) -> int:
    """Split the rows evenly, into tiles that fill whole vector registers."""
    return 8 * math.ceil(rows / math.ceil(rows / TILE) / 8)


def _by_neighbourhood(points: Floats, indices: Ints, size: int) -> Ints:
    """Order points as the leaves of a k-d tree, `size` to a leaf."""
    if len(indices) <= size:
        return indices
    members = points[indices]
    cut = -(-len(indices) // size) // 2 * size
    indices = indices[members[:, members.var(axis=0).argmax()].argpartition(cut)]
    return np.concatenate([_by_neighbourhood(points, h, size) for h in np.split(indices, [cut])])
