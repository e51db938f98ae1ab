"""The critical betas at which the bottleneck's codes split, and the tree that they make."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_number
from fewbits.compression.codebook import Codebook
from fewbits.compression.encoders import as_frontier
from fewbits.compression.frontier import Frontier
from fewbits.information.measures import LN2

if TYPE_CHECKING:
    import pandas as pd

GRID = 1.3
"""The ratio of ``beta - 1`` between the points at which codes are counted."""

FIRST_BETA = 1.001
LAST_BETA = 1e6

LEAST_MASS = 1e-4
"""Lighter codes are left out of the tree."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A code that splits from its `parent` at `beta`, where the curve has reached `rate` bits.

    Its `decoder` p(y|z) and `mass` p(z) are those at the end of the tree, or just before it
    `ends`, since a code can also vanish as beta grows.
    """

    code: int
    parent: int | None
    beta: float
    rate: float
    mass: float
    decoder: Floats = field(repr=False)
    ends: float = math.inf


@dataclass(frozen=True, eq=False)
class SplitTree:
    """The `branches` in order of birth, up to `beta`. `encoder` (X, branches) is the one there."""

    branches: tuple[Branch, ...]
    beta: float
    encoder: Floats

    @property
    def critical_betas(self) -> Floats:
        """The distinct betas at which codes are born, rising."""
        return np.unique([branch.beta for branch in self.branches[1:]])

    def __repr__(self) -> str:
        return f"SplitTree({len(self.branches)} branches, up to beta {self.beta:.4g})"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each branch."""
        import pandas as pd

        names = [column.name for column in fields(Branch) if column.repr]
        rows = [[getattr(branch, name) for name in names] for branch in self.branches]
        return pd.DataFrame(rows, columns=names).astype({"parent": "Int64"})


def split_tree(joint: ArrayLike, *, max_codes: int = 12, tol: float = 1e-3) -> SplitTree:
    """Follow the bottleneck up from beta = 1 until it has `max_codes` codes, or all that it can.

    Bisection finds each beta at which the number of codes changes, to a relative `tol` in
    ``beta - 1``. Where a code splits continuously, its covariance then gives that beta exactly.
    A code's parent is the one that held most of its rows just before. Codes with under
    `LEAST_MASS` are left out.
    """
    frontier = as_frontier(joint)
    most = min(as_count(max_codes, "max_codes"), len(frontier.table.rows))
    tol = as_number(tol, "tol", low=1e-6, high=0.1)
    tree, book = _Growth(frontier), frontier.constant
    while len(book.codes) < most and book.beta < LAST_BETA and book.distortion > 1e-9:
        above = _solve(frontier, max(1 + GRID * (book.beta - 1), FIRST_BETA))
        for low, high in _changes(frontier, book, above, tol):
            tree.follow(low, low.beta)
            if len(tree.alive) >= most:
                return tree.finish()
            tree.follow(high, _critical_beta(frontier, low, high))
        tree.follow(above, above.beta)
        book = above
    return tree.finish()


def _solve(frontier: Frontier, beta: float, start: Floats | None = None) -> Codebook:
    book = frontier.solve(beta, start)
    mass = book.codes.sum(axis=1)
    return replace(book, codes=book.codes[mass >= min(LEAST_MASS, mass.max())])


def _changes(
    frontier: Frontier, low: Codebook, high: Codebook, tol: float
) -> Iterator[tuple[Codebook, Codebook]]:
    """Yield narrow brackets, rising, across which the number of codes changes."""
    if len(low.codes) == len(high.codes):
        return
    if high.beta - low.beta <= tol * (high.beta - 1) or low is frontier.constant:
        yield low, high
        return
    middle = _solve(frontier, (low.beta + high.beta) / 2, high.codes)
    yield from _changes(frontier, low, middle, tol)
    yield from _changes(frontier, middle, high, tol)


def _critical_beta(frontier: Frontier, low: Codebook, high: Codebook) -> float:
    """A code is unstable once beta times the top eigenvalue of its whitened covariance is 1."""
    if low is frontier.constant:
        return 1.0
    table, middle = frontier.table, (low.beta + high.beta) / 2
    unstable = math.inf
    for members in (frontier.encoder(low) * table.mass[:, None]).T:
        weights = members / members.sum()
        mean = weights @ table.rows
        whitened = np.sqrt(weights)[:, None] * (table.rows - mean) / np.sqrt(mean + 1e-300)
        unstable = min(unstable, 1 / max(float(np.linalg.norm(whitened, 2)) ** 2, 1e-300))
    # Just past a continuous split the halves are too close to count as two, so it is seen late.
    return unstable if 0.99 * (low.beta - 1) < unstable - 1 <= high.beta - 1 else middle


class _Growth:
    """Keeps each code's identity from one codebook to the next."""

    def __init__(self, frontier: Frontier) -> None:
        self.frontier, self.beta = frontier, 1.0
        self.encoder = np.ones((len(frontier.table.rows), 1))
        self.branches = [Branch(0, None, 0.0, 0.0, 1.0, frontier.table.joint.sum(axis=0))]
        self.alive = [0]

    def follow(self, book: Codebook, born: float) -> None:
        """Match the codes by the rows that they share. Those left over are born, or end."""
        from scipy.optimize import linear_sum_assignment

        table, encoder = self.frontier.table, self.frontier.encoder(book)
        before, after = (e * table.mass[:, None] for e in (self.encoder, encoder))
        likeness = np.sqrt(before / before.sum(axis=0)).T @ np.sqrt(after / after.sum(axis=0))
        old, new = linear_sum_assignment(likeness, maximize=True)
        heirs = {int(j): self.alive[i] for i, j in zip(old, new, strict=True)}
        parents = (before.T @ encoder).argmax(axis=0)
        born = max(born, self.branches[-1].beta)
        for code in set(self.alive) - set(heirs.values()):
            self.branches[code] = replace(self.branches[code], ends=born)
        for j, joint in enumerate(encoder.T @ table.joint):
            mass = float(joint.sum())
            if j not in heirs:
                heirs[j], parent = len(self.branches), self.alive[parents[j]]
                rate = 0.0 if born == 1 else book.rate / LN2
                self.branches.append(Branch(heirs[j], parent, born, rate, mass, joint))
            decoder = joint / max(mass, 1e-300)
            self.branches[heirs[j]] = replace(self.branches[heirs[j]], mass=mass, decoder=decoder)
        self.alive = [heirs[j] for j in range(len(heirs))]
        self.encoder, self.beta = encoder, book.beta

    def finish(self) -> SplitTree:
        """Return the tree so far. Rows with no mass get the marginal code."""
        table = self.frontier.table
        encoder = np.zeros((len(table.rows) + 1, len(self.branches)))
        encoder[:, self.alive] = np.vstack([self.encoder, table.mass @ self.encoder])
        return SplitTree(tuple(self.branches), self.beta, encoder[table.group])
