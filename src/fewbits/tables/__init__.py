"""Reading users' tables: CSV, TSV, Excel, Parquet, compressed text, or a DataFrame."""

from fewbits.tables.labels import Labels
from fewbits.tables.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS
from fewbits.tables.matrix import Matrix, as_matrix, read_matrix
from fewbits.tables.reader import Source, read_table
from fewbits.tables.table import Table

__all__ = [
    "MAX_BYTES",
    "MAX_CELLS",
    "MAX_COLUMNS",
    "Labels",
    "Matrix",
    "Source",
    "Table",
    "as_matrix",
    "read_matrix",
    "read_table",
]
