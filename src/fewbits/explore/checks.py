"""Checks of single values, quick enough to run on every online call."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats, as_floats, as_number
from fewbits.errors import InputError

MAX_ENTRIES = 250_000_000
"""The most numbers in any one array: 2 GB."""

LARGEST = 1e50
"""The limit on rewards and prior parameters, so that no square or product overflows."""


def as_index(value: Any, name: str, size: int) -> int:
    """Return a whole number below `size`."""
    try:
        index = operator.index(value)
    except TypeError:
        index = -1
    if not 0 <= index < size:
        raise InputError(f"{name} must be a whole number from 0 to {size - 1}, not {value!r}")
    return index


def as_reward(value: Any, name: str) -> float:
    """Return a finite number. True and False count as 1 and 0."""
    try:
        if math.fabs(value) <= LARGEST:  # Unlike float(), this refuses text.
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise InputError(f"{name} must be a finite number within {LARGEST:g} of 0, not {value!r}")


def as_positive(value: Any, name: str) -> float:
    """Return a finite number above 0."""
    return as_number(value, name, low=1 / LARGEST, high=LARGEST)


def as_mask(available: ArrayLike, size: int) -> Bools:
    """Return a flag for each of `size` choices, at least one of them set."""
    flags = as_floats(available, "available")
    mask: Bools = flags == 1
    if mask.shape != (size,) or not (mask | (flags == 0)).all():
        raise InputError(f"available must hold {size} flags, True or False for each choice")
    if not mask.any():
        raise InputError("available leaves nothing to choose; allow at least one")
    return mask


def broadcast(
    values: ArrayLike, name: str, shape: tuple[int, ...], *, positive: bool = False
) -> Floats:
    """Return a new array of this shape, from one number or one for each entry."""
    array = as_floats(values, name)
    if array.shape not in ((), shape):
        raise InputError(f"{name} has shape {array.shape}; give one number or shape {shape}")
    for extreme in (array.min(), array.max()):
        (as_positive if positive else as_reward)(float(extreme), name)
    return np.full(shape, array)


def check_size(name: str, *sizes: int) -> None:
    """Refuse an array too large to hold, before it is made."""
    if math.prod(sizes) > MAX_ENTRIES:
        raise InputError(
            f"{name} is {' x '.join(f'{size:,}' for size in sizes)}, over the limit of "
            f"{MAX_ENTRIES:,} numbers; lower one of them"
        )


def as_rows(**columns: Any) -> list[tuple[str, tuple[Any, ...]]]:
    """The rows of a batch given as parallel sequences, each with its index for messages."""
    try:
        rows = list(zip(*columns.values(), strict=True))
    except (TypeError, ValueError):
        raise InputError(
            f"{', '.join(columns)} must all be single values, or all sequences of one length"
        ) from None
    return [(f"[{index}]", row) for index, row in enumerate(rows)]
