"""What a run found: all that is stored, and all that a report is drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """Named tables, arrays and facts.

    Attributes:
        tables: Columns of numbers, booleans or text; the index is not kept. The table named
            "results" becomes ``results.csv``, and any other ``tables/NAME.csv``.
        arrays: Numeric, boolean or string arrays.
        facts: Anything that JSON can hold. "files" maps names to texts to write beside the rest.
    """

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def results(self) -> pd.DataFrame:
        """The main table."""
        return self.tables["results"]

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(tables={list(self.tables)}, {len(self.arrays)} arrays, "
            f"facts={list(self.facts)})"
        )
