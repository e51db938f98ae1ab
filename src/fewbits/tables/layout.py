"""Finding the table in a sheet: past title rows, blank rows and columns, and footnotes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.arrays import Bools
from fewbits.errors import InputError
from fewbits.tables import numerals
from fewbits.tables.labels import cell_text, distinct_cells
from fewbits.tables.table import Table, name_key

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    """Where the body starts (counting from 0), and the header above it if there is one."""

    start: int
    header: list[str] | None


def find_layout(sample: Rows, name: str, header: bool | None, expect: Sequence[str]) -> Layout:
    """Locate the table in the first rows of a sheet."""
    if not any(map(any, sample)):
        raise InputError(f"{name} is empty; give a table with at least one row")
    top = _row_naming(sample, expect)
    if top is None:
        top = _first_full_row(sample)
        header = _is_header(sample[top], sample[top + 1 :]) if header is None else header
    if header is False:
        return Layout(top, None)
    first, *others = sample[top]
    return Layout(top + 1, [first.removeprefix("# "), *others])


def trim(body: pd.DataFrame, layout: Layout, name: str, decimal: str | None) -> Table:
    """Make the table from the rows below the header, which have one column for each field."""
    body.index = pd.RangeIndex(layout.start + 1, layout.start + 1 + len(body))
    names = _column_names(body, layout.header)
    used = [i for i, title in enumerate(names) if title or not _equal(body[i], "").all()]
    body, names = body[used], [names[i] for i in used]
    skipped = _matching(body, [""] * len(names))
    skipped |= _footnotes(body, skipped)
    if layout.header and len(names) > 1 and not any(map(numerals.is_number, names)):
        skipped |= _matching(body, names)  # Files joined end to end repeat their header.
    if skipped.all():
        raise InputError(f"{name} has a header but no rows of data")
    if layout.header is None:
        names = [f"column {i + 1}" for i in range(len(names))]
    body = body[~skipped] if skipped.any() else body
    return Table(name, tuple(names), body, layout.header is not None, decimal)


def extent(row: list[str]) -> int:
    """How many cells a row has, up to its last filled one."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1]), 0)


def _row_naming(sample: Rows, expect: Sequence[str]) -> int | None:
    """The first row with the most expected names, if it has two: one could be in a title."""
    keys = set(map(name_key, expect))
    found = [len(keys.intersection(map(name_key, row))) if keys else 0 for row in sample]
    return found.index(max(found)) if max(found) >= 2 else None


def _first_full_row(sample: Rows) -> int:
    rows = {i: row for i, row in enumerate(sample) if any(row)}
    widths = Counter(extent(row) for row in rows.values())
    width = max(widths, key=lambda cells: (cells > 1, cells * widths[cells], cells))
    filled = np.median([sum(map(bool, row)) for row in rows.values() if extent(row) == width])
    for i, row in rows.items():
        cells = [cell for cell in row if cell]
        # R leaves out the name of the column of row names, and a row of data may end in blanks.
        nearly = len(cells) >= max(2, width - 1) and i + 1 in rows
        wide = 2 * len(cells) >= filled and (extent(row) >= width or nearly)
        remark = cells[0].endswith(":") or (cells[0].startswith("#") and extent(row) != width)
        if wide and not remark:
            return i
    return next(iter(rows))


def _is_header(first: list[str], below: Rows) -> bool:
    below = [row for row in below if any(row)]
    columns = [[row[i] for row in below if i < len(row) and row[i]] for i in range(len(first))]
    used = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell or column]
    if not used[0][0]:
        return True  # An empty corner above row labels.
    over_numbers = [
        cell for cell, column in used if column and all(map(numerals.is_number, column[:3]))
    ]
    if words := [cell for cell in over_numbers if cell and not numerals.is_number(cell)]:
        # One cell with a digit or no value, among numbers, is a slip in a row of data.
        slip = any(map(str.isdigit, words[0])) or words[0].lower() in numerals.MISSING
        return not (slip and len(words) == 1 < len(over_numbers))
    if any(cell in column for cell, column in used):
        return False
    return not over_numbers and not all(numerals.is_number(cell) for cell, _ in used)


def _column_names(body: pd.DataFrame, header: list[str] | None) -> list[str]:
    header = header or []
    unnamed = [""] * (body.shape[1] - len(header))
    row_names = header and len(unnamed) == 1 and not _equal(body[len(header)], "").any()
    return unnamed + header if row_names else header + unnamed


def _equal(column: pd.Series, text: str) -> Bools:
    if column.dtype.kind in "biuf":
        return column.isna().to_numpy() & (not text)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        cells = [*map(cell_text, column.cat.categories.tolist()), ""]
    else:
        codes, cells = distinct_cells(column)
    return np.array([cell == text for cell in cells], dtype=np.bool_)[codes]


def _matching(body: pd.DataFrame, cells: list[str]) -> Bools:
    matches = np.ones(len(body), dtype=np.bool_)
    for i, text in enumerate(cells):
        if not matches.any():
            break
        matches &= _equal(body.iloc[:, i], text)
    return matches


def _footnotes(body: pd.DataFrame, blank: Bools) -> Bools:
    """Rows at the end, below a blank row, with text in the first cell alone."""
    notes = np.zeros(len(body), dtype=np.bool_)
    if body.shape[1] > 1 and blank.any():
        data = np.flatnonzero(~_matching(body.iloc[:, 1:], [""] * (body.shape[1] - 1)))
        if len(data):
            notes[data[-1] :] = np.logical_or.accumulate(blank[data[-1] :])
    return notes
