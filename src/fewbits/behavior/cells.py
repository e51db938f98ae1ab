"""How a study hands out its independent pieces of work."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fewbits.arrays import Ints
from fewbits.progress import Progress

Mapper = Callable[[str, Callable[[Any], pd.DataFrame], Sequence[Any]], list[pd.DataFrame]]
"""Called with a stage's name, a function and its cells; returns the results in order."""


def run_cells(
    stage: str,
    function: Callable[[Any], pd.DataFrame],
    cells: Sequence[Any],
    progress: Progress,
    mapper: Mapper | None,
) -> pd.DataFrame:
    """Join the tables of all the cells, computed by `mapper` or else here, one after another."""
    if mapper is not None:
        return pd.concat(mapper(stage, function, cells), ignore_index=True)
    tables = []
    for cell in cells:
        tables.append(function(cell))
        progress(stage, len(tables), len(cells))
    return pd.concat(tables, ignore_index=True)


def batches(count: int, size: int) -> list[Ints]:
    """The numbers up to `count`, in runs of at most `size`, and at least 1."""
    size = max(size, 1)
    return [np.arange(first, min(first + size, count)) for first in range(0, count, size)]
