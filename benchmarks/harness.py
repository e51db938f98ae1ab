"""What every benchmark shares: a clock and a row of the results table."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


@dataclass(frozen=True)
class Row:
    """One problem. `ours` and `theirs` are seconds; `note` gives the accuracy or memory seen.

    The target is a least speed-up (`speedup`), a most seconds (`within`), or neither.
    """

    problem: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    speedup: float | None = None
    within: float | None = None
    note: str = ""

    def cells(self):
        ratio = None if self.theirs is None else self.theirs / self.ours
        target = ""
        if self.speedup is not None:
            target = f"{self.speedup:g}x: {'met' if ratio >= self.speedup else '**missed**'}"
        elif self.within is not None:
            target = f"{self.within:g} s: {'met' if self.ours <= self.within else '**missed**'}"
        peer = "" if ratio is None else f"{self.peer}: {_duration(self.theirs)}"
        gain = "" if ratio is None else f"{ratio:,.{0 if ratio >= 20 else 1}f}x"
        return [self.problem, _duration(self.ours), peer, gain, target, self.note]


def timed(function, *, warm_up=True, budget=0.5, repeats=7):
    """Return the best seconds of a few calls, and the result. A slow call is made once."""
    if warm_up:
        function()
    times = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed_command(*arguments, environment=None):
    """Run `fewbits ARGUMENTS` in an empty folder; return its seconds and peak megabytes."""
    command = [Path(sys.executable).with_name("fewbits"), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | (environment or {}), stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return seconds, usage.ru_maxrss / 1024


def _duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    value = seconds * scale
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"
