"""How large a file may be. Each limit is checked before the memory for it is taken."""

from fewbits.errors import InputError

MAX_BYTES = 512 * 2**20
"""The most bytes in a file, after decompression."""

MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000


def check_bytes(size: int, name: str) -> None:
    """Refuse a file that is, or unpacks to, more than the limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_BYTES // 2**20} MiB (after decompression); "
            "split it, drop unused columns, or pass a DataFrame"
        )


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many cells or columns."""
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {rows:,} rows of {columns:,} columns, about "
            f"{rows * columns * 8 / 2**30:.1f} GiB as numbers; the limit is {MAX_CELLS:,} cells "
            f"and {MAX_COLUMNS:,} columns. Split it, or drop unused columns"
        )
