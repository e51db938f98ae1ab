from pathlib import Path

import numpy as np
import pytest

import fewbits as fb
from fewbits.runs import load, load_config
from fewbits.runs.taskmap import TaskMapConfig, _origins, _spec
from fewbits.runs.transfer import TransferConfig

MIXED = """
soft_expert = 30
[ladder]
sources = 3
targets = 4
size = 5
pillars = 1
[[sources]]
kind = "rooms"
count = 2
size = 5
distractors = 2
[[targets]]
kind = "map"
name = "<b>$x$ hall"
rows = ["S.H", "...", "H.G"]
"""


def test_the_saved_benchmark_gives_the_scores_that_were_checked(cli, tmp_path):
    (tmp_path / "set.toml").write_text(MIXED)
    ran = cli("taskmap", tmp_path / "set.toml", "-k", 2, "--grades", 2, "--out", tmp_path / "run")
    assert ran.code == 0
    assert "exact" in ran.out
    assert "<b>" not in (tmp_path / "run/report.html").read_text()
    run = load(tmp_path / "run")
    assert len(run.results) == 100
    assert run.tables["cover"]["serves"].sum() == run.tables["tasks"]["as_target"].count()
    config = load_config(TransferConfig, tmp_path / "run/benchmark.toml")
    tasks = config.tasks()
    again = fb.transfer.study(tasks.sources, tasks.targets, experts=tasks.experts, rng=config.seed)
    rows, graded = again.table.query(f"level == {again.recommend().level}"), run.tables["benchmark"]
    assert rows["target_score"].to_numpy() == pytest.approx(graded["score"].to_numpy())
    assert rows["family"].tolist() == [f"grade {grade}" for grade in graded["grade"]]


def test_other_kinds_of_task_are_written_down_exactly(tmp_path):
    pytest.importorskip("minigrid")
    fb.envs.save(tmp_path / "own.npz", fb.envs.random_mdp(4, 2, rng=0))
    lake = {"kind": "gymnasium", "id": "FrozenLake-v1"}
    specs = [
        lake,
        {"kind": "file", "path": tmp_path / "own.npz"},
        {"kind": "minigrid", "id": "MiniGrid-LavaGapS5-v0", "count": 2},
        {"kind": "frozenlake", "size": 4, "blank": 0.1},
        {"kind": "contextual", "contexts": [lake, lake]},
        {"kind": "contextual", "contexts": [{"kind": "rooms", "count": 2}]},
    ]
    config = TaskMapConfig(sources=specs)
    *written, drawn = zip(config.tasks().sources, _origins(config), strict=True)
    for task, origin in written:
        (again,) = _spec(task, origin, "grade 1").build()
        assert (again.family, again.emission.labels) == ("grade 1", task.emission.labels)
        assert np.array_equal(again.transitions.toarray(), task.transitions.toarray())
    assert _spec(*drawn, "grade 1") is None


def test_a_mistake_is_one_line_and_leaves_nothing(cli, tmp_path):
    (tmp_path / "set.toml").write_text(MIXED)
    ran = cli("taskmap", tmp_path / "set.toml", "-k", 10, "--out", tmp_path / "run")
    assert (ran.code, ran.err) == (2, "Error: k must be a whole number from 1 to 9, not 10\n")
    assert not (tmp_path / "run").exists()


def test_the_example_builds():
    config = load_config(TaskMapConfig, Path(__file__).parents[3] / "examples/taskmap.toml")
    assert len(config.tasks().sources) == sum(spec.count for spec in config.sources)
