"""Whole commands from the shell, with start-up, reading, drawing and writing.

Each runs its built-in example. "First run" has an empty numba cache, so it includes compilation,
which happens once for each installation.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, timed_command

COMMANDS = (
    "screen",
    "estimate",
    "generalize",
    "taskmap",
    "curve",
    "frontier",
    "behavior",
    "explore",
)


def measure():
    yield Row("`fewbits --help`", min(timed_command("--help")[0] for _ in range(3)), within=0.5)
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": folder}
        yield Row(
            "`fewbits transfer`, first run",
            timed_command("transfer", environment=cache)[0],
            within=90,
        )
        yield _row("`fewbits transfer`", "transfer", environment=cache, within=20)
    for command in COMMANDS:
        timed_command(command)
        yield _row(f"`fewbits {command}`", command)
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "study.toml")
        config.write_text("[ladder]\ntargets = 1000")
        yield _row("`fewbits transfer`, 1,000 targets", "transfer", config)


def _row(problem, *arguments, environment=None, within=None):
    seconds, megabytes = timed_command(*arguments, environment=environment)
    return Row(problem, seconds, within=within, note=f"{megabytes:.0f} MB")
