"""What a table given to ``fewbits curve`` holds: a joint, samples, or a distortion matrix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pydantic
from scipy import special

from fewbits.arrays import ROUNDING, Floats
from fewbits.compression import tabulate
from fewbits.errors import InputError
from fewbits.runs.config import Config
from fewbits.tables import Table, as_matrix, read_matrix, read_table

Kind = Literal["joint", "samples", "distortion"]

SOURCE_TITLES = ("p", "p(x)", "prior", "probability", "weight")
COUNT_TITLES = ("count", "counts", "n", "freq", "frequency", "weight", "p", "probability")


class TableConfig(Config):
    """Where the table is, and how to read it. See docs/curve.md."""

    table: Path | None = None
    read_as: Kind | None = None
    x: str | None = None
    y: str | None = None
    weight: str | None = None
    source: Path | None = None
    header: bool | None = None
    row_labels: bool | None = None
    sheet: str | None = None

    @pydantic.model_validator(mode="after")
    def _agree(self) -> "TableConfig":
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, the two columns of samples")
        implied = {self.read_as, self.x and "samples", self.source and "distortion"} - {None}
        if len(implied) > 1:
            raise ValueError("x and y are for samples, and source for a distortion; give one kind")
        if self.weight and (self.source or self.read_as == "joint"):
            raise ValueError("weight is not used with a joint table or a source file; leave it out")
        if self.table is None and (implied or self.weight or self.sheet):
            raise ValueError("give the table that these options describe")
        return self


@dataclass(frozen=True, eq=False)
class Problem:
    """A joint, or with a `source` a distortion matrix. `reading` tells the user how it was read."""

    values: Floats
    rows: list[str]
    columns: list[str]
    reading: str
    source: Floats | None = None


def read_problem(config: TableConfig) -> Problem:
    """Read the config's table, or make the built-in example."""
    if config.table is None:
        return _example()
    named = [name for name in (config.x, config.y, config.weight) if name]
    header = True if config.header is None and named else config.header
    table = read_table(config.table, header=header, expect=named, sheet=config.sheet)
    kind = config.read_as or _guess_kind(table, config)
    if kind == "samples":
        return _samples(table, config)
    return _distortion(table, config) if kind == "distortion" else _joint(table, config)


def _example() -> Problem:
    degrees = np.arange(-4, 36, 2)
    usual = np.exp(-0.5 * ((degrees - 15) / 11) ** 2)
    words = special.softmax(
        -0.5 * ((degrees[:, None] - np.array([2, 12, 21, 30])) / 5) ** 2, axis=1
    )
    return Problem(
        usual[:, None] * words,
        [f"{degree} \N{DEGREE SIGN}C" for degree in degrees],
        ["cold", "cool", "warm", "hot"],
        "This is the built-in example, made up: 20 temperatures (X) and the word for each (Y).",
    )


def _guess_kind(table: Table, config: TableConfig) -> Kind:
    width = len(table.columns)
    if config.x or config.source:
        return "samples" if config.x else "distortion"
    if width in (2, 3) and not table.is_numeric(1):
        return "samples"
    if width == 3 and table.find(config.weight or "", *COUNT_TITLES[:5]) == table.columns[2]:
        return "samples"
    if config.weight:
        return "distortion"
    prior = table.find(*SOURCE_TITLES)
    if prior and table.is_numeric(prior) and abs(table.numbers(prior).sum() - 1) < 1e-3:
        return "distortion"
    if width == 2 and not config.row_labels:
        return _guess_two_columns(table)
    if width > 2 and not all(table.is_numeric(i) for i in range(1, width)):
        raise InputError(
            f"{table.name} has text in columns that a joint table would fill with numbers; if it "
            "holds samples, name their two columns with --x and --y"
        )
    return "joint"


def _guess_two_columns(table: Table) -> Kind:
    """Two numeric columns may be a joint with two outputs, or samples with numbers for labels."""
    if not table.is_numeric(0):
        return "samples"
    values = np.column_stack([table.numbers(0), table.numbers(1)])
    whole = (values == values.round()).all()
    named = [title.casefold() for title in table.columns] == ["x", "y"]
    if not whole and (abs(values.sum() - 1) < 1e-2 or np.allclose(values.sum(1), 1, atol=1e-2)):
        return "joint"
    if whole and len(values) >= 20 and (named or 2 * len(np.unique(values, axis=0)) <= len(values)):
        return "samples"
    if len(values) <= 10 and not named:
        return "joint"
    raise InputError(
        f"{table.name} has two columns of numbers, which may be a joint table or pairs of "
        "samples; say which, with --read-as joint or --read-as samples"
    )


def _samples(table: Table, config: TableConfig) -> Problem:
    weight = config.weight
    if config.x and config.y:
        x, y = table.column(config.x, fix="check --x"), table.column(config.y, fix="check --y")
    else:
        weight = weight or (table.find(*COUNT_TITLES) if len(table.columns) == 3 else None)
        others = [name for name in table.columns if not weight or name != table.column(weight)]
        if len(others) != 2 or others[0] == others[1]:
            raise InputError(f"name the two columns of samples in {table.name} with --x and --y")
        x, y = others
    inputs, outputs = table.labels(x), table.labels(y)
    counts = tabulate(inputs.codes, outputs.codes, _weights(table, weight) if weight else None)
    pairs = f"pairs, weighted by {weight!r}," if weight else "samples"
    return Problem(
        counts.to_numpy(dtype=float),
        [inputs.names[code] for code in counts.index],
        [outputs.names[code] for code in counts.columns.to_numpy()],
        f"Read {table.name} as {len(table):,} {pairs} of X = {x!r} ({counts.shape[0]:,} values) "
        f"and Y = {y!r} ({counts.shape[1]:,} values).",
    )


def _joint(table: Table, config: TableConfig) -> Problem:
    matrix = as_matrix(table, row_labels=config.row_labels)
    values, (rows, columns) = matrix.values, matrix.values.shape
    if len(negative := np.argwhere(values < -ROUNDING * max(values.max(), 0))):
        row, column = map(int, negative[0])
        raise InputError(
            f"{table.where(row, column + (matrix.rows is not None))} is negative; give counts or "
            "probabilities, or add --read-as distortion"
        )
    reading = f"Read {table.name} as a {rows:,} x {columns:,} joint table, with X in the rows."
    return Problem(values, _names(matrix.rows, rows), _names(matrix.columns, columns), reading)


def _distortion(table: Table, config: TableConfig) -> Problem:
    weight = table.column(config.weight) if config.weight else None
    weight = None if config.source else weight or table.find(*SOURCE_TITLES)
    labelled = False if weight == table.columns[0] else config.row_labels
    matrix = as_matrix(table, row_labels=labelled, allow_inf=True)
    values, rows = matrix.values, _names(matrix.rows, len(matrix.values))
    columns = _names(matrix.columns, values.shape[1])
    if config.source:
        source, origin = _source_file(config.source, matrix.rows, len(rows)), config.source.name
    elif weight:
        source, origin = _weights(table, weight)[: len(rows)], f"column {weight!r}"
        values = np.delete(values, columns.index(weight), axis=1)
        columns.remove(weight)
    else:
        source, origin = np.ones(len(rows)), "equal weights"
    reading = (
        f"Read {table.name} as the distortion of {len(rows):,} inputs by {len(columns):,} "
        f"outputs, with {origin} for the source."
    )
    return Problem(values, rows, columns, reading, source)


def _source_file(path: Path, labels: tuple[str, ...] | None, count: int) -> Floats:
    """Read one row or column of weights, matched to the inputs by label where both have them."""
    matrix = read_matrix(path)
    if sorted(matrix.values.shape) != [1, count]:
        raise InputError(
            f"{path.name} holds {' x '.join(map(str, matrix.values.shape))} numbers; give one "
            f"row or column of {count:,}, a weight for each row of the distortion matrix"
        )
    weights = matrix.values.ravel()
    own = matrix.rows if len(matrix.values) == count else matrix.columns
    if own is None or labels is None or own == labels:
        return weights
    position = {label: i for i, label in enumerate(own)}
    if odd := set(position) ^ set(labels) or len(position) < count:
        example = "a repeated label" if odd is True else repr(min(odd))
        raise InputError(f"{path.name} and the matrix differ over {example}; use the same labels")
    return weights[[position[label] for label in labels]]


def _weights(table: Table, column: str) -> Floats:
    weights = table.numbers(column)
    if weights.min() < -ROUNDING * max(weights.max(), 0):
        raise InputError(f"{table.where(int(weights.argmin()), column)} is negative; correct it")
    return weights


def _names(labels: tuple[str, ...] | None, count: int) -> list[str]:
    return list(labels or map(str, range(1, count + 1)))
