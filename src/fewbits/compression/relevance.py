"""The information bottleneck: the fewest bits about X that keep the most about Y."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_number
from fewbits.compression.bracket import DISTORTION, RATE
from fewbits.compression.certificate import prove
from fewbits.compression.codebook import Codebook
from fewbits.compression.encoders import as_frontier, describe
from fewbits.compression.frontier import Frontier
from fewbits.compression.limits import check_codes
from fewbits.compression.requests import as_levels, only_one
from fewbits.compression.results import Bottleneck, Curve
from fewbits.compression.targets import Level, Target, meet
from fewbits.errors import InputError
from fewbits.information.measures import LN2
from fewbits.progress import Progress, silent

PROOF_TOLERANCE = 1e-5
PROOF_EFFORT = 1e9


def bottleneck(
    joint: ArrayLike,
    beta: float | None = None,
    *,
    rate: float | None = None,
    distortion: float | None = None,
    max_codes: int | None = None,
    certify: bool = False,
) -> Bottleneck:
    """Minimise ``I(X;Z) - beta * I(Z;Y)`` over encoders p(z|x). The solver finds how many codes.

    Args:
        joint: Counts or probabilities, (X, Y). `tabulate` makes one from paired samples.
        beta: From 0 to `inf`. Nothing is kept up to 1; a larger beta keeps more bits.
        rate: In place of `beta`, keep the most relevance within this many bits of I(X;Z).
        distortion: In place of `beta`, use the fewest bits that lose at most this much of I(X;Y).
        max_codes: The most codes to use.
        certify: Prove a `gap` to the global optimum, as the function `certify` does.
    """
    name, value = only_one(beta=beta, rate=rate, distortion=distortion)
    values = as_levels(value, name, ndim=0, signed=False)
    return _solve(
        as_frontier(joint, max_codes), name, values, PROOF_EFFORT if certify else None, silent
    )[0]


def bottleneck_curve(
    joint: ArrayLike,
    betas: ArrayLike | None = None,
    *,
    rates: ArrayLike | None = None,
    distortions: ArrayLike | None = None,
    levels: int = 16,
    max_codes: int | None = None,
    certify: bool = False,
    effort: float = PROOF_EFFORT,
    progress: Progress = silent,
) -> Curve[Bottleneck]:
    """Solve `bottleneck` at each of `betas`, `rates` or `distortions`, in the order given.

    With none of them, take `levels` points even in rate, from 0 to the rate that loses nothing.
    Each point starts from its neighbour, so a curve is far cheaper than its points one by one.
    `effort` bounds each point's proof, as in `certify`. It shrinks after each proof that fails.
    """
    frontier = as_frontier(joint, max_codes)
    if betas is None and rates is None and distortions is None:
        rates = np.linspace(0, frontier.finest.rate / LN2, as_count(levels, "levels", low=2))
    name, values = only_one(betas=betas, rates=rates, distortions=distortions)
    budget = as_number(effort, "effort", low=0) if certify else None
    return _solve(frontier, name, as_levels(values, name, signed=False), budget, progress)


def certify(
    joint: ArrayLike,
    point: Bottleneck,
    *,
    tol: float = PROOF_TOLERANCE,
    effort: float = PROOF_EFFORT,
) -> Bottleneck:
    """Return `point` with a proved `gap`: how much lower any encoder's objective can be, in bits.

    Branch and bound brackets the global optimum at the point's beta to within `tol`. If that takes
    more than `effort` (cells visited, times rows), nothing is proved and the gap is None.
    """
    frontier = as_frontier(joint)
    shape = len(frontier.table.group), frontier.table.joint.shape[1]
    if (len(point.encoder), point.decoder.shape[1]) != shape:
        raise InputError(f"point was not solved for a joint of shape {shape}; give its own joint")
    tol, effort = as_number(tol, "tol", low=1e-9, high=1), as_number(effort, "effort", low=0)
    return _certify(frontier, point, tol, effort)


def distortion_budget(joint: ArrayLike, beta: float) -> float:
    """Return D_max(beta) of Clauw et al.: the mean KL, in bits, that the bottleneck allows."""
    return bottleneck(joint, beta).distortion


def beta_for_budget(joint: ArrayLike, distortion: float) -> float:
    """Invert `distortion_budget`. A budget on a straight piece gets that piece's slope."""
    return bottleneck(joint, distortion=distortion).beta


def _solve(
    frontier: Frontier, name: str, values: Floats, effort: float | None, progress: Progress
) -> Curve[Bottleneck]:
    column = None if name.startswith("beta") else RATE if name.startswith("rate") else DISTORTION
    wanted = sorted(set(values.tolist()), reverse=column != DISTORTION)
    _check_request(frontier, column, wanted)
    levels, codes = [], 0
    progress("Solving the curve", 0, len(wanted))
    for level in _levels(frontier, column, wanted):
        levels.append(level)
        codes += level.encoder.shape[1]
        check_codes(len(frontier.table.group), codes)
        progress("Solving the curve", len(levels), len(wanted))
    points = {}
    for value in wanted:
        points[value] = _finish(frontier, levels.pop(0), column, value, effort)
        if effort is not None:
            if points[value].gap is None and value < np.inf:
                effort = min(effort, max(effort / 4, PROOF_EFFORT / 50))
            progress("Proving it optimal", len(points), len(wanted))
    return Curve(tuple(points[value] for value in values.tolist()))


def _check_request(frontier: Frontier, column: int | None, wanted: list[float]) -> None:
    """Refuse what cannot be had, before any of it is solved."""
    if column == RATE:  # R bits take at least 2^R codes, and in practice a few times that.
        most = frontier.cap or len(frontier.table.rows)
        check_codes(
            len(frontier.table.group), sum(min(int(3 * 2 ** min(r, 40)), most) for r in wanted)
        )
    if column == DISTORTION and wanted[0] < (least := frontier.finest.distortion / LN2) - 1e-12:
        raise InputError(
            f"distortion is {wanted[0]:g}, but the least found with max_codes={frontier.cap} is "
            f"{least:.6g}; raise one of them"
        )


def _levels(frontier: Frontier, column: int | None, wanted: list[float]) -> Iterator[Level]:
    if column is None:
        yield from (Level(frontier.encoder(book), book) for book in frontier.anneal(wanted))
        return
    earlier: list[Codebook] = []
    for value in wanted:
        level = meet(frontier, Target(column, value * LN2), earlier)
        earlier.append(level.book)
        yield level


def _finish(
    frontier: Frontier, level: Level, column: int | None, value: float, effort: float | None
) -> Bottleneck:
    """Describe a level, after solving it again if a later point, or its proof, outdid it."""
    book, bound = frontier.outdo(level.book), None
    if effort is not None and not frontier.cap and not frontier.end_at(book.beta):
        book, bound = prove(frontier.table, book, PROOF_TOLERANCE * LN2, effort)
    if book is not level.book and book.cost(book.beta) < level.book.cost(book.beta) - 1e-7:
        frontier.solved = [book, *(other for other in frontier.solved if not book.beats(other))]
        if column is None:
            level = Level(frontier.encoder(book), book)
        else:
            level, bound = meet(frontier, Target(column, value * LN2), []), None
    beta = value if column is None else level.book.beta
    point = describe(frontier.table, level.encoder, beta, time_shared=level.time_shared)
    if effort is None:
        return point
    if bound is not None:
        return _with_gap(point, bound)
    free = Frontier(replace(frontier.table, local=True))
    return _certify(free, point, PROOF_TOLERANCE, effort)


def _certify(frontier: Frontier, point: Bottleneck, tol: float, effort: float) -> Bottleneck:
    table, beta = frontier.table, point.beta
    end = frontier.end_at(beta)
    if end is frontier.constant:
        return _with_gap(point, end.cost(beta if beta < np.inf else 0.0))
    if end:  # At an infinite beta, only the finest encoder has a finite objective.
        exact = beta == np.inf and point.distortion < 1e-12 and point.codes == len(end.codes)
        return replace(point, gap=0.0 if exact else None)
    codes = (point.marginal[:, None] * point.decoder).compress(table.joint.any(axis=0), axis=1)
    return _with_gap(point, prove(table, frontier.settle(beta, codes), tol * LN2, effort)[1])


def _with_gap(point: Bottleneck, bound: float) -> Bottleneck:
    """Attach a lower bound, in nats, on ``rate + beta * distortion``."""
    cost = point.rate + (point.beta * point.distortion if point.beta < np.inf else 0.0)
    return replace(point, gap=max(cost - bound / LN2, 0.0) if bound > -np.inf else None)
