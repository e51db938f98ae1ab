"""Folders written by released versions, less their drawings. Never regenerate them."""

import shutil
from pathlib import Path

import pytest

import fewbits as fb

VERSION_1 = Path(__file__).with_name("version-1")


def test_a_version_1_study_opens_whole():
    run = fb.load(VERSION_1 / "transfer")
    assert (run.command, run.version, run.config["levels"]) == ("transfer", "0.1.0", 3)
    assert list(run.results["name"].unique()) == ["=1+1", "target 1"]
    assert run.results["target_return"][2] == pytest.approx(0.8850574480707377, abs=1e-15)
    assert set(run.tables) == {"results", "levels", "ranking", "envelope", "calibrated_envelope"}
    assert run.arrays["encoder_2"].shape == (len(run.arrays["observations"]) + 1, 3)


@pytest.mark.parametrize("command", sorted(folder.name for folder in VERSION_1.iterdir()))
def test_a_version_1_report_can_be_drawn_again(command, tmp_path):
    run = fb.runs.redraw(shutil.copytree(VERSION_1 / command, tmp_path / command))
    assert "<img" in (run.path / "report.html").read_text(encoding="utf-8")
    assert list((run.path / "figures").glob("*.pdf"))
