from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fewbits as fb
from fewbits import deep
from fewbits.deep.tabular import enumerate_states
from tests.deep.support import TINY, uniform

pytest.importorskip("jax")

LEVELS = deep.training_levels(3)
BLOCK = 16 * TINY.rollout
CONFIG = """
frames = 8192
betas = [1e4, inf]
levels = 3
test_levels = 4
sources = 3
targets = 2
codes = 8
[trainer]
envs = 4
steps = 16
batch = 32
epochs = 2
code_size = 32
"""


def optimal_share(agent):
    """The mean discounted return on the training levels, as a share of the optimum."""
    shares = [
        fb.evaluate(task, agent.policy(task.observations)).expected_return
        / fb.solve(task).expected_return
        for task in deep.tasks(LEVELS, discount=0.9)
    ]
    return np.mean(shares)


def test_ppo_learns_its_levels_and_the_exact_success_matches_the_log():
    agent = deep.train(LEVELS, frames=64 * BLOCK, settings=TINY)
    exact = deep.success(LEVELS, agent.policy)["success"].mean()
    assert deep.success(LEVELS, uniform)["success"].mean() < 0.6
    assert exact > 0.9
    assert agent.history["success"].iloc[-1] == pytest.approx(exact, abs=0.06)


def test_q_learning_approaches_the_exact_values_and_logs_its_pathologies():
    settings = replace(TINY, exploration_frames=50 * BLOCK)
    agent = deep.train(LEVELS, "q-learning", frames=80 * BLOCK, settings=settings)
    tasks = deep.tasks(LEVELS, discount=0.9)
    errors = [agent.action_values(t.observations).max(axis=1) - fb.solve(t).values for t in tasks]
    last = agent.history.iloc[-1]
    assert last["overestimation"] == pytest.approx(np.concatenate(errors).mean(), abs=1e-5)
    assert abs(last["overestimation"]) < 0.1
    assert optimal_share(agent) > 0.75
    assert 0 < agent.history["churn"].mean() < 0.5
    assert agent.history["dormant"].between(0, 0.9).all()


def test_distillation_tunes_beta_to_a_target_rate_in_each_of_several_runs():
    settings = replace(TINY, target_bits=4.0)
    *tuned, free = deep.train_together(
        LEVELS, "distill", [2, 1e3, np.inf], [0, 1, 2], 36 * BLOCK, settings=settings
    )
    for agent in tuned:
        assert agent.history["penalised_bits"][-4:].mean() == pytest.approx(4, rel=0.1)
        assert 2 < agent.beta < 1e3
    assert free.beta == np.inf
    assert not free.encode(enumerate_states(LEVELS).observations)[1].any()
    assert optimal_share(free) > 0.95


def test_a_resumed_run_equals_an_unbroken_one_and_refuses_another_runs_file(tmp_path):
    path = tmp_path / "run.npz"
    whole = deep.train(LEVELS, frames=3 * BLOCK, settings=TINY)
    deep.train(LEVELS, frames=BLOCK, settings=TINY, checkpoint=path)
    seen = []
    resumed = deep.train(
        LEVELS,
        frames=3 * BLOCK,
        settings=TINY,
        checkpoint=path,
        progress=lambda *at: seen.append(at[1]),
    )
    assert seen == [BLOCK, 2 * BLOCK, 3 * BLOCK]
    assert (resumed.weights() == whole.weights()).all()
    pd.testing.assert_frame_equal(resumed.history, whole.history)
    with pytest.raises(fb.InputError, match="other levels, settings or seeds"):
        deep.train(LEVELS, frames=3 * BLOCK, settings=TINY, checkpoint=path, rng=1)
    with pytest.raises(fb.InputError, match="already at"):
        deep.train(LEVELS, frames=BLOCK, settings=TINY, checkpoint=path)
    path.write_text("my notes")
    with pytest.raises(fb.InputError, match="not a checkpoint"):
        deep.train(LEVELS, frames=BLOCK, settings=TINY, checkpoint=path)


def test_a_loss_that_is_not_finite_stops_training(tmp_path):
    reckless = replace(TINY, learning_rate=1e30)
    with pytest.raises(fb.ConvergenceError, match="stopped being finite"):
        deep.train(LEVELS, frames=BLOCK, settings=reckless, checkpoint=tmp_path / "run.npz")
    assert not list(tmp_path.iterdir())


def test_the_command_resumes_mid_network_and_stores_agents_that_match_its_results(
    cli, tmp_path, monkeypatch
):
    from fewbits.runs import Execution, load_config
    from fewbits.runs import train as command

    def interrupt(stage, done, total):
        if stage == "Frames" and done > 3 * BLOCK:
            raise KeyboardInterrupt

    path, out = tmp_path / "train.toml", tmp_path / "run"
    path.write_text(CONFIG)
    config = load_config(command.TrainConfig, path)
    monkeypatch.setattr("fewbits.deep.checkpoint.SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt):
        command.train(config, out, Execution(progress=interrupt))
    assert len(list(out.rglob("*.npz"))) == 1
    finished = cli("train", path, "--method", "ibac-sni", "--out", out)
    assert finished.code == 0
    assert "unseen" in finished.out
    results = pd.read_csv(out / "results.csv")
    assert results["family"].tolist() == 2 * list(deep.FAMILIES)
    assert results["success"].between(0, 1).all()
    plain = results[np.isinf(results["beta"])]
    assert plain["noise_success"].tolist() == pytest.approx(plain["success"].tolist())
    levels, agent = config.training_levels(), command.agents(fb.load(out))[0]
    unbroken = deep.train(
        levels, beta=1e4, frames=8192, settings=TINY, rng=config.stream(command.TRAINING, 0)
    )
    assert (agent.weights() == unbroken.weights()).all()
    exact = deep.success(deep.distinct(levels, 3), agent.policy)["success"].mean()
    assert results["training_success"][0] == pytest.approx(exact)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "dropout"], "'ibac-sni'"),
        (["--frames", "10"], "at least one iteration"),
        (["--beta", "0"], "beta must be above 0"),
        (["--method", "ceb", "--beta", "1"], "beta must be above 1"),
        (["--beta", "5", "--beta", "5"], "must not repeat"),
    ],
)
def test_the_command_names_bad_options(cli, tmp_path, arguments, message):
    refused = cli("train", *arguments, "--out", tmp_path / "run")
    assert refused.code == 2
    assert message in refused.err
    assert not (tmp_path / "run").exists()
