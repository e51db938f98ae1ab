"""A small command, for testing the machinery that all commands share."""

import os
import signal
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd

from fewbits import InputError
from fewbits.report.findings import Findings
from fewbits.report.page import Page, Section, Table
from fewbits.runs import Execution
from fewbits.runs.config import Config
from fewbits.runs.execute import execute


class Toy(Config):
    cells: int = 4
    seed: int = 0
    pause: float = 0.0
    data: Path | None = None
    refuse: int | None = None
    fuse: str = ""
    """A file. The first worker to reach cell 2 removes it and dies."""


def cell(config, index):
    if index == config.refuse:
        raise InputError("this cell is refused")
    if index == 2 and config.fuse and Path(config.fuse).exists():
        Path(config.fuse).unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(config.pause)
    draws = np.random.default_rng([config.seed, index]).normal(size=3)
    return Findings({"results": pd.DataFrame({"cell": index, "draw": draws})}, {"draws": draws})


def compute(config, sweep):
    parts = sweep.map("Drawing/cells", partial(cell, config), range(config.cells))
    table = pd.concat([part.results for part in parts])
    arrays = {"draws": np.array([part.arrays["draws"] for part in parts])}
    return Findings({"results": table, f"seed_{config.seed}": table}, arrays)


def build(findings):
    return Page("Toy", ["Done."], [Section("Draws", [Table(findings.results, "All.")])])


def run(out, config=None, **execution):
    with mock.patch("fewbits.report.toy", SimpleNamespace(build=build), create=True):
        return execute("toy", config or Toy(), compute, out, Execution(**execution))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
