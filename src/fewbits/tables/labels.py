"""A column of labels, as integer codes."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewbits.arrays import Ints

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(?:[.,]0{1,2}|[.,]0{4,})?")


@dataclass(frozen=True, repr=False)
class Labels:
    """Row i has the label `values[codes[i]]`, or none if its code is -1.

    `values` are distinct and in natural order (s2 before s10). They are integers if every label is
    a plain whole number, and otherwise text, so "007" and "NA" stay as written.
    """

    codes: Ints
    values: pd.Index

    @property
    def names(self) -> list[str]:
        """The values as text, for matching one column's labels with another's."""
        return [str(value) for value in self.values]

    def __repr__(self) -> str:
        return f"Labels({len(self.values):,} distinct in {len(self.codes):,} rows)"


def distinct_cells(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's position in a list of the column's distinct cells, as text. A blank is ""."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # Lists and arrays do not hash, but their text does.
        codes, cells = pd.factorize(column.map(str, na_action="ignore"))
    texts = [cell_text(cell) for cell in cells.tolist()]
    blank = codes < 0
    if blank.any():
        codes[blank] = len(texts)
        texts.append("")
    return codes.astype(np.int64, copy=False), texts


def cell_text(cell: Any) -> str:
    """A cell as text, without stray spaces."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell)).strip().strip("\ufeff\u200b")


def encode(column: pd.Series) -> Labels:
    """Give equal labels equal codes. 1 and 1.0 are equal: one blank makes pandas write 1.0."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return Labels(*pd.factorize(column, sort=True))
    codes, cells = distinct_cells(column)
    texts = [whole[1] if (whole := _WHOLE.fullmatch(cell)) else cell for cell in cells]
    names = set(texts) - {""}
    if all(_WHOLE.fullmatch(name) for name in names):
        values = pd.Index(sorted(map(int, names)), dtype=np.int64)
    else:
        values = pd.Index(sorted(names, key=_natural))
    position = {str(value): code for code, value in enumerate(values.tolist())}
    recode = np.array([position.get(text, -1) for text in texts], dtype=np.int64)
    return Labels(recode[codes], values)


def _natural(name: str) -> tuple[float, str, str]:
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name):
        return float(name), "", name
    return np.inf, re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
