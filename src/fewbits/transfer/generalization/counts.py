"""Checks on a user's table of demonstrations, and on the tables that go with it."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_stochastic, as_weights
from fewbits.errors import InputError


def as_counts(counts: ArrayLike) -> Floats:
    """Return (O, A) whole numbers. Their total is n, so probabilities will not do."""
    table = as_weights(counts, "counts", ndim=2)
    for row, action in np.argwhere(table != table.round())[:1]:
        raise InputError(
            f"counts[{row}, {action}] is {table[row, action]:g}; give whole numbers of draws"
        )
    if not table.any():
        raise InputError("counts is all 0; give at least one draw")
    return table


def as_prior(prior: ArrayLike | None, n_actions: int) -> Floats:
    """Return (A,) positive probabilities; uniform by default."""
    if prior is None:
        return np.full(n_actions, 1 / n_actions)
    chances = as_stochastic(prior, "prior", ndim=1)
    if len(chances) != n_actions:
        raise InputError(f"prior has {len(chances)} actions, but counts has {n_actions}")
    if not chances.all():
        raise InputError(f"prior[{chances.argmin()}] is 0; give every action some chance")
    return chances


def shaped_like(counts: Floats, table: Floats, name: str) -> Floats:
    """Return `table` if it has an entry for each count."""
    if table.shape != counts.shape:
        raise InputError(f"{name} has shape {table.shape}; it must match counts, {counts.shape}")
    return table
