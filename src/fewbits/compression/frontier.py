"""The bottleneck curve of one table, solved beta by beta. Information here is in nats."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from fewbits.arrays import Floats, conditional
from fewbits.compression.capped import exchange, few_codes
from fewbits.compression.codebook import Codebook, can_reweigh, encode, refine
from fewbits.compression.limits import check_codes
from fewbits.compression.search import complete, cover, glance
from fewbits.compression.statistic import Statistic

LOSSLESS_BETA = 1e12
"""Past this, rounding swamps ``beta * KL``, and every distinct row keeps its own code."""

HARD_BETA = 1e7
"""Under a cap on the codes, the curve ends at this beta."""

SAMPLED_ROWS = 1500
SHORT_STEP = 0.8

COSTLY_SEARCH = 2e7
SEARCH_STEP = 0.85
"""Where rows^2 x outputs is costly, a full search waits until ``beta - 1`` falls this far."""


class Frontier:
    """Solves points of the curve, each from the nearest of those that it solved before."""

    def __init__(self, table: Statistic, max_codes: int | None = None) -> None:
        self.max_codes = max_codes or np.inf
        self.cap = max_codes if max_codes and max_codes < len(table.rows) else None
        self.table = replace(table, local=False) if self.cap else table
        information = max(float(special.entr(table.output).sum()) - table.equivocation, 0.0)
        self.constant = Codebook(1.0, table.output[None], 0.0, information, np.empty(0))
        self.solved: list[Codebook] = []

    @cached_property
    def finest(self) -> Codebook:
        """The end of the curve: a code for each distinct row, or the best hard clusters found."""
        table = self.table
        if len(table.rows) == 1 or self.cap == 1:
            return self.constant
        if self.cap:
            return replace(self.settle(HARD_BETA, few_codes(table, self.cap)), beta=np.inf)
        entropy = max(float(special.entr(table.mass).sum()), 0.0)
        return Codebook(np.inf, table.weighted, entropy, 0.0, np.empty(0))

    def end_at(self, beta: float) -> Codebook | None:
        """Return the end of the curve that is optimal at `beta` with no solving, if any."""
        if beta <= 1 or len(self.table.rows) == 1 or self.cap == 1:
            return self.constant
        return self.finest if beta >= (HARD_BETA if self.cap else LOSSLESS_BETA) else None

    def solve(self, beta: float, start: Floats | None = None) -> Codebook:
        """Return the best codebook found at `beta`."""
        if end := self.end_at(beta):
            return end
        book = self.outdo(self.settle(beta, self._start(beta) if start is None else start))
        self.solved.append(book)
        return book

    def settle(self, beta: float, codes: Floats) -> Codebook:
        """Descend from `codes`, and search for what they lack."""
        book = refine(self.table, beta, codes)
        return exchange(self.table, book, self.cap) if self.cap else complete(self.table, book)

    def outdo(self, book: Codebook) -> Codebook:
        """Solve again from any other point that beats `book`, which keeps the curve concave."""
        if self.end_at(book.beta):
            return book
        rivals = [self.constant, *self.solved, *([] if self.cap else [self.finest])]
        costs = [other.rate + book.beta * other.distortion for other in rivals]
        rival = rivals[costs.index(min(costs))]
        return self.settle(book.beta, rival.codes) if rival.beats(book) else book

    def anneal(self, betas: list[float]) -> Iterator[Codebook]:
        """Solve falling betas. On a fine grid of a large table, only some search in full."""
        run: list[Codebook] = []  # The last beta that searched, and those since.
        last: list[Codebook] = []
        costly = not self.cap and len(self.table.rows) * self.table.rows.size > COSTLY_SEARCH
        for beta, following in zip(betas, [*betas[1:], 0.0], strict=True):
            start = None if self.end_at(beta) else _extrapolate(last, beta)
            if costly and run and following - 1 > SEARCH_STEP * (run[0].beta - 1):
                book = refine(self.table, beta, run[-1].codes if start is None else start)
                run.append(glance(self.table, book))
                last = [*last[-1:], run[-1]]
                continue
            book = self.solve(beta, start)
            skipped = self._catch_up(run[1:], book)
            self.solved += skipped
            yield from [*skipped, book]
            run, last = ([], []) if self.end_at(beta) else ([book], [*last[-1:], book])

    def _catch_up(self, skipped: list[Codebook], searched: Codebook) -> list[Codebook]:
        """Carry what a search found back up to the betas that did not search, while it gains."""
        for i in reversed(range(len(skipped))):
            beta = skipped[i].beta
            searched = refine(self.table, beta, searched.codes)
            if searched.cost(beta) > skipped[i].cost(beta) - 1e-7:
                break
            skipped[i] = searched
        return skipped

    def encoder(self, book: Codebook) -> Floats:
        """Spell out a codebook's encoder, (N, Z)."""
        check_codes(len(self.table.group), len(book.codes))
        if book.beta == np.inf and not self.cap:
            return np.eye(len(book.codes))
        return encode(self.table, min(book.beta, HARD_BETA if self.cap else np.inf), book.codes)

    def _start(self, beta: float) -> Floats:
        """Start from above if possible: codes merge by themselves, but new ones must be found."""
        nearest = min(self.solved, key=lambda book: abs(book.beta - beta), default=None)
        if nearest and abs(nearest.beta - beta) < 0.1 * (beta - 1):
            return nearest.codes
        above = min((b for b in self.solved if b.beta > beta), key=lambda b: b.beta, default=None)
        if above and above.beta < 4 * beta:
            return above.codes
        if self.cap:
            return self.finest.codes
        return _cold_start(self.table, beta)


def _extrapolate(books: list[Codebook], beta: float) -> Floats | None:
    """Continue each code's path through two solved betas to the next, if the steps are short."""
    if len(books) < 2 or beta - 1 < SHORT_STEP * (books[0].beta - 1):
        return None
    before, last = books
    old, new = np.sqrt(before.codes), np.sqrt(last.codes)
    old = old[(new @ np.sqrt(conditional(before.codes)).T).argmax(axis=1)]
    reach = min((last.beta - beta) / (before.beta - last.beta), 2.0)
    # A code that has just merged, or is about to die, has no path to continue.
    smooth = np.abs(np.log(last.codes.sum(axis=1) / (old**2).sum(axis=1))) < 0.2
    return np.asarray(np.maximum(new + reach * smooth[:, None] * (new - old), new / 2) ** 2)


def _cold_start(table: Statistic, beta: float) -> Floats:
    """Cover the rows with codes. If far fewer will do, find them on a sample, which is cheaper."""
    if len(table.rows) > SAMPLED_ROWS:
        sample = table.sample(len(table.rows) // 6)
        codes = refine(sample, beta, _cold_start(sample, beta)).codes
        if 3 * len(codes) < len(sample.rows) and can_reweigh(table, np.vstack([codes, codes])):
            return codes
    codes = cover(table, beta)
    check_codes(len(table.rows), len(codes))
    return codes
