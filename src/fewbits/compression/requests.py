"""Checks on what a caller asks of a curve."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_floats
from fewbits.errors import InputError


def only_one(**options: ArrayLike | None) -> tuple[str, ArrayLike]:
    """Return the name and value of the one option that was given."""
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) != 1:
        found = " and ".join(name for name, _ in given) or "none"
        raise InputError(f"give exactly one of {', '.join(options)}; got {found}")
    return given[0]


def as_levels(
    values: ArrayLike, name: str, *, ndim: int | None = None, signed: bool = True
) -> Floats:
    """Return betas, rates or distortions as a vector. Only `signed` distortions go below 0."""
    levels = as_floats(values, name, ndim=ndim, allow_inf=True)
    if levels.ndim > 1:
        raise InputError(f"{name} must be a number or a list, but has shape {levels.shape}")
    if levels.min() < 0 and not (signed and name.startswith("distortion")):
        raise InputError(f"{name} holds {levels.min():g}; it cannot be negative")
    return np.array(levels, ndmin=1)
