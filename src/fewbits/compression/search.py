"""The search for codes that a codebook lacks.

The pull of a decoder q is ``c(q) = sum_x p(x) exp(-beta KL(x || q)) / mixture(x)``. A codebook is
the global optimum exactly when no decoder has a pull above 1.
"""

import numpy as np

from fewbits.arrays import Floats, conditional
from fewbits.compression.ascent import ascend
from fewbits.compression.clusters import distinct, group_close, pool
from fewbits.compression.codebook import Codebook, can_reweigh, refine, reweigh
from fewbits.compression.statistic import Statistic

SPACING = 1.0
"""The ``beta * KL`` between starting points. Peaks of the pull are further apart than this."""

FEWEST_SEEDS, MOST_SEEDS = 60, 400
SEED_WORK = 1_000_000
"""Between those limits, the seeds taken from the rows times the number of rows."""

FEW_CODES = 32
NEIGHBOURS = 3
MAX_ROUNDS = 30
WORTH_ADDING = 1e-6


def cover(table: Statistic, beta: float) -> Floats:
    """Return codes that leave no row far from one: a start with more codes than are needed."""
    return pool(table.weighted, group_close(table.weighted, SPACING / beta))


def complete(table: Statistic, book: Codebook) -> Codebook:
    """Add the codes that a search from many starts finds, until it finds none worth having."""
    for _ in range(MAX_ROUNDS if can_reweigh(table, book.codes) else 0):
        if not len(found := missing(table, book)):
            break
        before, book = book, extend(table, book, found)
        if not book.beats(before):
            break
    return book


def glance(table: Statistic, book: Codebook) -> Codebook:
    """Search once, and only in the gaps between codes, if they are few: a cheap `complete`."""
    if len(book.codes) > FEW_CODES:
        return book
    found = climb(table, book, np.vstack([table.output, _between(conditional(book.codes))]))
    return extend(table, book, found) if len(found) else book


def missing(table: Statistic, book: Codebook) -> Floats:
    """Climb from the rows, their mean, and the gaps between codes. Return the peaks above 1."""
    rows = conditional(cover(table, book.beta))
    most = min(max(SEED_WORK // len(table.rows), FEWEST_SEEDS), MOST_SEEDS) + 2 * len(book.codes)
    rows = rows[:: 1 + len(rows) // most]
    # A decoder with a zero cannot leave that face of the simplex, so start inside it too.
    blur = min(0.1, 0.3 / book.beta)
    on_face = rows[(rows < 1e-3 * blur * table.output).any(axis=1)]
    inside = (1 - blur) * on_face + blur * table.output
    seeds = [rows, inside, table.output[None], _between(conditional(book.codes))]
    return climb(table, book, np.concatenate(seeds))


def climb(table: Statistic, book: Codebook, seeds: Floats) -> Floats:
    """Follow the pull uphill from each seed, and return the distinct decoders that pass 1."""
    level = WORTH_ADDING + 1e-14 * book.beta
    problem = table.tiles, table.boxes, table.tile_mass, book.beta, book.normalizers
    pulls = ascend(*problem, conditional(book.codes), seeds, level)
    strongest = np.argsort(-pulls)[: np.count_nonzero(pulls > level)]
    return distinct(seeds[strongest], 0.02 / book.beta) if len(strongest) else seeds[:0]


def extend(table: Statistic, book: Codebook, decoders: Floats) -> Codebook:
    """Offer `decoders` to a codebook, and descend from the best weights for all of them."""
    weights = np.concatenate([book.codes.sum(axis=1), np.zeros(len(decoders))])
    decoders = np.concatenate([conditional(book.codes), decoders])
    return refine(table, book.beta, reweigh(table, book.beta, decoders, weights))


def _between(decoders: Floats) -> Floats:
    """Return the midpoint of each decoder and each of its nearest neighbours."""
    count, roots = len(decoders), np.sqrt(decoders)
    most = min(NEIGHBOURS, count - 1)
    nearest = np.argpartition(-roots @ roots.T, most, axis=1)[:, : most + 1]
    paired = np.zeros((count, count), bool)
    paired[np.arange(count)[:, None], nearest] = True
    first, second = np.nonzero(paired | paired.T)
    first, second = first[first < second], second[first < second]
    return (decoders[first] + decoders[second]) / 2
