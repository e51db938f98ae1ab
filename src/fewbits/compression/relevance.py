"""The information bottleneck: the fewest bits about X that keep the most about Y."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_distribution, as_number, conditional
from fewbits.compression import bracket
from fewbits.compression.certificate import prove
from fewbits.compression.codebook import Codebook, refine
from fewbits.compression.frontier import Frontier, Level
from fewbits.compression.limits import check_size
from fewbits.compression.requests import as_levels, only_one
from fewbits.compression.results import Bottleneck, Curve
from fewbits.compression.statistic import Statistic
from fewbits.errors import InputError
from fewbits.information import measures
from fewbits.information.measures import LN2
from fewbits.progress import Progress, silent

EFFORT = 1e9


def bottleneck(
    joint: ArrayLike,
    beta: float | None = None,
    *,
    rate: float | None = None,
    distortion: float | None = None,
    certify: bool = False,
) -> Bottleneck:
    """Minimise ``I(X;Z) - beta * I(Z;Y)`` over encoders p(z|x), with any number of codes."""
    name, value = only_one(beta=beta, rate=rate, distortion=distortion)
    return _solve(_frontier(joint), name, as_levels(value, name, ndim=0), certify, silent)[0]


def bottleneck_curve(
    joint: ArrayLike,
    betas: ArrayLike | None = None,
    *,
    rates: ArrayLike | None = None,
    levels: int = 16,
    certify: bool = False,
    progress: Progress = silent,
) -> Curve[Bottleneck]:
    """Solve `bottleneck` at each of `betas` or `rates`, in the order given."""
    frontier = _frontier(joint)
    if betas is None and rates is None:
        rates = np.linspace(0, frontier.lossless.rate / LN2, as_count(levels, "levels", low=2))
    name, values = only_one(betas=betas, rates=rates)
    return _solve(frontier, name, as_levels(values, name), certify, progress)


def certify(
    joint: ArrayLike, point: Bottleneck, *, tol: float = 1e-5, effort: float = EFFORT
) -> Bottleneck:
    """Return `point` with a proved `gap`."""
    frontier = _frontier(joint)
    table, beta = frontier.table, point.beta
    if point.encoder.shape[0] != len(table.group) or point.decoder.shape[1] != table.joint.shape[1]:
        raise InputError("point was solved for a joint of another shape; give the same joint")
    book = (
        frontier.solve(beta)
        if beta <= 1 or beta >= 1e12 or len(table.rows) == 1
        else refine(
            table,
            beta,
            (point.marginal[:, None] * point.decoder).compress(table.joint.any(axis=0), axis=1),
        )
    )
    _, bound = _lower_bound(frontier, book, beta, as_number(tol, "tol", low=1e-9, high=1.0), effort)
    return _with_gap(point, bound)


def _frontier(joint: ArrayLike) -> Frontier:
    check_size(getattr(joint, "size", 0), "joint", "Merge similar rows or columns.")
    return Frontier(Statistic.of(as_distribution(joint, "joint", ndim=2)))


def _solve(
    frontier: Frontier, name: str, values: Floats, certify: bool, progress: Progress
) -> Curve[Bottleneck]:
    points = {}
    for done, value in enumerate(np.unique(values)[::-1].tolist()):
        progress("Solving", done, len(values))
        for _ in range(3):
            if name.startswith("beta"):
                level, beta = frontier.level(frontier.solve(value)), value
            else:
                column = bracket.RATE if name.startswith("rate") else bracket.DISTORTION
                level = frontier.meet(column, value * LN2)
                beta = level.book.beta
            point = _result(frontier.table, level, beta)
            if not certify:
                break
            book, bound = _lower_bound(frontier, level.book, beta, 1e-5, EFFORT)
            point = _with_gap(point, bound)
            if book is level.book or (point.gap or 0) <= 1e-5:
                break
            frontier.books.append(book)
        points[value] = point
    return Curve(tuple(points[value] for value in values.tolist()))


def _lower_bound(
    frontier: Frontier, book: Codebook, beta: float, tol: float, effort: float
) -> tuple[Codebook, float]:
    if book is frontier.constant:
        return book, book.cost(beta)
    if book is frontier.lossless:
        return book, np.inf if beta == np.inf else -np.inf
    return prove(frontier.table, book, tol * LN2, effort)


def _with_gap(point: Bottleneck, bound: float) -> Bottleneck:
    if np.isinf(bound):
        return replace(point, gap=0.0 if bound > 0 else None)
    return replace(point, gap=max(point.rate + point.beta * point.distortion - bound / LN2, 0.0))


def _result(table: Statistic, level: Level, beta: float) -> Bottleneck:
    mass = table.joint.sum(axis=1)
    marginal = mass @ level.encoder
    live = np.argsort(-marginal, kind="stable")[: np.count_nonzero(marginal)]
    encoder, marginal = conditional(level.encoder[:, live], marginal[live]), marginal[live]
    rows = conditional(table.joint)
    decoder = conditional((encoder * mass[:, None] / marginal).T @ rows)
    # A product of tiny numbers can underflow, which would make a row's KL infinite.
    decoder[(decoder == 0) & (encoder.T @ (rows > 0) > 0)] = 1e-300
    rate = max(float(measures.entropy(marginal) - mass @ measures.entropy(encoder)), 0.0)
    equivocation = float(marginal @ measures.entropy(decoder))
    relevance = min(max(float(measures.entropy(mass @ rows)) - equivocation, 0.0), rate)
    distortion = max(equivocation - float(mass @ measures.entropy(rows)), 0.0)
    if len(marginal) == 1:
        rate = relevance = 0.0
    encoder = np.vstack([encoder, marginal])[table.group]
    return Bottleneck(
        encoder,
        decoder,
        marginal,
        beta,
        rate,
        relevance,
        rate - relevance,
        distortion,
        len(marginal),
        None,
        level.time_shared,
    )
