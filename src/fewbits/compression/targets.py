"""Meeting a rate or a distortion exactly on the bottleneck curve. Information here is in nats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.compression import bracket
from fewbits.compression.bracket import RATE
from fewbits.compression.codebook import Codebook, encode, place
from fewbits.compression.frontier import HARD_BETA, SAMPLED_ROWS, Frontier
from fewbits.compression.statistic import Statistic
from fewbits.errors import ConvergenceError

MAX_SEARCHES = 200
SMALL_MISS = 5e-4
CREEP = 1.5


@dataclass(frozen=True, eq=False)
class Level:
    """An `encoder` of the distinct rows, (N, Z), and the codebook that is optimal at its beta."""

    encoder: Floats
    book: Codebook
    time_shared: bool = False


@dataclass(frozen=True)
class Target:
    """A `value` of the rate or the distortion, whichever `column` of `bracket` names."""

    column: int
    value: float

    def miss(self, rate: float, distortion: float) -> float:
        """How far a point is from the target: positive if it keeps too much."""
        return rate - self.value if self.column == RATE else self.value - distortion


def meet(frontier: Frontier, target: Target, earlier: Sequence[Codebook]) -> Level:
    """Return the point of the curve at `target`. The last two `earlier` give a first guess."""

    def miss(book: Codebook) -> float:
        return target.miss(book.rate, book.distortion)

    if miss(frontier.constant) >= 0:
        return Level(frontier.encoder(frontier.constant), frontier.constant)
    if miss(frontier.finest) <= (1e-12 if target.column == RATE else 0):
        return Level(frontier.encoder(frontier.finest), frontier.finest)
    books = [frontier.constant, frontier.finest, *frontier.solved]
    ends = [
        max((book for book in books if miss(book) < 0), key=miss),
        min((book for book in books if miss(book) >= 0), key=miss),
    ]
    last = [frontier.finest, frontier.finest, *earlier][:-3:-1]
    points = np.array([_point(book) for book in ends + last])
    for _ in range(MAX_SEARCHES):
        nearest = min(ends, key=lambda book: abs(miss(book)))
        if level := _tilt(frontier, nearest, target) or _straight(frontier, ends, points, target):
            return level
        beta = bracket.next_beta(points, target.column, target.value, 1.0)
        if ends[1] is frontier.finest and len(frontier.table.rows) > SAMPLED_ROWS:
            beta = min(beta, CREEP * ends[0].beta)  # An overshoot could need thousands of codes.
        book = frontier.solve(beta)
        ends[bracket.record(points, _point(book), target.column, target.value)] = book
    raise ConvergenceError(
        f"the bottleneck stopped {abs(miss(nearest)):.2g} nats from its target; give a beta instead"
    )


def _slack(beta: float) -> float:
    """How much of the Lagrangian may be given up to meet a target exactly."""
    return 2e-8 + 1e-12 * beta if beta < np.inf else -np.inf


def _tilt(frontier: Frontier, book: Codebook, target: Target) -> Level | None:
    """Close a small miss by changing beta in the encoder alone, if that costs next to nothing."""
    miss = target.miss(book.rate, book.distortion)
    in_nats = abs(miss) * (1.0 if target.column == RATE else book.beta)
    if frontier.end_at(book.beta) or in_nats > SMALL_MISS:
        return None
    before, beta = (book.beta, miss), book.beta * (1 - float(np.copysign(1e-4, miss)))
    for _ in range(8):
        encoder = encode(frontier.table, beta, book.codes)
        rate, distortion = place(frontier.table, encoder)
        miss = target.miss(rate, distortion)
        if abs(miss) < (1e-11 if target.column == RATE else 1e-15 + 1e-11 / beta):
            loss = rate + book.beta * distortion - book.cost(book.beta)
            return Level(encoder, book) if loss <= _slack(book.beta) else None
        if miss == before[1]:
            break
        beta, before = beta + miss * (before[0] - beta) / (miss - before[1]), (beta, miss)
        if not 0.5 * book.beta < beta < 2 * book.beta:
            break
    return None


def _straight(
    frontier: Frontier, ends: list[Codebook], points: Floats, target: Target
) -> Level | None:
    """Time-share the two ends on disjoint codes, if the curve between them is straight."""
    low, high = ends
    share = bracket.high_share(points, target.column, target.value)
    over = [bracket.mixing_loss(points, i, share) - _slack(b.beta) for i, b in enumerate(ends)]
    book = high if over[1] < over[0] else low
    if not min(over) <= 0 and low.distortion - high.distortion > 1e-11:
        return None
    if len(low.codes) + len(high.codes) > frontier.max_codes:
        return Level(_soften(frontier.table, high, target), book)
    encoders = [frontier.encoder(end) for end in ends]
    below, above = (target.miss(*place(frontier.table, encoder)) for encoder in encoders)
    share = float(np.clip(below / (below - above), 0, 1)) if above > below else 0.0
    return Level(np.hstack([(1 - share) * encoders[0], share * encoders[1]]), book, 0 < share < 1)


def _soften(table: Statistic, book: Codebook, target: Target) -> Floats:
    """Bring a codebook down to the target, with no more codes: Blahut-Arimoto at a moving beta."""
    from scipy.optimize import brentq

    codes, top = book.codes, np.log(min(book.beta, HARD_BETA)) + 2

    def miss(log_beta: float) -> float:
        return target.miss(*place(table, encode(table, np.exp(log_beta), codes)))

    encoder = encode(table, min(book.beta, HARD_BETA), codes)
    for _ in range(30):
        if not miss(-30.0) < 0 < miss(top):
            break
        encoder = encode(table, np.exp(brentq(miss, -30.0, top)), codes)
        codes = encoder.T @ table.weighted + 1e-300
    return encoder


def _point(book: Codebook) -> Floats:
    return np.array([book.beta, book.rate, book.distortion, 0.0])
