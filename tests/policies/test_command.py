from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import fewbits as fb
from fewbits.report import frontier as report
from fewbits.runs import load_config
from fewbits.runs.frontier import FrontierConfig
from tests.mdp.tasks import random_task


def test_a_map_gives_a_report_whose_numbers_are_its_policies_own(cli, tmp_path):
    (tmp_path / "bend.txt").write_text("S..\n##.\nG..\n")
    out = tmp_path / "run"
    result = cli("frontier", tmp_path / "bend.txt", "--out", out, "--points", 2, "--rate", 0.5)
    assert result.code == 0
    assert "Within 0.5 bits a step" in result.out
    run, task = fb.load(out), fb.envs.read_map(tmp_path / "bend.txt")
    assert run.results["asked"].tolist() == ["", "", "rate"]
    for row, policy in zip(run.results.itertuples(), run.arrays["policy"], strict=True):
        found = fb.evaluate(task, policy)
        assert row.expected_return == pytest.approx(found.expected_return)
        assert row.rate == pytest.approx(fb.mutual_information(found.visits[:, None] * policy))
    assert {path.name for path in out.glob("figures/*")} == {"frontier.pdf", "policies.pdf"}
    tiles = report.plot_bits(run, 2, ax=Figure().subplots()).collections[-1]
    assert tiles.get_array().sum() == pytest.approx(0.5)
    assert cli("frontier", out / "config.toml", "--out", out).out == result.out


def test_a_task_without_a_map_and_with_a_horizon(cli, tmp_path):
    fb.envs.save(tmp_path / "task.npz", random_task(0, states=3, actions=9))
    options = ("--points", 2, "--horizon", 2, "--discount", 1, "--states", "to_go")
    assert cli("frontier", tmp_path / "task.npz", "--out", tmp_path / "run", *options).code == 0
    run = fb.load(tmp_path / "run")
    assert run.arrays["policy"].shape == (2, 2, 3, 9)
    bars = report.plot_bits(run, 1, ax=Figure().subplots()).patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(np.log2(9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--return", 9], "no policy earns more"),
        (["--states", "all"], "states"),
        (["--rate", -1], "rates[0]"),
        (["--discount", 1], "give a horizon"),
        (["missing.npz"], "there is no file"),
    ],
)
def test_bad_input_gets_one_line_and_no_folder(cli, tmp_path, arguments, message):
    result = cli("frontier", *arguments, "--out", tmp_path / "run")
    assert result.code == 2
    assert message in result.err
    assert len(result.err.strip().splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_the_example_config_is_valid():
    config = load_config(FrontierConfig, Path(__file__).parents[2] / "examples" / "frontier.toml")
    assert config.task.build()[0].n_states == 64
