"""The one sweep runner: cells run here, in local processes or on Dask, each saved as it ends."""

import io
import warnings
import zipfile
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import pandas as pd
from threadpoolctl import threadpool_limits

from fewbits import extras
from fewbits.arrays import Floats, as_count
from fewbits.errors import FewbitsError, InputError
from fewbits.files import write_atomically
from fewbits.progress import Progress, silent
from fewbits.report.findings import Findings
from fewbits.runs import storage

Cell = TypeVar("Cell")
Finished = Generator[tuple[int, bytes], None, None]

MAX_WORKERS = 1024
CONNECT_SECONDS = 10
_LOST_WORKER = (
    "a worker was lost, perhaps for lack of memory; finished work is kept, so repeat the command"
)


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of this changes its results.

    Attributes:
        workers: The number of local processes.
        scheduler: The address of a Dask scheduler, to use in their place.
        force: Replace what the run folder holds.
        progress: Told of each finished cell.
    """

    workers: int = 1
    scheduler: str | None = None
    force: bool = False
    progress: Progress = silent

    def __post_init__(self) -> None:
        as_count(self.workers, "workers", high=MAX_WORKERS)
        if self.scheduler is not None:
            extras.require("cluster", "Running on a Dask cluster")
            if self.workers != 1:
                raise InputError("give workers or scheduler, not both: a cluster has its own")


@dataclass(frozen=True)
class Sweep:
    """Runs the cells of one config, keeping finished ones in a folder of that config's own."""

    folder: Path
    execution: Execution

    def map(
        self, stage: str, function: Callable[[Cell], Findings], cells: Sequence[Cell]
    ) -> list[Findings]:
        """Return `function(cell)` for each cell, computing only those not saved before.

        `stage` labels the progress bar and must be unique in a run. Results always pass through
        their stored form, so a resumed run equals an undisturbed one.
        """
        paths = [self.scratch(stage) / f"{index}.zip" for index in range(len(cells))]
        waiting = {index: cell for index, cell in enumerate(cells) if not paths[index].exists()}
        saved = len(cells) - len(waiting)
        self.execution.progress(stage, saved, len(cells))
        with closing(self._run(function, waiting)) as finished:
            for done, (index, data) in enumerate(finished, start=saved + 1):
                write_atomically(paths[index], data)
                self.execution.progress(stage, done, len(cells))
        return [_read_cell(path) for path in paths]

    def map_tables(
        self, stage: str, function: Callable[[Cell], pd.DataFrame], cells: Sequence[Cell]
    ) -> list[pd.DataFrame]:
        """`map`, for cells that each give one table."""
        return [found.results for found in self.map(stage, partial(_as_table, function), cells)]

    def map_arrays(
        self, stage: str, function: Callable[[Cell], Floats], cells: Sequence[Cell]
    ) -> list[Floats]:
        """`map`, for cells that each give one array."""
        saved = self.map(stage, partial(_as_array, function), cells)
        return [found.arrays["values"] for found in saved]

    def scratch(self, name: str) -> Path:
        """A path for checkpoints that outlives a crash, and is removed when the run ends."""
        return self.folder / quote(name, safe=" ")

    def _run(self, function: Callable[[Cell], Findings], cells: Mapping[int, Cell]) -> Finished:
        if cells and self.execution.scheduler is not None:
            return _on_cluster(function, cells, self.execution.scheduler)
        if (workers := min(self.execution.workers, len(cells))) > 1:
            return _in_processes(function, cells, workers)
        return (_run_cell(function, *cell) for cell in cells.items())


def _as_table(function: Callable[[Cell], pd.DataFrame], cell: Cell) -> Findings:
    return Findings({"results": function(cell)})


def _as_array(function: Callable[[Cell], Floats], cell: Cell) -> Findings:
    return Findings(arrays={"values": function(cell)})


def _in_processes(
    function: Callable[[Cell], Findings], cells: Mapping[int, Cell], workers: int
) -> Finished:
    import joblib

    parallel = joblib.Parallel(
        n_jobs=workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    try:
        yield from parallel(joblib.delayed(_run_cell)(function, *cell) for cell in cells.items())
    except BrokenExecutor:
        raise FewbitsError(_LOST_WORKER) from None


def _on_cluster(
    function: Callable[[Cell], Findings], cells: Mapping[int, Cell], address: str
) -> Finished:
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client, warnings.catch_warnings():
        # What cells share is sent once, as a task: unlike scattered data, it outlives any worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(partial(_same, function), pure=False)
        futures = [
            client.submit(partial(_run_cell, index=index, cell=cell), shared, pure=False)
            for index, cell in cells.items()
        ]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
        except (distributed.KilledWorker, CancelledError):
            raise FewbitsError(_LOST_WORKER) from None


def _same(value: object) -> object:
    return value


def _run_cell(function: Callable[[Cell], Findings], index: int, cell: Cell) -> tuple[int, bytes]:
    # Threaded BLAS sums in an order that depends on the thread count.
    with threadpool_limits(limits=1):
        findings = function(cell)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, contents in storage.encode(findings).items():
            archive.writestr(name, contents)
    return index, data.getvalue()


def _read_cell(path: Path) -> Findings:
    with zipfile.ZipFile(path) as archive:
        return storage.decode(archive.read)
