"""The one way in for a user's table."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fewbits.errors import InputError
from fewbits.tables.binary import read_parquet, read_workbook
from fewbits.tables.delimited import read_delimited
from fewbits.tables.labels import cell_text
from fewbits.tables.table import Table
from fewbits.tables.unpack import ZIP, read_bytes

Source = str | os.PathLike[str] | pd.DataFrame | Table

OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_table(
    source: Source,
    *,
    header: bool | None = True,
    expect: Sequence[str] = (),
    sheet: str | None = None,
) -> Table:
    """Read a table as people save it, from a path or a DataFrame.

    `header=None` decides from the first row whether there is one. `expect` lists column names that
    the header may have, which settles where it is below a long preamble, and on which sheet.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table must be a path or a DataFrame, not {type(source).__name__}")
    path = Path(source).expanduser()
    data = read_bytes(path)
    if data.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(data, path.name, header, expect, sheet)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _from_frame(read_parquet(data, path.name), path.name)
    return read_delimited(data, path.name, header, expect)


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    """An index that has names, or holds text, is data: it becomes the first columns."""
    if frame.empty:
        raise InputError(f"{name} is empty; give a table with at least one row")
    titled = any(title is not None and title not in frame.columns for title in frame.index.names)
    if titled or (frame.index.nlevels == 1 and pd.api.types.is_string_dtype(frame.index)):
        titles = [title if titled and title else "" for title in frame.index.names]
        frame = frame.reset_index(names=titles, allow_duplicates=True)
    return Table(name, tuple(map(cell_text, frame.columns)), frame)
