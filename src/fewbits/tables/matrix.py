"""A table of numbers, with or without labels for its rows and columns."""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats
from fewbits.errors import InputError
from fewbits.tables import numerals
from fewbits.tables.reader import Source, read_table
from fewbits.tables.table import Table, name_key

LABEL_TITLES = {"", "id", "index", "label", "name", "row", "state", "source", "unnamed:0", "x"}
TOTAL_TITLES = {"all", "sum", "total", "totals", "grandtotal"}


@dataclass(frozen=True, repr=False)
class Matrix:
    """`values` (rows, columns), and the labels of each axis where the table has them."""

    values: Floats
    rows: tuple[str, ...] | None
    columns: tuple[str, ...] | None

    def __repr__(self) -> str:
        return f"Matrix({self.values.shape[0]:,} x {self.values.shape[1]:,})"


def read_matrix(
    source: Source,
    *,
    header: bool | None = None,
    row_labels: bool | None = None,
    allow_inf: bool = False,
    sheet: str | None = None,
) -> Matrix:
    """Read a matrix. Labels are detected unless `header` or `row_labels` says so."""
    table = read_table(source, header=header, sheet=sheet)
    matrix = as_matrix(table, row_labels=row_labels, allow_inf=allow_inf)
    first, others = matrix.values[0], matrix.values[1:]
    numbered = np.array_equal(first, np.arange(len(first))) and len(first) > 1
    if header is None and not table.has_header and numbered and (others != others.round()).any():
        raise InputError(
            f"{table.where(0)} counts 0, 1, ..., so it may be a header or data; "
            "give the columns names that are not numbers, or say whether there is a header"
        )
    return matrix


def as_matrix(table: Table, *, row_labels: bool | None = None, allow_inf: bool = False) -> Matrix:
    """The numbers of a table, without a last row or column that is named Total and is the sum."""
    labelled = _has_row_labels(table) if row_labels is None else row_labels
    positions = range(int(labelled), len(table.columns))
    if not positions:
        raise InputError(f"{table.name} has no column of numbers; check its delimiter")
    values = np.column_stack([table.numbers(i, allow_inf=allow_inf) for i in positions])
    columns = table.columns[int(labelled) :] if table.has_header else None
    rows = None
    if labelled:
        labels = table.labels(0)
        rows = tuple(np.array(labels.names, dtype=object)[labels.codes])
    if rows and _ends_in_total(values, rows):
        values, rows = values[:-1], rows[:-1]
    if columns and _ends_in_total(values.T, columns):
        values, columns = values[:, :-1], columns[:-1]
    return Matrix(np.ascontiguousarray(values), rows, columns)


def _has_row_labels(table: Table) -> bool:
    if not table.is_numeric(0):
        return True
    if not table.has_header or len(table.columns) == 1:
        return False
    title, *others = table.columns
    if name_key(title) in LABEL_TITLES - {"x"} or title.casefold() in {"x\\y", "x/y"}:
        return True
    if not numerals.is_number(title) and all(map(numerals.is_number, others)):
        return True
    first = table.numbers(0, allow_missing=True, allow_inf=True)
    counts_up = len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all()
    if not counts_up or numerals.is_number(title):
        return False
    if len(first) > 2 * len(table.columns) + 4 or name_key(title) in LABEL_TITLES:
        return True
    raise InputError(
        f"{table.name}: column {title!r} counts up from {first[0]:g}, so it may be row labels or "
        "data; call it 'id' if it holds labels, or add a first column of labels if it is data"
    )


def _ends_in_total(values: Floats, labels: tuple[str, ...]) -> bool:
    named = name_key(labels[-1]) in TOTAL_TITLES
    return named and np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-2)
