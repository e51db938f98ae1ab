"""Mutual information in bits, estimated from stacks of count tables (..., X, Y).

Each returns one value for each table, and 0 for a table with no counts.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from fewbits.arrays import Floats, as_number, as_weights
from fewbits.errors import InputError
from fewbits.information.measures import LN2

Counts = NDArray[Any]


def plugin_information(counts: ArrayLike) -> Floats:
    """I(X;Y) of the observed frequencies. It is too high on average, most of all for few counts."""
    cells, rows, columns, total = _with_margins(counts)
    nats = (
        _sum_of(_x_log_x, cells, axes=2)
        - _sum_of(_x_log_x, rows, axes=1)
        - _sum_of(_x_log_x, columns, axes=1)
        + _x_log_x(total)
    )
    return _bits_per_count(np.maximum(nats, 0.0), total)


def corrected_information(counts: ArrayLike) -> Floats:
    """The plug-in estimate less its first-order bias (Miller and Madow). It can be negative.

    The bias is (cells - rows - columns + 1) / 2n nats, counting those that are not empty.
    """
    cells, rows, columns, total = _with_margins(counts)
    freedom = (cells > 0).sum(axis=(-2, -1)) - (rows > 0).sum(axis=-1) - (columns > 0).sum(axis=-1)
    return plugin_information(cells) - _bits_per_count((freedom + 1) / 2, total)


def hutter_information(counts: ArrayLike, prior: float = 0.1) -> Floats:
    """The posterior mean of I(X;Y) under a Dirichlet prior (Hutter 2002).

    With N = counts + prior on the rows and columns that were observed, and n its total, this is
    sum N_xy / n * (psi(N_xy + 1) - psi(N_x + 1) - psi(N_y + 1) + psi(n + 1)) nats.
    Empty rows and columns are left out, so padding a table does not change its value.
    """
    prior = as_number(prior, "prior", low=0, high=1e9)
    cells, rows, columns, total = _with_margins(counts)
    height, width = (rows > 0).sum(axis=-1), (columns > 0).sum(axis=-1)
    padding = cells.shape[-2] * cells.shape[-1] - height * width
    total = total + prior * height * width
    nats = (
        _sum_of(lambda count: _x_psi(count + prior), cells, axes=2)
        - padding * _x_psi(np.float64(prior))
        - (_x_psi(rows + prior * width[..., None]) * (rows > 0)).sum(axis=-1)
        - (_x_psi(columns + prior * height[..., None]) * (columns > 0)).sum(axis=-1)
        + _x_psi(total)
    )
    return _bits_per_count(np.maximum(nats, 0.0), total)


def _with_margins(counts: ArrayLike) -> tuple[Counts, Counts, Counts, Counts]:
    whole = isinstance(counts, np.ndarray) and counts.dtype.kind == "i" and counts.size
    cells = np.asarray(counts) if whole and np.min(counts) >= 0 else as_weights(counts, "counts")
    if cells.ndim < 2:
        raise InputError(f"counts must be a table (..., X, Y), but has shape {cells.shape}")
    # einsum sums over short axes several times faster than sum does.
    rows = np.einsum("...xy->...x", cells, dtype=np.result_type(cells, np.int64))
    columns = np.einsum("...xy->...y", cells, dtype=rows.dtype)
    return cells, rows, columns, rows.sum(axis=-1)


def _sum_of(function: Callable[[Counts], Floats], counts: Counts, axes: int) -> Floats:
    """Sum a function over the last axes. A large stack of small counts looks its values up."""
    if counts.dtype.kind == "i" and (largest := int(counts.max())) < counts.size:
        values = function(np.arange(largest + 1))[counts]
    else:
        values = function(counts)
    return np.asarray(values.reshape(*counts.shape[:-axes], -1).sum(axis=-1))


def _x_log_x(counts: Counts) -> Floats:
    return np.asarray(special.xlogy(counts, counts))


def _x_psi(counts: Counts | np.float64) -> Floats:
    return np.asarray(counts * special.digamma(counts + 1))


def _bits_per_count(nats: Floats, total: Counts) -> Floats:
    return np.divide(nats, total * LN2, out=np.zeros(np.shape(nats)), where=total > 0)[()]
