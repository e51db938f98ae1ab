"""Numbers as people write them: 1.5, 1,5, 1 234,5, 1,234.5 and 15%."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "-", "\u2014"})
"""Cells that stand for no value, in lower case."""

_SPELLINGS = str.maketrans({"\u2212": "-", "\u2013": "-"})
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_WORDS["infinity"] = _WORDS["\u221e"] = math.inf


def _grammar(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '\u2019]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("", "", ", '\u2019"),
    ",": str.maketrans(",", ".", ". '\u2019"),
}


def parse(cell: str, decimal: str) -> float | None:
    """The number in a cell, given its decimal mark: NaN if missing, None if it is other text."""
    text = unicodedata.normalize("NFKC", cell).translate(_SPELLINGS).strip().lower()
    digits = text.removesuffix("%").rstrip()
    if _GRAMMAR[decimal].fullmatch(digits):
        value = float(digits.translate(_TO_PYTHON[decimal]))
        return value if digits == text else value / 100
    return math.nan if text in MISSING else _WORDS.get(text)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    values = (parse(cell, decimal) for decimal in _GRAMMAR)
    return any(value is not None and not math.isnan(value) for value in values)


def marks_shown(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that reads only one way. 1,234 reads both ways."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [decimal for decimal in _GRAMMAR if parse(cell, decimal) is not None]
            if len(marks) == 1:
                yield marks[0]


def common_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if the cells show one and agree on it."""
    marks = set(marks_shown(set(cells)))
    return marks.pop() if len(marks) == 1 else None
