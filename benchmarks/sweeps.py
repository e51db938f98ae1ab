"""A long sweep from the shell, with two workers beside one: 600 runs of BLASTS on 250 arms.

The run checks that both write the same bytes.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import Row, timed_command

CONFIG = """
problems = [{ kind = "bernoulli", arms = 250, steps = 2000, runs = 600, spectrum = [] }]
agents = [{ kind = "blasts" }]
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        config, one, two = (Path(folder, name) for name in ("sweep.toml", "one", "two"))
        config.write_text(CONFIG)
        timed_command("explore")  # Compiles the kernels.
        alone, _ = timed_command("explore", config, "--out", one)
        together, _ = timed_command("explore", config, "--out", two, "--workers", 2)
        assert _contents(one) == _contents(two)
    yield Row("`fewbits explore --workers 2`", together, "one worker", alone, 1.7, note="identical")


def _contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
