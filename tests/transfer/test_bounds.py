import numpy as np
import pandas as pd
import pytest

import fewbits as fb
from fewbits.transfer import Encoder, bounds
from tests.transfer.random_tasks import ACTIONS, neighbour, random_expert, random_task, sparse_rows

SLACK = 1e-6  # Square roots of rounding errors.


def random_encoders(rng, exact):
    def encode(codes):
        return lambda seen: sparse_rows(rng, (len(seen), codes), 0.5)

    return [
        encode(1),
        encode(3),
        exact,
        Encoder(encode(2), decoder=sparse_rows(rng, (2, ACTIONS), 0.8)),
        Encoder(encode(2), policy=encode(ACTIONS)),
    ]


@pytest.mark.parametrize("observe", ["identity", "aliased", "emitted"])
def test_no_sound_bound_fails_on_random_pairs(observe):
    rng = np.random.default_rng(len(observe))
    tables = []
    for trial in range(35):
        closed, discount = trial % 3 == 0, rng.choice([0.0, 0.5, 0.95])
        source = random_task(rng, rng.integers(2, 7), observe, closed, discount)
        targets = [neighbour(rng, source) for _ in range(14)]
        targets += [
            random_task(rng, rng.integers(2, 9), observe, closed, discount) for _ in range(6)
        ]
        taught = random_expert(rng, source)
        own = [taught if rng.random() < 0.5 else random_expert(rng, t) for t in targets[:14]]
        experts = ([taught], own + [None] * 6) if trial % 2 else None
        encoders = random_encoders(rng, exact=lambda seen: np.eye(len(seen)))
        tables.append(fb.transfer.study(source, targets, experts=experts, encoders=encoders).table)
    rows = pd.concat(tables)
    assert (rows["js_distortion"] <= rows["js_bound"] + SLACK).all()
    assert (rows["kl_distortion"] <= rows["kl_bound"] + SLACK).all()
    assert (
        (rows["expert_return"] - rows["target_return"]).abs() <= rows["regret_bound"] + SLACK
    ).all()
    assert not (
        (rows["drift_source_return"] - rows["target_return"]).abs() > rows["drift_bound"] + SLACK
    ).any()
    assert (rows["proved_return"] <= rows["target_return"] + SLACK).all()
    # The check has teeth: the bounds often say something, and the paper's often fails.
    assert (rows["js_bound"] < 0.5).mean() > 0.1
    assert np.isfinite(rows["kl_bound"]).mean() > 0.1
    assert (~rows["regret_bound_vacuous"]).mean() > 0.1
    assert rows["drift_bound"].notna().mean() >= 0.7
    assert (rows["unseen_mass"] > 0).any()
    assert (rows["kl_distortion"] > rows["paper_bound"] + SLACK).any()


def test_proposition_1_fails_on_one_state():
    task = fb.MDP(np.ones((1, 2, 1)), [[1.0, 0.0]], [1.0], 0.5)
    experts = [[[0.9, 0.1]]], [[[0.5, 0.5]]]
    row = fb.transfer.study(task, task, [5.0], experts).table.iloc[0]
    assert row["source_distortion"] == pytest.approx(0, abs=1e-12)
    assert row["paper_bound"] * np.log(2) == pytest.approx(0.407, abs=1e-3)
    assert row["kl_distortion"] * np.log(2) == pytest.approx(0.511, abs=1e-3)
    assert row["js_distortion"] == pytest.approx(row["js_bound"])
    assert row["kl_distortion"] <= row["kl_bound"]


def matching_game(rewards):
    return fb.MDP(np.full((2, 2, 2), 0.5), rewards, [0.5, 0.5], 0.9)


def test_the_papers_return_bound_fails_on_identical_tasks():
    task = matching_game(np.eye(2))
    row = fb.transfer.study(task, task, [0.0]).table.iloc[0]
    assert row["paper_return_bound"] == 0
    assert row["optimal_return"] - row["target_return"] == pytest.approx(5)
    assert row["regret_bound"] >= 5


def test_rewards_do_not_cancel_in_the_dynamics_distance():
    row = fb.transfer.study(
        matching_game(np.eye(2)), matching_game(1 - np.eye(2)), [50.0]
    ).table.iloc[0]
    assert row["dynamics_distance"] == pytest.approx(1)
    assert row["drift_bound"] == pytest.approx(10)
    assert row["lad"] == pytest.approx(0)  # It cannot see the changed goal.
    assert row["lad_expert"] == pytest.approx(1)


def test_excess_information_rises_with_beta():
    rng = np.random.default_rng(0)
    task = random_task(rng, 8, "identity")
    expert = [rng.dirichlet(np.ones(ACTIONS), 8)]
    curve = fb.transfer.study(task, task, [2, 5, 20, 200], (expert, expert)).curve
    assert curve["excess"].is_monotonic_increasing
    assert curve["excess"].iloc[-1] > 0.5


def test_the_transfer_radius_spends_the_whole_budget():
    shifted = np.array([0.0, 0.04, 0.3])
    radius = bounds.transfer_radius(0.2, shifted)
    assert np.isnan(radius[2])
    for divergence, used in zip(radius[:2], shifted[:2], strict=True):
        assert bounds.js_bound(divergence, used) == pytest.approx(0.2)
