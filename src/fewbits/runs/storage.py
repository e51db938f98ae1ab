"""Findings as files: CSV, npz and JSON. The same findings always give the same bytes."""

import io
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fewbits.report.findings import Findings

# Text that a spreadsheet would run as a formula is stored behind an apostrophe, and so is text
# that starts with one. A signed number is harmless and stays as it is.
_NEEDS_GUARD = re.compile(r"(?![+-]\d+(\.\d*)?\Z)(\s*[=+\-@]|['\t\r])")


def encode(findings: Findings) -> dict[str, bytes]:
    """Return the files that hold `findings`, by their relative paths."""
    files = {_table_path(name): _to_csv(table) for name, table in findings.tables.items()}
    arrays = io.BytesIO()
    np.savez(arrays, allow_pickle=False, **findings.arrays)
    columns = {
        name: {str(column): _stored_type(table[column]) for column in table}
        for name, table in findings.tables.items()
    }
    index = json.dumps({"columns": columns, "facts": findings.facts}, indent=1, default=_to_python)
    return files | {"arrays.npz": arrays.getvalue(), "findings.json": index.encode()}


def decode(read: Callable[[str], bytes]) -> Findings:
    """Rebuild findings, given a way to read each file that `encode` returned."""
    index = json.loads(read("findings.json"))
    tables = {
        name: _from_csv(read(_table_path(name)), types) for name, types in index["columns"].items()
    }
    with np.load(io.BytesIO(read("arrays.npz")), allow_pickle=False) as arrays:
        return Findings(tables, dict(arrays), index["facts"])


def _table_path(name: str) -> str:
    return "results.csv" if name == "results" else f"tables/{name}.csv"


def _stored_type(column: "pd.Series[Any]") -> str:
    plain = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    nullable = plain | {"b": "boolean", "i": "Int64", "u": "Int64"}
    return (plain if isinstance(column.dtype, np.dtype) else nullable).get(column.dtype.kind, "str")


def _to_csv(table: pd.DataFrame) -> bytes:
    columns = {}
    for name, column in table.items():
        stored = _stored_type(column)
        values = (
            _map_text(column, _guard)
            if stored == "str"
            else column.astype(pd.api.types.pandas_dtype(stored)).array
        )
        columns[_guard(str(name))] = values
    # With this line ending, both a carriage return and a newline in a label get quoted.
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\r\n").encode()


def _from_csv(data: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    if not types:
        return pd.DataFrame()
    table = pd.read_csv(
        io.BytesIO(data),
        header=0,
        names=list(types),
        dtype=dict(types),
        keep_default_na=False,
        na_values={name: [""] for name, stored in types.items() if stored != "str"},
        skip_blank_lines=False,
    )
    for name, stored in types.items():
        if stored == "str":
            texts = _map_text(table[name], lambda text: text.removeprefix("'"))
            table[name] = pd.array(texts, dtype="str")
    return table


def _map_text(column: "pd.Series[Any]", change: Callable[[str], str]) -> Any:
    """Change each distinct label once. A missing one, coded -1, becomes empty text."""
    codes, labels = pd.factorize(column)
    return np.array([*(change(str(label)) for label in labels), ""], dtype=object)[codes]


def _guard(text: str) -> str:
    return "'" + text if _NEEDS_GUARD.match(text) else text


def _to_python(value: np.generic | np.ndarray[Any, Any]) -> Any:
    return value.tolist()
