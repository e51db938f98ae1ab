from pathlib import Path

import pandas as pd
import pytest

import fewbits
from fewbits.behavior import analyze, example_trials
from tests.behavior.designs import noisy_subjects

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_file_is_the_generated_example():
    pd.testing.assert_frame_equal(pd.read_csv(EXAMPLES / "behavior_trials.csv"), example_trials(8))


def test_one_command_measures_fits_and_recovers(cli, tmp_path):
    options = ["--fit", "static", "--fit", "delta", "--recover", "--agents", 5, "--starts", 1]
    ran = cli("behavior", "--config", EXAMPLES / "behavior.toml", *options, "--out", tmp_path)
    assert ran.code == 0, ran.err
    expected = analyze(EXAMPLES / "behavior_trials.csv", compare="set_size").table
    pd.testing.assert_frame_equal(fewbits.load(tmp_path).results, expected)
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert figures >= {"frontier", "windows", "selection", "recovery", "confusion"}
    assert "This design recovers" in ran.out


def test_labels_stay_text(cli, tmp_path):
    names = {1: "<script>", 2: "=1+1", 3: "$x_$"}
    trials = noisy_subjects(3, 0.7).replace({"subject": names})
    trials.assign(group=trials["subject"]).to_csv(tmp_path / "t.csv", index=False)
    ran = cli("behavior", tmp_path / "t.csv", "--compare", "group", "--out", tmp_path / "run")
    assert ran.code == 0, ran.err
    assert set(fewbits.load(tmp_path / "run").results["subject"]) == set(names.values())
    assert "\n=1+1" not in (tmp_path / "run" / "results.csv").read_text()
    assert "group <script>" not in (tmp_path / "run" / "report.html").read_text()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_smallest_table(cli, tmp_path):
    (tmp_path / "t.csv").write_text("state,action,reward,rt\na,x,1,0.5\na,x,1,0.4\n")
    options = ["--fit", "delta", "--fit-rt", "--window", 2, "--out", tmp_path / "run"]
    ran = cli("behavior", tmp_path / "t.csv", *options)
    assert ran.code == 0, ran.err
    row = fewbits.load(tmp_path / "run").results.iloc[0]
    assert [row.complexity, row.shortfall, row.p_optimal] == pytest.approx([0, 0, 1])


def test_bad_input_is_one_line_and_leaves_no_folder(cli, tmp_path):
    (tmp_path / "t.csv").write_text("state,action,reward\na,x,1\nb,y,yes\n")
    ran = cli("behavior", tmp_path / "t.csv", "--out", tmp_path / "run")
    assert ran.code == 2
    assert ran.err.startswith("Error: t.csv, row 3, column 'reward' is 'yes'")
    assert not (tmp_path / "run").exists()
