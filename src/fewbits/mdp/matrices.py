"""Sparse matrices of probabilities: checked once, then read-only and in one layout."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fewbits.arrays import ROUNDING, SUM_TOLERANCE, Floats, as_weights
from fewbits.errors import InputError

Sparse: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"
MatrixLike: TypeAlias = "ArrayLike | sparse.sparray[Any, Any] | sparse.spmatrix[Any]"
Indices = NDArray[np.int32]
Rows = tuple[Indices, Indices, Floats]
"""A sparse matrix as kernels take it: where each row starts, then columns and entries."""

Array = TypeVar("Array", bound=NDArray[Any])


def as_sparse(matrix: Any, name: str) -> Sparse:
    """Return a private copy with sorted 32-bit indices, no repeats, and only positive entries."""
    if not is_sparse(matrix):
        return sparse.csr_array(as_weights(matrix, name, ndim=2))
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a matrix of real numbers, but is {matrix!r}")
    given = matrix.tocsr()
    parts = (given.data.astype(float), given.indices.astype("i4"), given.indptr.astype("i4"))
    copy: Sparse = sparse.csr_array(parts, shape=given.shape)
    try:
        copy.check_format()  # Kernels trust these indices.
    except ValueError as error:
        raise InputError(f"{name} is not a valid sparse matrix ({error})") from None
    copy.sum_duplicates()
    if copy.nnz and not 0 < copy.data.min() <= copy.data.max() < np.inf:
        _drop_zeros(copy, name)
    return copy


def is_sparse(matrix: object) -> bool:
    """Whether this is any of SciPy's sparse types."""
    return sparse.issparse(matrix)


def as_channel(matrix: Any, name: str) -> Sparse:
    """Like `as_sparse`, for a matrix with a distribution in each row."""
    rows = as_sparse(matrix, name)
    totals = row_sums(rows)
    for row in np.flatnonzero(np.abs(totals - 1) > SUM_TOLERANCE)[:1]:
        raise InputError(f"{name}[{row}] sums to {totals[row]:.7g}, not 1; normalise it")
    divide_rows(rows, totals)
    return rows


def row_sums(matrix: Sparse) -> Floats:
    """Sum each row, faster than SciPy's general reduction does."""
    return np.asarray(matrix @ np.ones(matrix.shape[1]))


def divide_rows(matrix: Sparse, totals: Floats) -> None:
    """Divide each row by its total, in place."""
    matrix.data /= np.repeat(totals, np.diff(matrix.indptr))


def rows_of(matrix: Sparse) -> Rows:
    """Unpack a matrix from `as_sparse` for a kernel, and make it read-only."""
    return frozen(matrix.indptr), frozen(matrix.indices), frozen(matrix.data)


def frozen(array: Array) -> Array:
    """Make an array read-only, in place."""
    array.flags.writeable = False
    return array


def _drop_zeros(matrix: Sparse, name: str) -> None:
    wrong = np.flatnonzero(~np.isfinite(matrix.data) | (matrix.data < -ROUNDING))
    if wrong.size:
        row = np.searchsorted(matrix.indptr, wrong[0], side="right") - 1
        raise InputError(
            f"{name}[{row}, {matrix.indices[wrong[0]]}] is {matrix.data[wrong[0]]:g}; "
            "give a probability"
        )
    np.maximum(matrix.data, 0.0, out=matrix.data)
    matrix.eliminate_zeros()
