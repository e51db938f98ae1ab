"""The bottleneck with a cap on the number of codes. It is not convex, so this is a local search."""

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


def few_codes(table: Statistic, cap: int) -> Floats:
    """Return `cap` codes or fewer, by merging the rows greedily."""
    joint = pool(table.weighted, group_into_few(table.weighted, max(MAX_AGGLOMERATED, cap)))
    return next(pool(joint, labels) for count, _, labels in agglomerate(joint, 0.0) if count <= cap)


def exchange(table: Statistic, book: Codebook, cap: int) -> Codebook:
    """Add missing codes up to the cap; then add one and merge two, for as long as that gains."""
    for _ in range(MAX_EXCHANGES + cap):
        found, room = missing(table, book), cap - len(book.codes)
        if room > 0 and len(found):
            rivals = iter([extend(table, book, found[:room])])
        else:
            larger = (extend(table, book, decoder[None]) for decoder in found[:TRIES])
            rivals = (
                refine(table, book.beta, codes)
                for grown in larger
                for codes in _one_fewer(grown.codes, cap)
            )
        better = next((rival for rival in rivals if rival.beats(book)), None)
        if better is None:
            break
        book = better
    return book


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
