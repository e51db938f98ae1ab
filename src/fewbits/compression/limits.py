"""The limits past which a problem is refused, before any memory is taken."""

from fewbits.errors import InputError

MAX_CELLS = 250_000_000
"""The most numbers in one table, or in all the channels that one call returns."""

WORKING_COPIES = 4

LEAST_TOLERANCE = 1e-13
"""A smaller gap is lost in rounding."""


def check_size(cells: int, what: str, remedy: str) -> None:
    """Refuse `what` if it holds more than `MAX_CELLS` numbers."""
    if cells > MAX_CELLS:
        raise InputError(
            f"{what} takes {cells:,} cells and would need about "
            f"{cells * 8 * WORKING_COPIES / 1e9:,.0f} GB; "
            f"the limit is {MAX_CELLS:,} cells. {remedy}"
        )


def check_codes(rows: int, codes: int) -> None:
    """Refuse encoders with this many codes in all, if they are too large to hold."""
    check_size(
        rows * codes,
        f"Encoding {rows:,} rows with {codes:,} codes in all",
        "Ask for fewer bits or fewer points, or set max_codes.",
    )
