"""Rate-distortion: the fewest bits that describe a source to within a distortion."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_floats, as_number, as_weights, conditional
from fewbits.compression.bracket import BETA, DISTORTION, GAP, RATE
from fewbits.compression.channels import solve_slopes, solve_targets
from fewbits.compression.limits import LEAST_TOLERANCE, check_size
from fewbits.compression.requests import as_levels, only_one
from fewbits.compression.results import Curve, RateDistortion, RateDistortionBatch
from fewbits.errors import ConvergenceError, InputError
from fewbits.information.measures import LN2


def rate_distortion(
    p: ArrayLike,
    d: ArrayLike,
    beta: float | None = None,
    *,
    rate: float | None = None,
    distortion: float | None = None,
    tol: float = 1e-9,
) -> RateDistortion:
    """Minimise ``I(X;Z) + beta * E d(X, Z)`` (I in nats) over channels p(z|x), with a certificate.

    Args:
        p: Counts or probabilities of the inputs, (X,).
        d: The distortion of each input and output, (X, Z). `inf` forbids a pair.
        beta: The slope, from 0 to `inf`. The channel goes as ``marginal * exp(-beta * d)``.
        rate: In place of `beta`, find the least distortion within this many bits.
        distortion: In place of `beta`, find the fewest bits within this distortion.
        tol: The largest `gap` allowed, in bits.
    """
    name, value = only_one(beta=beta, rate=rate, distortion=distortion)
    return _solve(*_problems(p, d, batch=False), name, as_levels(value, name, ndim=0), tol)[0]


def rate_distortion_curve(
    p: ArrayLike,
    d: ArrayLike,
    betas: ArrayLike | None = None,
    *,
    rates: ArrayLike | None = None,
    distortions: ArrayLike | None = None,
    levels: int = 16,
    tol: float = 1e-9,
) -> Curve[RateDistortion]:
    """Solve `rate_distortion` at each of `betas`, `rates` or `distortions`, in the order given.

    With none of them, take `levels` points even in rate, both ends of the curve included.
    """
    problem = _problems(p, d, batch=False)
    if betas is None and rates is None and distortions is None:
        low, high = _solve(*problem, "betas", np.array([0, np.inf]), tol).rate
        rates = np.append(np.linspace(low, high, as_count(levels, "levels", low=2))[:-1], np.inf)
    name, values = only_one(betas=betas, rates=rates, distortions=distortions)
    batch = _solve(*problem, name, as_levels(values, name), tol)
    return Curve(tuple(batch[n] for n in range(len(batch))))


def rate_distortion_batch(
    p: ArrayLike,
    d: ArrayLike,
    beta: ArrayLike | None = None,
    *,
    rate: ArrayLike | None = None,
    distortion: ArrayLike | None = None,
    tol: float = 1e-9,
) -> RateDistortionBatch:
    """Solve N problems of `rate_distortion` in one compiled loop.

    `p` is (N, X), `d` is (N, X, Z), and `beta`, `rate` or `distortion` is (N,). Any of them may
    leave out the first axis, to be shared. Pad a smaller problem with inputs of weight 0 and
    outputs of infinite distortion.
    """
    name, values = only_one(beta=beta, rate=rate, distortion=distortion)
    return _solve(*_problems(p, d, batch=True), name, as_levels(values, name), tol)


def _problems(p: ArrayLike, d: ArrayLike, *, batch: bool) -> tuple[Floats, Floats, Floats]:
    """Return sources (N, X), distortions above each input's least (N, Z, X), and those (N, X)."""
    check_size(getattr(d, "size", 0), "d", "Merge similar inputs or outputs.")
    weights = as_weights(p, "p", ndim=None if batch else 1)
    table = as_floats(d, "d", ndim=None if batch else 2, allow_inf=True)
    if (
        weights.ndim not in (1, 2)
        or table.ndim not in (2, 3)
        or weights.shape[-1] != table.shape[-2]
    ):
        raise InputError(
            f"p has shape {weights.shape} and d has {table.shape}; give d a row for each p"
        )
    sources = conditional(np.atleast_2d(weights))
    if not sources.any(axis=1).all():
        where = f"[{sources.any(axis=1).argmin()}]" if weights.ndim == 2 else ""
        raise InputError(f"p{where} needs a positive, finite total")
    above = table.reshape(-1, *table.shape[-2:]).transpose(0, 2, 1).copy()
    _count(len(sources), len(above))
    least = above.min(axis=1)
    if (hopeless := np.isinf(least)).any():
        if (needed := hopeless & (sources > 0)).any():
            where = ", ".join(map(str, np.argwhere(needed)[0][3 - table.ndim :]))
            raise InputError(f"d[{where}] is infinite for every output; allow that input one")
        above.transpose(0, 2, 1)[hopeless] = least[hopeless] = 0.0
    above -= least[:, None, :]
    return sources, above, least


def _count(*lengths: int) -> int:
    if set(lengths) - {1, max(lengths)}:
        raise InputError(f"the arguments hold {lengths} problems; each must hold all, or one")
    return max(lengths)


def _solve(
    sources: Floats, above: Floats, least: Floats, name: str, values: Floats, tol: float
) -> RateDistortionBatch:
    tol = as_number(tol, "tol", low=LEAST_TOLERANCE, high=1.0)
    count, (_, outputs, inputs) = _count(len(sources), len(above), len(values)), above.shape
    check_size(count * inputs * outputs, "The result", "Ask for fewer points in each call.")
    values = np.resize(values, count)
    floor = (sources * least).sum(axis=1)
    channels, points = np.zeros((count, inputs, outputs)), np.empty((count, 4))
    if name.startswith("beta"):
        solve_slopes(sources, above, values, values.argsort(), tol * LN2, channels, points)
    elif name.startswith("rate"):
        solve_targets(sources, above, values * LN2, RATE, tol * LN2, channels, points)
        _check_reached(name, values, points[:, RATE] / LN2, 2 * tol)
    else:
        solve_targets(sources, above, values - floor, DISTORTION, tol * LN2, channels, points)
        _check_reached(name, values, points[:, DISTORTION] + floor, 1e-12 * np.abs(values))
    gaps = points[:, GAP] / LN2
    if not (gaps <= tol).all():
        raise ConvergenceError(
            f"rate-distortion reached a gap of {gaps.max():.2g} bits, not {tol:g}; raise tol"
        )
    marginals = (sources[:, None, :] @ channels)[:, 0]
    rates, means = points[:, RATE] / LN2, points[:, DISTORTION] + floor
    return RateDistortionBatch(channels, marginals, rates, means, points[:, BETA], gaps)


def _check_reached(name: str, wanted: Floats, reached: Floats, slack: Floats | float) -> None:
    if (missed := reached > wanted + slack + 1e-15).any():
        n = missed.argmax()
        where = f"[{n}]" if len(wanted) > 1 else ""
        raise InputError(
            f"{name}{where} is {wanted[n]:g}, but the least possible is {reached[n]:.9g}; raise it"
        )
