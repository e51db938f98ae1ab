"""The bottleneck with a cap on the number of codes. It is not convex, so this is a local search."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from fewbits.arrays import Floats
from fewbits.compression.clusters import (
    MAX_AGGLOMERATED,
    agglomerate,
    group_into_few,
    merge_costs,
    pool,
)
from fewbits.compression.codebook import Codebook, refine
from fewbits.compression.search import extend, missing
from fewbits.compression.statistic import Statistic

TRIES = 3
"""An exchange tries this many of the best newcomers, each with this many of the best merges."""

MAX_EXCHANGES = 50
RESTARTS = 16
RESTART_WORK = 200_000
"""Restarts stop early when rows x outputs x codes, summed over them, passes this."""


def few_codes(table: Statistic, cap: int) -> Floats:
    """Return `cap` codes or fewer, by merging the rows greedily."""
    joint = pool(table.weighted, group_into_few(table.weighted, max(MAX_AGGLOMERATED, cap)))
    return next(pool(joint, labels) for count, _, labels in agglomerate(joint, 0.0) if count <= cap)


def exchange(table: Statistic, book: Codebook, cap: int) -> Codebook:
    """Add missing codes up to the cap; then add one and merge two, for as long as that gains."""
    restarts = _restarts(table, book.beta, cap)
    for _ in range(MAX_EXCHANGES + cap):
        found, room = missing(table, book), cap - len(book.codes)
        if room > 0 and len(found):
            rivals: Iterator[Codebook] = iter([extend(table, book, found[:room])])
        else:
            larger = (extend(table, book, decoder[None]) for decoder in found[:TRIES])
            rivals = (
                refine(table, book.beta, codes)
                for grown in larger
                for codes in _one_fewer(grown.codes, cap)
            )
        if len(found) and not room:
            rivals = chain(rivals, restarts)
        better = next((rival for rival in rivals if rival.beats(book)), None)
        if better is None:
            break
        book = better
    return book


def _restarts(table: Statistic, beta: float, cap: int) -> Iterator[Codebook]:
    """Descend from scattered starts. Their seed is fixed, so results are repeatable."""
    rng = np.random.default_rng(0)
    for _ in range(min(RESTARTS, RESTART_WORK // (table.rows.size * cap))):
        chosen = np.argsort(rng.exponential(size=len(table.rows)) / np.sqrt(table.mass))[:cap]
        yield refine(table, beta, (0.7 * table.rows[chosen] + 0.3 * table.output) / cap)


def _one_fewer(codes: Floats, cap: int) -> list[Floats]:
    if len(codes) <= cap:
        return [codes]
    costs = merge_costs(codes, 0.0)
    choices = []
    for pair in costs.argsort(axis=None)[: min(TRIES, np.isfinite(costs).sum())]:
        kept, gone = divmod(pair, len(codes))
        merged = np.delete(codes, gone, axis=0)
        merged[kept] += codes[gone]
        choices.append(merged)
    return choices
