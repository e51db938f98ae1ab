"""A table whose columns are read on demand, as numbers or as labels."""

import difflib
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Floats, Ints
from fewbits.errors import InputError
from fewbits.tables import numerals
from fewbits.tables.labels import Labels, distinct_cells, encode

LISTED = 20


def name_key(name: str) -> str:
    """What two column names must share to match: "Set Size" is set_size, set.size and SetSize."""
    return re.sub(r"[\s_.\-]+", "", name).casefold()


@dataclass(frozen=True, repr=False)
class Table:
    """The body of a user's table. Columns are given by name, in any case, or by position.

    `cells` has one column for each of `columns`, and is indexed by the row numbers that the user
    sees. With no header, the columns are called "column 1", "column 2" and so on.
    """

    name: str
    columns: tuple[str, ...]
    cells: pd.DataFrame
    has_header: bool = True
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"Table({self.name}: {len(self):,} rows; columns {self._listing()})"

    def find(self, *names: str) -> str | None:
        """The table's spelling of the first of `names` that it has, or None."""
        for name in names:
            matches = [column for column in self.columns if column == name] or [
                column for column in self.columns if name_key(column) == name_key(name)
            ]
            if len(matches) > 1:
                raise InputError(
                    f"{self.name} has {len(matches)} columns called {name!r}; rename all but one"
                )
            if matches:
                return matches[0]
        return None

    def column(self, *names: str, fix: str = "check the header") -> str:
        """Like `find`, but a missing column is an error whose message ends with `fix`."""
        if (found := self.find(*names)) is not None:
            return found
        close = difflib.get_close_matches(names[0], self.columns, n=1, cutoff=0.75)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise InputError(
            f"{self.name} has no column {names[0]!r}{hint}. "
            f"Its columns are {self._listing()}; {fix}"
        )

    def where(self, row: int, column: str | int | None = None) -> str:
        """Open a message about the row at a position: "trials.csv, row 12, column 'rt'"."""
        place = f"{self.name}, row {self.cells.index[row]}"
        if column is None:
            return place
        position = self._position(column)
        title = self.columns[position] if self.has_header else ""
        return f"{place}, column {repr(title) if title else position + 1}"

    def take(self, rows: Bools | Ints) -> "Table":
        """Keep some rows. Messages still give their numbers in the file."""
        return replace(self, cells=self.cells.iloc[rows])

    def labels(self, column: str | int, *, allow_missing: bool = False) -> Labels:
        """Read a column as labels. A blank cell is an error, or code -1 if allowed."""
        labels = encode(self.cells.iloc[:, self._position(column)])
        if not allow_missing:
            self._refuse(labels.codes < 0, column, "is empty; fill it in or remove the row")
        return labels

    def numbers(
        self, column: str | int, *, allow_missing: bool = False, allow_inf: bool = False
    ) -> Floats:
        """Read a column as numbers. A blank, NA or NaN is an error, or NaN if allowed."""
        cells = self.cells.iloc[:, self._position(column)]
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        else:
            values = self._parse(cells, column)
        if not allow_missing:
            self._refuse(np.isnan(values), column, "has no value; give a number or remove the row")
        if not allow_inf:
            self._refuse(np.isinf(values), column, "is infinite; give a finite number")
        return values

    def is_numeric(self, column: str | int) -> bool:
        """Whether most of a column's first rows are numbers, so that text there is a mistake."""
        codes, texts = distinct_cells(self.cells.iloc[:1000, self._position(column)])
        numbers = np.array([numerals.is_number(text) for text in texts])[codes]
        filled = np.array([text.lower() not in numerals.MISSING for text in texts])[codes]
        return bool(2 * numbers.sum() > filled.sum())

    def _parse(self, cells: pd.Series, column: str | int) -> Floats:
        if cells.dtype == object:  # A workbook's column can mix true numbers with typed ones.
            ready = np.array([isinstance(cell, float | int) for cell in cells.tolist()], dtype=bool)
            if ready.any():
                mixed = cells.where(ready).to_numpy(dtype=np.float64, copy=True)
                mixed[~ready] = self.take(~ready)._parse(cells[~ready], column)
                return mixed
        codes, texts = distinct_cells(cells)
        decimal = next(numerals.marks_shown(texts), self.decimal)
        values = [numerals.parse(text, decimal or ".") for text in texts]
        for code, (text, value) in enumerate(zip(texts, values, strict=True)):
            if value is None and numerals.is_number(text):
                problem = f"but other rows use {decimal!r} as the decimal mark; use one mark"
            elif value is None:
                problem = "which is not a number; correct it or remove the row"
            elif decimal is None and "," in text:
                problem = "whose comma may mark decimals or thousands; write it with no comma"
            else:
                continue
            self._refuse(codes == code, column, f"is {text[:60]!r}, {problem}")
        return np.array(values, dtype=np.float64)[codes]

    def _position(self, column: str | int) -> int:
        return self.columns.index(self.column(column)) if isinstance(column, str) else column

    def _refuse(self, wrong: Bools, column: str | int, problem: str) -> None:
        if wrong.any():
            raise InputError(f"{self.where(int(wrong.argmax()), column)} {problem}")

    def _listing(self) -> str:
        more = f" and {len(self.columns) - LISTED:,} more" if len(self.columns) > LISTED else ""
        return ", ".join(repr(name[:40]) for name in self.columns[:LISTED]) + more
