"""The size past which a problem is refused, before any memory is taken."""

from fewbits.errors import InputError

MAX_CELLS = 250_000_000
"""The most numbers in one table, or in all the channels that one call returns."""

WORKING_COPIES = 4


def check_size(cells: int, what: str, remedy: str) -> None:
    """Refuse `what` if it holds more than `MAX_CELLS` numbers."""
    if cells > MAX_CELLS:
        raise InputError(
            f"{what} has {cells:,} cells and would need about "
            f"{cells * 8 * WORKING_COPIES / 1e9:,.0f} GB; the limit is {MAX_CELLS:,}. {remedy}"
        )
