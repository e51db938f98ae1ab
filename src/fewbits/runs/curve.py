"""``fewbits curve``: the bottleneck or rate-distortion curve of a table."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pydantic
from numpy.typing import NDArray

from fewbits import compression
from fewbits.arrays import Floats, as_distribution
from fewbits.compression import Bottleneck, Curve
from fewbits.errors import InputError
from fewbits.information import entropy, mutual_information
from fewbits.progress import Progress
from fewbits.report.findings import Findings
from fewbits.runs.curve_input import Problem, TableConfig, read_problem
from fewbits.runs.execute import execute
from fewbits.runs.folder import Run
from fewbits.runs.sweep import Execution, Sweep

MAX_LEVELS = 4096
KNEE = 0.9
"""The level shown first is the cheapest that gains this share of what there is to gain."""

DEFAULT_WORK = 1e6
"""Default levels stop where rows x codes would pass this, taking 8 codes to each 2^rate."""

QUICK_EFFORT = 1.5e8
"""Unless proofs are asked for, each gets this effort, and only with up to 4 outputs."""

MAX_TREE_CELLS = 200_000
MAX_STORED_CELLS = 20_000_000

Levels = Annotated[
    list[Annotated[float, pydantic.Field(ge=0)]],
    pydantic.Field(min_length=1, max_length=MAX_LEVELS),
]


class CurveConfig(TableConfig):
    """The table, and the points of its curve to solve. See docs/curve.md."""

    betas: Levels | None = None
    rates: Levels | None = None
    distortions: (
        Annotated[list[float], pydantic.Field(min_length=1, max_length=MAX_LEVELS)] | None
    ) = None
    levels: Annotated[int, pydantic.Field(ge=2, le=MAX_LEVELS)] = 16
    max_codes: Annotated[int, pydantic.Field(ge=1)] | None = None
    hard: bool = False
    certify: bool | None = None

    @property
    def asked(self) -> dict[str, Any]:
        """The levels that the user listed, as a keyword argument of the solvers."""
        listed = {"betas": self.betas, "rates": self.rates, "distortions": self.distortions}
        return {name: values for name, values in listed.items() if values is not None}


def curve(config: CurveConfig, out: Path | str, execution: Execution | None = None) -> Run:
    """Solve the curve of a table, and write a run folder with its report."""
    return execute("curve", config, _compute, out, execution)


def _compute(config: CurveConfig, sweep: Sweep) -> Findings:
    problem = read_problem(config)
    if problem.source is None:
        found = _bottleneck(problem, config, sweep.execution.progress)
    else:
        found = _rate_distortion(problem, problem.source, config)
    labels = {"row_labels": np.array(problem.rows), "column_labels": np.array(problem.columns)}
    facts = {"reading": problem.reading, **found.facts}
    return Findings(found.tables, {**found.arrays, **labels}, facts)


def _bottleneck(problem: Problem, config: CurveConfig, progress: Progress) -> Findings:
    joint = as_distribution(problem.values, "the table")
    asked = config.asked or _affordable_rates(joint, config)
    points = compression.bottleneck_curve(
        joint,
        **asked,
        levels=config.levels,
        max_codes=config.max_codes,
        certify=joint.shape[1] <= 4 if config.certify is None else config.certify,
        effort=compression.PROOF_EFFORT if config.certify else QUICK_EFFORT,
        progress=progress,
    )
    results, information = _numbered(points.to_frame()), mutual_information(joint)
    knee = _knee(results["rate"], results["relevance"] >= KNEE * information - 1e-12)
    tables = {"results": results, "encoder": _labelled(points[knee].encoder, problem.rows)}
    arrays = _per_level("encoder", [point.encoder for point in points], knee)
    arrays |= _per_level("decoder", [point.decoder for point in points], knee)
    arrays["source"] = joint.sum(axis=1)
    split_tol = 1e-3 if 10 * joint.size <= MAX_TREE_CELLS else 0.1
    if joint.size <= MAX_TREE_CELLS:
        progress("Locating the splits", 0, 1)
        tree = compression.split_tree(joint, tol=split_tol)
        tables["splits"] = tree.to_frame().assign(
            typical_y=[problem.columns[branch.decoder.argmax()] for branch in tree.branches]
        )
        progress("Locating the splits", 1, 1)
    if config.hard:
        tables["hard"], arrays["hard_labels"] = _partitions(joint, points, config.max_codes)
    facts = {
        "problem": "bottleneck",
        "knee": knee,
        "information": information,
        "entropy": float(entropy(joint.sum(axis=1))),
        "cut_short": bool(asked and not config.asked),
        "max_codes": config.max_codes,
        "split_tol": split_tol,
    }
    return Findings(tables, arrays, facts)


def _affordable_rates(joint: Floats, config: CurveConfig) -> dict[str, Any]:
    """Return rates that stop short of the end of a long curve, or nothing to solve all of it."""
    rows = compression.distinct_rows(joint)
    if rows * min(rows, config.max_codes or rows) <= DEFAULT_WORK:
        return {}
    top = max(2, math.floor(math.log2(DEFAULT_WORK / rows / 8)))
    return {"rates": np.linspace(0, top, config.levels)}


def _partitions(
    joint: Floats, points: Curve[Bottleneck], max_codes: int | None
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """Solve the deterministic bottleneck at the curve's betas, keeping each partition once."""
    found: dict[bytes, Bottleneck] = {}
    for beta in sorted({point.beta for point in points}):
        hard = compression.deterministic_bottleneck(joint, beta, max_codes=max_codes)
        found.setdefault(hard.encoder.argmax(axis=1).tobytes(), hard)
    table = Curve(tuple(found.values())).to_frame()[["beta", "rate", "relevance", "codes"]]
    return table, np.array([hard.encoder.argmax(axis=1) for hard in found.values()])


def _rate_distortion(problem: Problem, source: Floats, config: CurveConfig) -> Findings:
    if config.max_codes or config.hard:
        raise InputError(
            "max_codes and hard are for the bottleneck; leave them out for a distortion"
        )
    source = as_distribution(source, "the source")
    points = compression.rate_distortion_curve(
        source, problem.values, **config.asked, levels=config.levels
    )
    results = _numbered(points.to_frame())
    results["codes"] = [np.count_nonzero(point.marginal) for point in points]
    worst, best = results["distortion"].max(), results["distortion"].min()
    knee = _knee(results["rate"], results["distortion"] <= worst - KNEE * (worst - best))
    used = np.flatnonzero(points[knee].channel.any(axis=0))
    channel = _labelled(
        points[knee].channel[:, used], problem.rows, [problem.columns[z] for z in used]
    )
    arrays = _per_level("channel", [point.channel for point in points], knee)
    arrays |= {"source": source, "marginals": np.array([point.marginal for point in points])}
    facts = {"problem": "rate_distortion", "knee": knee, "entropy": float(entropy(source))}
    return Findings({"results": results, "channel": channel}, arrays, facts)


def _numbered(results: pd.DataFrame) -> pd.DataFrame:
    return results.rename_axis("level").reset_index()


def _knee(rates: "pd.Series[float]", enough: "pd.Series[bool]") -> int:
    return int(rates.where(enough).argmin() if enough.any() else rates.argmax())


def _per_level(name: str, matrices: list[Floats], knee: int) -> dict[str, NDArray[Any]]:
    """Name each level's matrix; if together they are very large, only that of the knee."""
    small = sum(matrix.size for matrix in matrices) <= MAX_STORED_CELLS
    return {f"{name}_{n}": matrix for n, matrix in enumerate(matrices) if small or n == knee}


def _labelled(matrix: Floats, rows: list[str], columns: list[str] | None = None) -> pd.DataFrame:
    if columns is None or len({"x", *columns}) <= len(columns):
        columns = [f"z{code}" for code in range(matrix.shape[1])]
    table = pd.DataFrame(matrix.round(9), columns=columns)
    table.insert(0, "x", rows)
    return table
