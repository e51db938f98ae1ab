"""`fewbits estimate`, from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewbits.runs import load
from fewbits.transfer import estimate

EXAMPLES = Path(__file__).parents[3] / "examples"
LOG = EXAMPLES / "estimate_episodes.csv"
READING = ("--observation", "row", "--observation", "column")


def test_the_example_runs_without_input(cli, tmp_path):
    result = cli("estimate", "--out", tmp_path, "--resamples", 20, "--levels", 0)
    assert result.code == 0
    assert "for same room" in " ".join(result.out.split())
    assert load(tmp_path).tables["wide"].set_index("target")["action_js"].idxmax() == "moved goal"


def test_a_config_with_an_encoder_table_gives_the_librarys_numbers(cli, tmp_path):
    config = EXAMPLES / "estimate.toml"
    assert cli("estimate", "--config", config, "--resamples", 20, "--out", tmp_path).code == 0
    log = pd.read_csv(LOG)
    log["observation"] = list(zip(log["row"], log["column"], strict=True))
    rows = {"encoders": [lambda seen: np.eye(3)[[row for row, _ in seen]]]}
    ranges = {"reward_range": (0, 1), "value_range": (0, 1)}
    expected = estimate(log, "home", discount=0.95, resamples=20, **rows, **ranges).table
    found = load(tmp_path).results
    np.testing.assert_allclose(found["uncorrected"], expected["uncorrected"], atol=1e-9)
    assert "At each level" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("encoder", "message"),
    [(None, "with --source; there are 'home', "), ("r,c,z\n0,0,a\n0,0,b\n", "row 3 repeats")],
)
def test_mistakes_get_one_line(cli, tmp_path, encoder, message):
    (tmp_path / "codes.csv").write_text(encoder or "")
    more = ("--source", "home", "--encoder", tmp_path / "codes.csv") if encoder else ()
    result = cli("estimate", LOG, *READING, *more, "--out", tmp_path / "run")
    assert result.code == 2
    assert message in result.err
    assert not (tmp_path / "run").exists()
