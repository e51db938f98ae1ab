import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest

matplotlib.use("agg")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets may not be redistributed; see CONTRIBUTING.md")
    return SHARED_DATA


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `fewbits ARGS` in this process; returns its exit `code`, `out` and `err`."""
    from fewbits.cli.app import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fewbits", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
