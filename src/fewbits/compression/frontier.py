"""The bottleneck curve of one table, solved point by point. Information here is in nats."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fewbits.arrays import Floats
from fewbits.compression import bracket
from fewbits.compression.codebook import Codebook, encode, refine
from fewbits.compression.limits import check_size
from fewbits.compression.search import complete, cover
from fewbits.compression.statistic import Statistic
from fewbits.errors import ConvergenceError

LOSSLESS_BETA = 1e12
"""Past this, rounding swamps ``beta * KL``, and every distinct row keeps its own code."""

SLACK = 1e-9
"""The relevance that may be given up to meet a target exactly."""

MAX_SEARCHES = 100


@dataclass(frozen=True, eq=False)
class Level:
    """An `encoder` of the distinct rows, (N, Z), and the codebook that is optimal at its beta."""

    encoder: Floats
    book: Codebook
    time_shared: bool = False


class Frontier:
    """Solves points of the curve, each from the nearest of those that it solved before."""

    def __init__(self, table: Statistic) -> None:
        self.table = table
        information = max(float(special.entr(table.output).sum()) - table.equivocation, 0.0)
        entropy = float(special.entr(table.mass).sum()) if len(table.mass) > 1 else 0.0
        unused = np.empty((0, 0))
        self.constant = Codebook(1.0, table.output[None], 0.0, information, unused)
        self.lossless = Codebook(np.inf, table.rows * table.mass[:, None], entropy, 0.0, unused)
        self.books = [self.constant, self.lossless]
        self._met = [self.lossless, self.lossless]

    def solve(self, beta: float) -> Codebook:
        """Return the best codebook found at `beta`."""
        if beta <= 1 or len(self.table.rows) == 1:
            return self.constant
        if beta >= LOSSLESS_BETA:
            return self.lossless
        book = complete(self.table, refine(self.table, beta, self._start(beta)))
        rival = self.best(beta)
        if rival.cost(beta) < book.cost(beta) - 1e-10 * beta:
            book = complete(self.table, refine(self.table, beta, rival.codes))
        self.books.append(book)
        return book

    def best(self, beta: float) -> Codebook:
        """Return the codebook so far that costs least at `beta`."""
        return min(self.books, key=lambda book: book.cost(beta))

    def level(self, book: Codebook) -> Level:
        """Spell out a codebook's encoder."""
        rows = len(self.table.rows)
        check_encoder(len(self.table.group), len(book.codes))
        if book is self.lossless:
            return Level(np.eye(rows), book)
        return Level(encode(self.table, book.beta, book.codes), book)

    def meet(self, column: int, target: float) -> Level:
        """Return the point whose rate or distortion (a `bracket` column) is `target`."""
        sign = 1 if column == bracket.RATE else -1

        def miss(book: Codebook) -> float:
            return sign * (_point(book)[column] - target)

        if miss(self.constant) >= 0:
            return self.level(self.constant)
        if miss(self.lossless) <= (1e-12 if column == bracket.RATE else 0):
            return self.level(self.lossless)
        low = max((book for book in self.books if miss(book) < 0), key=miss)
        high = min((book for book in self.books if miss(book) >= 0), key=miss)
        ends = [low, high]
        points = np.array([_point(book) for book in (low, high, *self._met)])
        for _ in range(MAX_SEARCHES):
            level = self._tilt(min(ends, key=lambda book: abs(miss(book))), column, target)
            if level := level or self._time_share(ends, points, column, target):
                self._met = [level.book, self._met[0]]
                return level
            book = self.solve(bracket.next_beta(points, column, target, 1.0))
            ends[bracket.record(points, np.array(_point(book)), column, target)] = book
        raise ConvergenceError(
            f"the bottleneck stopped {min(abs(miss(book)) for book in ends):.2g} nats from its "
            "target; ask for a beta instead"
        )

    def _start(self, beta: float) -> Floats:
        """Start from above if possible: codes merge by themselves, but new ones must be found."""
        solved = self.books[2:]
        nearest = min(solved, key=lambda book: abs(book.beta - beta), default=None)
        if nearest and abs(nearest.beta - beta) < 0.1 * (beta - 1):
            return nearest.codes
        above = min((b for b in solved if b.beta > beta), key=lambda b: b.beta, default=None)
        if above and above.beta < 4 * beta:
            return above.codes
        codes = cover(self.table, beta)
        check_encoder(len(self.table.rows), len(codes))
        return codes

    def _tilt(self, book: Codebook, column: int, target: float) -> Level | None:
        """Close a small miss by changing beta in the encoder alone, if that costs next to nothing."""
        scale = 1.0 if column == bracket.RATE else book.beta
        if (
            book in (self.constant, self.lossless)
            or abs(_point(book)[column] - target) * scale > 3e-4
        ):
            return None
        beta, before = book.beta, (np.nan, np.nan)
        for _ in range(8):
            encoder = encode(self.table, beta, book.codes)
            point = self._place(encoder)
            miss = point[column] - target
            if abs(miss) < 1e-12:
                loss = (
                    point[bracket.RATE]
                    + book.beta * point[bracket.DISTORTION]
                    - book.cost(book.beta)
                )
                return Level(encoder, book) if loss <= SLACK * book.beta else None
            if miss == before[1]:
                break
            step = (
                1e-4 * beta
                if np.isnan(before[0])
                else miss * (before[0] - beta) / (miss - before[1])
            )
            beta, before = beta + step, (beta, miss)
            if not 0.5 * book.beta < beta < 2 * book.beta:
                break
        return None

    def _time_share(
        self, ends: list[Codebook], points: Floats, column: int, target: float
    ) -> Level | None:
        """Mix the two ends on disjoint codes, if the curve between them is straight."""
        low, high = ends
        share = bracket.high_share(points, column, target)
        losses = [
            bracket.mixing_loss(points, end, share) / book.beta if book.beta < np.inf else np.inf
            for end, book in enumerate(ends)
        ]
        if min(*losses, low.distortion) > SLACK:
            return None
        encoders = [self.level(book).encoder for book in ends]
        exact = np.array([self._place(encoder) for encoder in encoders] * 2)
        share = bracket.high_share(exact, column, target)
        encoder = np.hstack([(1 - share) * encoders[0], share * encoders[1]])
        return Level(encoder, low if losses[0] <= losses[1] else high, 0 < share < 1)

    def _place(self, encoder: Floats) -> tuple[float, ...]:
        """Return an encoder's rate and distortion as a `bracket` point."""
        table = self.table
        joint = (encoder.T * table.mass) @ table.rows
        entropy = special.entr(joint.sum(axis=1)).sum()
        rate = entropy + table.mass @ (encoder * np.log(np.maximum(encoder, 1e-300))).sum(axis=1)
        return np.nan, rate, special.entr(joint).sum() - entropy - table.equivocation, 0.0


def check_encoder(rows: int, codes: int) -> None:
    """Refuse an encoder that is too large to hold."""
    check_size(
        rows * codes,
        f"An encoder of {rows:,} rows and {codes:,} codes",
        "Ask for fewer bits, or set max_codes.",
    )


def _point(book: Codebook) -> tuple[float, ...]:
    return book.beta, book.rate, book.distortion, 0.0
