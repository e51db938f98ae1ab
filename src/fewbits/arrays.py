"""Array types, and the checks that turn users' numbers into them."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewbits.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Seed = int | np.random.SeedSequence | np.random.Generator | None

SUM_TOLERANCE = 1e-6
"""How far from 1 a distribution may sum: wide enough for single precision."""

ROUNDING = 1e-12
"""A negative weight this small, relative to the largest, is a rounding error and counts as 0."""


def as_floats(
    values: ArrayLike, name: str, *, ndim: int | None = None, allow_inf: bool = False
) -> Floats:
    """Return a non-empty contiguous array with no NaN, and no infinity unless +inf is allowed."""
    try:
        array = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error})") from None
    if ndim is not None and array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty (shape {array.shape})")
    valid = array > -np.inf if allow_inf else np.isfinite(array)
    if not valid.all():
        raise InputError(f"{_first(name, ~valid)} is {array[~valid][0]}; give a finite number")
    return array


def as_weights(values: ArrayLike, name: str, *, ndim: int | None = None) -> Floats:
    """Return finite, non-negative numbers, with rounding errors below 0 removed."""
    array = as_floats(values, name, ndim=ndim)
    if array.min() >= 0:
        return array
    negative = array < -ROUNDING * max(array.max(), 0.0)
    if negative.any():
        raise InputError(
            f"{_first(name, negative)} is {array[negative][0]:g}; it cannot be negative"
        )
    return np.maximum(array, 0.0)


def as_distribution(values: ArrayLike, name: str, *, ndim: int | None = None) -> Floats:
    """Scale counts or probabilities so that the whole array sums to 1."""
    array = as_weights(values, name, ndim=ndim)
    total = array.sum()
    if not 0 < total < np.inf:
        raise InputError(f"{name} sums to {total:g}; it needs a positive, finite total")
    return array / float(total)


def as_stochastic(values: ArrayLike, name: str, *, ndim: int | None = None) -> Floats:
    """Return an array whose last axis holds probabilities, refusing one that does not sum to 1."""
    array = np.atleast_1d(as_weights(values, name, ndim=ndim))
    totals = array.sum(axis=-1, keepdims=True)
    wrong = np.abs(totals[..., 0] - 1) > SUM_TOLERANCE
    if wrong.any():
        raise InputError(
            f"{_first(name, wrong)} sums to {totals[wrong].flat[0]:.7g}, not 1; normalise it"
        )
    return np.asarray(array / totals)


def as_number(value: Any, name: str, *, low: float = -math.inf, high: float = math.inf) -> float:
    """Return a number within [low, high]."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def as_count(value: Any, name: str, *, low: int = 1, high: float = math.inf) -> int:
    """Return a whole number within [low, high]."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {int(high):,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}")
    return int(value)


def row_totals(array: Floats) -> Floats:
    """Sum the last axis. On short rows, `sum` spends most of its time between them."""
    return np.asarray(
        np.einsum("...i->...", array) if array.shape[-1] < 128 else array.sum(axis=-1)
    )


def conditional(joint: Floats, fallback: ArrayLike = 0.0) -> Floats:
    """Normalise the last axis; where it has no mass, use `fallback`."""
    totals = row_totals(joint)[..., None]
    rows = np.empty(joint.shape)
    rows[...] = fallback
    np.divide(joint, totals, out=rows, where=totals > 0)
    return rows


def _first(name: str, flagged: Bools) -> str:
    if flagged.ndim == 0:
        return name
    return f"{name}[{', '.join(map(str, np.argwhere(flagged)[0]))}]"
