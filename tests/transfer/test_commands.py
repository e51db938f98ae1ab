from pathlib import Path

import gymnasium
import numpy as np
import pytest

import fewbits as fb
from fewbits.runs import load_config
from fewbits.runs.transfer import TransferConfig

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = "certify = false\nlevels = 3\n[ladder]\nsources = 20\ntargets = 8\n"
NAMES = ["<script>alert(1)</script>", "=1+1", "$x_$"]


def test_users_names_stay_text_and_the_report_can_be_redrawn(cli, tmp_path):
    targets = [
        f'[[targets]]\nkind = "map"\nrows = ["S{cell}.", "..G"]\nname = "{name}"\nfamily = "{name}"'
        for name, cell in zip(NAMES, ".#H", strict=True)
    ]
    (tmp_path / "study.toml").write_text(SMALL + "\n".join(targets))
    out = tmp_path / "out"
    finished = cli("transfer", tmp_path / "study.toml", "--out", out, "--keep", "value")
    assert finished.code == 0, finished.err
    assert "of 11 targets" in finished.out
    run, html = fb.load(out), (out / "report.html").read_text()
    assert list(run.results["name"].unique()[-3:]) == NAMES
    assert len(run.tables["plain"]) == len(run.results) == 33
    assert "<script>alert" not in html
    assert "&lt;script&gt;alert" in html
    assert ",=1+1" not in (out / "results.csv").read_text()
    assert load_config(TransferConfig, out / "config.toml").keep == "value"
    (out / "report.html").unlink()
    assert cli("report", out).code == 0
    assert (out / "report.html").read_text() == html


def test_screening_from_the_command_line(cli, tmp_path):
    (tmp_path / "study.toml").write_text("[ladder]\nsources = 20\ntargets = 8")
    finished = cli("screen", tmp_path / "study.toml", "--out", tmp_path / "out", "--budget", 1)
    assert finished.code == 0, finished.err
    assert fb.load(tmp_path / "out").results["distortion_proved"].sum() == 8


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ('kind = "file"\npath = "leaky.npz"', "sum to 0.5"),
        ('kind = "file"\npath = "nan.npz"', "is nan"),
        ('kind = "gymnasium"\nid = "Taxi-v4"', "has 6 actions"),
        ('kind = "rooms"', "no observation in common"),
        ('kind = "rooms"\ncuont = 3', "did you mean 'count'"),
        ('kind = "gymnasium"\nid = "CartPole-v1"', "CartPole"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_folder(cli, tmp_path, target, message):
    arrays = {"start": [1.0], "discount": 0.9}
    np.savez(tmp_path / "leaky.npz", transitions=[[[0.5]]], rewards=[[0.0]], **arrays)
    np.savez(tmp_path / "nan.npz", transitions=[[[1.0]]], rewards=[[np.nan]], **arrays)
    source = '[[sources]]\nkind = "gymnasium"\nid = "FrozenLake-v1"\n[[targets]]\n'
    (tmp_path / "study.toml").write_text(source + target)
    finished = cli("transfer", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert (finished.code, finished.err.count("\n")) == (2, 1)
    assert message in finished.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ({"id": "Taxi-v4"}, {"id": "Taxi-v4", "is_rainy": True}),
        ({"id": "FrozenLake8x8-v1", "success_rate": 0.6}, {"id": "FrozenLake8x8-v1"}),
    ],
)
def test_a_compressed_policys_return_matches_rollouts_in_gymnasium(source, target):
    envs = [gymnasium.make(**settings).unwrapped for settings in (source, target)]
    tasks = [fb.envs.from_gymnasium(env) for env in envs]
    study = fb.transfer.study(*tasks, levels=5)
    choices, rng, returns = study.policy(tasks[1], 3).cumsum(axis=1), np.random.default_rng(0), []
    envs[1].reset(seed=0)
    for _ in range(400):
        (state, _), total, weight, ended = envs[1].reset(), 0.0, 1.0, False
        while not ended and weight > 1e-4:
            action = int(choices[state, :-1].searchsorted(rng.random()))
            state, reward, ended, *_ = envs[1].step(action)
            total, weight = total + weight * reward, weight * 0.99
        returns.append(total)
    error = np.std(returns) / np.sqrt(len(returns))
    assert study.table["target_return"][3] == pytest.approx(np.mean(returns), abs=4 * error)


def test_the_minigrid_example_runs():
    pytest.importorskip("minigrid")
    sources, targets = load_config(TransferConfig, EXAMPLES / "minigrid.toml").build()
    table = fb.transfer.study(sources, targets, levels=2).table
    assert table["target_score"].le(1 + 1e-9).all()
    assert table["source_score"].iloc[-1] > 0.5


def test_the_answer_mentions_successes_at_another_level(cli, tmp_path):
    for name, rewards in (("same", np.eye(2)), ("opposite", 1 - np.eye(2))):
        task = fb.MDP(np.zeros((2, 2, 2)), rewards, [0.5, 0.5], 0.9, ends=np.ones((2, 2)))
        fb.envs.save(tmp_path / f"{name}.npz", task)
    sides = [("sources", "same")] + [("targets", "same")] * 2 + [("targets", "opposite")] * 6
    tables = [f'[[{side}]]\nkind = "file"\npath = "{name}.npz"' for side, name in sides]
    (tmp_path / "study.toml").write_text("\n".join(["rates = [0.0, 0.8]", *tables]))
    assert cli("transfer", tmp_path / "study.toml", "--out", tmp_path / "out").code == 0
    where, how_far, *_ = fb.load(tmp_path / "out").summary
    assert where.endswith("At 0.80 bits (level 1) it transfers to 2 targets.")
    assert "of the 0.80 bits tried" in how_far


def test_ctrl_c_inside_a_kernel_ends_with_one_line(cli, tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        raise SystemError("a kernel returned with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("fewbits.runs.transfer.study", interrupted)
    finished = cli("transfer", "--out", tmp_path / "out")
    assert (finished.code, finished.err.count("\n")) == (130, 1)
