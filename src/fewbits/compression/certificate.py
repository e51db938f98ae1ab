"""A proved lower bound on the bottleneck's Lagrangian, ``rate + beta * distortion``, in nats."""

import numpy as np
from scipy import special

from fewbits.arrays import Floats, conditional
from fewbits.compression.branch import PROVED, VIOLATED, bound_pull
from fewbits.compression.codebook import Codebook, can_reweigh
from fewbits.compression.search import climb, extend
from fewbits.compression.statistic import Statistic

MAX_OUTPUTS = 8
MAX_REPAIRS = 30
CELL_OVERHEAD = 100
"""A cell costs about as much as this many rows, besides its own."""


def prove(table: Statistic, book: Codebook, tol: float, effort: float) -> tuple[Codebook, float]:
    """Return the codebook, with any code that the proof found it to lack, and the bound.

    The bound is within `tol` of the codebook's cost, or is `-inf` if the `effort` (rows x cells)
    ran out first.
    """
    beta, outputs = book.beta, table.rows.shape[1]
    rounding = 1e-14 * beta
    if outputs > MAX_OUTPUTS or rounding > 0.05 * tol or not can_reweigh(table, book.codes):
        return book, -np.inf
    # Leaving out rows of negligible mass only lowers the optimum, and spares the proof their peaks.
    kept = table.mass > 1e-4 * tol / len(table.mass)
    mass, columns = table.mass[kept], np.ascontiguousarray(table.rows[kept].T)
    margin = 0.02 * tol
    corners = _search_region(columns, beta, margin)
    cells = int(min(effort / (len(mass) + CELL_OVERHEAD) / max(outputs / 4, 1) ** 2, 1e15))
    level, witness = 0.8 * tol, np.empty(outputs)
    for _ in range(MAX_REPAIRS):
        logits = table.log_affinity(conditional(book.codes), beta)[:, kept]
        mixture = special.logsumexp(logits + np.log(book.codes.sum(axis=1))[:, None], axis=0)
        offsets = np.log(mass) - mixture + beta * table.entropies[kept]
        outcome, visited = bound_pull(columns, offsets, beta, corners, level, cells, witness)
        if outcome == PROVED:
            dual = -mass @ mixture - special.entr(mass.sum())
            return book, float(dual - level - margin - rounding)
        if outcome != VIOLATED:
            break
        cells -= visited
        book = extend(table, book, np.vstack([witness, climb(table, book, witness[None].copy())]))
    return book, -np.inf


def _search_region(columns: Floats, beta: float, margin: float) -> Floats:
    """Return a simplex of log q that holds a decoder whose log pull is within `margin` of the top.

    The top is a mean of rows. Blurring it a little towards uniform keeps it off the faces.
    """
    outputs = len(columns)
    blur = -np.expm1(-margin / beta)
    low, high = (np.log((1 - blur) * v + blur / outputs) for v in (columns.min(1), columns.max(1)))
    return np.asarray(low + (high - low).sum() * np.eye(outputs))
