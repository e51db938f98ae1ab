"""Excel and OpenDocument workbooks, and Parquet."""

import io
import re
import zipfile
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pandas as pd

from fewbits.errors import InputError
from fewbits.extras import require
from fewbits.tables import limits, numerals
from fewbits.tables.labels import cell_text
from fewbits.tables.layout import SAMPLE_ROWS, find_layout, trim
from fewbits.tables.table import Table, name_key
from fewbits.tables.unpack import ZIP

Grid = list[list[Any]]


def read_workbook(
    data: bytes, name: str, header: bool | None, expect: Sequence[str], sheet: str | None
) -> Table:
    """Read the named sheet, or the only one that holds a table."""
    require("excel", f"Reading {name}")
    import python_calamine

    if data.startswith(ZIP):
        _check_dimensions(data, name)
    try:
        book = python_calamine.load_workbook(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no sheet {sheet!r}; its sheets are {book.sheet_names}")
        grids = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for title in ([sheet] if sheet else book.sheet_names)
        }
    except python_calamine.CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}); save it again") from None
    grid = _choose_sheet(grids, name, expect)
    sample = [[cell_text(cell) for cell in row] for row in grid[:SAMPLE_ROWS]]
    layout = find_layout(sample, name, header, expect)
    body = pd.DataFrame(grid[layout.start :], columns=range(len(grid[0])), dtype=object)
    typed = (cell for cell in chain(*grid[layout.start : SAMPLE_ROWS]) if isinstance(cell, str))
    return trim(body.infer_objects(), layout, name, numerals.common_mark(typed))


def read_parquet(data: bytes, name: str) -> pd.DataFrame:
    """Read a Parquet file, once its own metadata shows that it is within the limits."""
    require("parquet", f"Reading {name}")
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        facts = file.metadata
        limits.check_shape(facts.num_rows, facts.num_columns, name)
        groups = map(facts.row_group, range(facts.num_row_groups))
        limits.check_bytes(sum(group.total_byte_size for group in groups), name)
        frame: pd.DataFrame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is not readable Parquet ({error}); save it again") from None
    return frame


def _check_dimensions(data: bytes, name: str) -> None:
    """One stray cell far from the table makes a small file a huge grid."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.namelist():
            if not member.startswith("xl/worksheets/"):
                continue
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
            if corner:
                columns = sum((c - 64) * 26**i for i, c in enumerate(reversed(corner[1])))
                limits.check_shape(int(corner[2]), columns, name)


def _choose_sheet(grids: dict[str, Grid], name: str, expect: Sequence[str]) -> Grid:
    keys = set(map(name_key, expect))

    def merit(grid: Grid) -> tuple[bool, bool, bool]:
        top = grid[:SAMPLE_ROWS]
        named = any(len(keys.intersection(name_key(str(c)) for c in row)) > 1 for row in top)
        return named, sum(sum(cell != "" for cell in row) > 1 for row in top) > 1, bool(grid)

    merits = {title: merit(grid) for title, grid in grids.items()}
    best = [title for title in grids if merits[title] == max(merits.values())]
    if len(best) > 1 and grids[best[0]]:
        raise InputError(
            f"{name} has tables on several sheets ({', '.join(map(repr, best))}); "
            "name the sheet, or save it as a file of its own"
        )
    return grids[best[0]] if best else []
