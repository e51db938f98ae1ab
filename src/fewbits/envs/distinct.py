"""Drawing maps without repeats."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from fewbits.arrays import as_count
from fewbits.errors import InputError

Drawn = TypeVar("Drawn")

MAX_TASKS = 100_000
PATIENCE = 2000
"""How many draws in a row may bring nothing new before the supply counts as exhausted."""


def distinct(
    draw: Callable[[], Drawn | None],
    key: Callable[[Drawn], Hashable],
    count: int,
    avoid: Iterable[Hashable],
    what: str,
    remedy: str,
) -> list[Drawn]:
    """Return `count` draws whose keys differ, and are not in `avoid`. A draw of None is a miss."""
    as_count(count, "count", low=0, high=MAX_TASKS)
    taken, misses = set(avoid), 0
    others = " not already in use" if taken else ""
    found: list[Drawn] = []
    while len(found) < count:
        drawn = draw()
        if drawn is not None and (identity := key(drawn)) not in taken:
            taken.add(identity)
            found.append(drawn)
            misses = 0
        elif (misses := misses + 1) == PATIENCE:
            raise InputError(
                f"asked for {count:,} distinct {what}, but found only {len(found):,}{others}; "
                f"{remedy}"
            )
    return found
