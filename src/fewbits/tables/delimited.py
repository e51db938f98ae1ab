"""Delimited text: CSV, TSV and their relatives."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import chardet
import pandas as pd
from clevercsv import Detector

from fewbits.errors import InputError
from fewbits.tables import limits, numerals
from fewbits.tables.labels import cell_text
from fewbits.tables.layout import SAMPLE_CELLS, SAMPLE_ROWS, Layout, Rows, extent, find_layout, trim
from fewbits.tables.table import Table

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*UNICODE, "cp1252", "cp1250", "cp1251", "cp932", "gb18030")
DELIMITERS = ",;\t|"
SAMPLE_BYTES = 2**22
DIALECT_LINES = 30
DIALECT_CHARACTERS = 400


def read_delimited(data: bytes, name: str, header: bool | None, expect: Sequence[str]) -> Table:
    """Read a table from the bytes of a text file."""
    data = _as_utf8(data, name)
    head = data[:SAMPLE_BYTES].decode(errors="ignore")
    delimiter = _delimiter(head)
    if delimiter == " ":  # Columns lined up with runs of spaces.
        data = re.sub(rb"(?m)^ +| +$", b"", data)
        head = data[:SAMPLE_BYTES].decode(errors="ignore")
    lines = data.count(b"\n") + 1
    sample = _sample(head, delimiter, name)
    layout = find_layout(sample, name, header, expect)
    rows = sample[layout.start :]
    width = max(map(len, [layout.header or [""], *rows]))
    limits.check_shape(lines, width, name)
    _check_widths(rows, layout, name)
    decimal = _decimal(set(chain.from_iterable(rows)), delimiter)
    measured = _measured_columns(rows, width, decimal) if lines > len(sample) + 1 else []
    body = _parse(data, name, delimiter, decimal, layout.start, width, measured)
    return trim(body, layout, name, decimal)


def _as_utf8(data: bytes, name: str) -> bytes:
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        text = data.decode(found or "utf-8")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{name} is not a table in a known format; save it as CSV (UTF-8)")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").encode()


def _delimiter(head: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\n', head):
        return declared[1]
    lines = [line for line in head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]
    # Titles come first and hold any punctuation, so the candidates are those of the last lines.
    lines = [line[:DIALECT_CHARACTERS] for line in lines[-DIALECT_LINES:]]
    body = lines[len(lines) // 2 :]
    common = [mark for mark in DELIMITERS if 2 * sum(mark in line for line in body) >= len(body)]
    if len(common) > 1 and all(_holds_decimal_commas(line, common[1]) for line in body):
        common = [mark for mark in common if mark != ","]
    if len(common) > 1:
        dialect = Detector().detect("\n".join(lines), delimiters=common)
        return str(dialect.delimiter) if dialect and dialect.delimiter else common[0]
    if common:
        return common[0]
    fields = {len(line.split()) for line in body}
    spaced = len(fields) == 1 and fields != {1} and numerals.is_number(body[-1].split()[-1])
    return " " if spaced else ","


def _holds_decimal_commas(line: str, delimiter: str) -> bool:
    """Whether each comma is within a number, as in 0,5;0,5, which also splits evenly at commas."""
    return all(numerals.is_number(cell) for cell in line.split(delimiter)[:-1] if "," in cell)


def _sample(head: str, delimiter: str, name: str) -> Rows:
    reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
    rows: Rows = []
    cells = 0
    try:
        for row in islice(reader, SAMPLE_ROWS):
            limits.check_shape(1, len(row), name)
            rows.append([] if not rows and row[:1] and row[0].startswith("sep=") else row)
            cells += len(row)
            if cells > SAMPLE_CELLS and len(rows) > 10:
                break
    except csv.Error:
        raise InputError(
            f"{name}, row {len(rows) + 1} has a cell that never ends; check its quotes"
        ) from None
    return [[cell_text(cell) for cell in row] for row in rows]


def _check_widths(rows: Rows, layout: Layout, name: str) -> None:
    """Refuse a row with more cells than the header, unless every row opens with a row name."""
    if layout.header is None:
        return
    width = len(layout.header)
    if all(extent(row) == width + 1 for row in rows if any(row)):
        names = [row[0] for row in rows if any(row)]
        if len(set(names)) == len(names):
            return
    for number, row in enumerate(rows, layout.start + 1):
        if extent(row) > width:
            raise _too_wide(name, number, extent(row), width)


def _too_wide(name: str, row: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{name}, row {row} has {cells} cells where {width} are expected; "
        "put quotes around any cell that holds the delimiter"
    )


def _decimal(cells: set[str], delimiter: str) -> str | None:
    """Semicolons are the delimiter where the comma is taken, so there 1,234 is a fraction."""
    if delimiter == ";" and not any(numerals.marks_shown(cells)):
        return "," if any("," in cell and numerals.is_number(cell) for cell in cells) else None
    return numerals.common_mark(cells)


def _measured_columns(rows: Rows, width: int, decimal: str | None) -> list[int]:
    """Columns of fractions. The parser converts these itself, far faster than by way of text."""
    if decimal is None:
        return []
    columns = ([row[i] for row in rows if i < len(row)] for i in range(width))
    return [
        i
        for i, cells in enumerate(columns)
        if decimal in numerals.marks_shown(cells) and 4 * len(set(cells)) > len(cells)
    ]


def _parse(
    data: bytes,
    name: str,
    delimiter: str,
    decimal: str | None,
    start: int,
    width: int,
    measured: list[int],
) -> pd.DataFrame:
    stream = io.BytesIO(data)
    above = csv.reader(map(bytes.decode, stream), delimiter=delimiter, skipinitialspace=True)
    list(islice(above, start))
    # A first row of the full width stops the parser from taking the width from a short one.
    ruler = delimiter.join(map(str, range(width))).encode() + b"\n"
    blanks: dict[Any, list[str]] = {i: ["", "NA", "NaN", "nan"] for i in measured}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                io.BytesIO(ruler + memoryview(data)[stream.tell() :]),
                sep=delimiter,
                decimal=decimal if decimal and decimal != delimiter else ".",
                header=0,
                names=range(width),
                dtype=dict.fromkeys(set(range(width)).difference(measured), "category"),
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                na_values=blanks,
            )
    except pd.errors.ParserError as error:
        if wide := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_wide(name, int(wide[1]) + start - 1, int(wide[2]), width) from None
        opened = re.search(r"starting at row (\d+)", str(error))
        place = f", row {int(opened[1]) + start}" if opened else ""
        raise InputError(f"{name}{place} has a quote that never closes; close it") from None
    return cells
