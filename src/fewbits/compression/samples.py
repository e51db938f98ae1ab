"""From paired samples to a joint table."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Ints, as_weights
from fewbits.compression.limits import check_size
from fewbits.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def tabulate(
    x: Iterable[Hashable], y: Iterable[Hashable], weights: ArrayLike | None = None
) -> "pd.DataFrame":
    """Count each pair of labels, or sum its `weights`, in a table that `bottleneck` accepts.

    Labels may be anything hashable, or the rows of a 2-D array. They are sorted if they can be,
    and otherwise keep the order in which they first appear.
    """
    import pandas as pd

    (rows, row_labels), (columns, column_labels) = _encode(x, "x"), _encode(y, "y")
    amounts = None if weights is None else as_weights(weights, "weights", ndim=1)
    lengths = [len(values) for values in (rows, columns, amounts) if values is not None]
    if len(set(lengths)) > 1:
        raise InputError(f"the samples have lengths {lengths}; give one of each for every pair")
    shape = len(row_labels), len(column_labels)
    check_size(
        shape[0] * shape[1],
        f"A table of {shape[0]:,} x {shape[1]:,} labels",
        "Bin continuous values first.",
    )
    counts = np.bincount(rows * shape[1] + columns, amounts, minlength=shape[0] * shape[1])
    return pd.DataFrame(counts.reshape(shape), row_labels, column_labels)


def _encode(samples: Iterable[Hashable], name: str) -> "tuple[Ints, pd.Index]":
    import pandas as pd

    if isinstance(samples, np.ndarray | pd.DataFrame) and samples.ndim == 2:
        samples = map(tuple, np.asarray(samples).tolist())
    try:
        series = pd.Series(samples if hasattr(samples, "dtype") else list(samples))
        try:
            codes, labels = series.factorize(sort=True)
        except TypeError:
            codes, labels = series.factorize()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a sequence of hashable labels ({error})") from None
    if not len(codes):
        raise InputError(f"{name} is empty; give at least one sample")
    if codes.min() < 0:
        raise InputError(f"{name}[{codes.argmin()}] is missing; drop that pair, or give it a label")
    return codes.astype(np.int64), pd.Index(labels, tupleize_cols=False)
