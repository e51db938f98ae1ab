import numpy as np
import pandas as pd
import pytest

import fewbits as fb
from fewbits.transfer.noise import matching_noise
from tests.transfer.random_tasks import random_task


def guessing(states=4, shift=0, offset=0.0):
    """One step, which pays for naming the state."""
    rewards = np.roll(np.eye(states), shift, axis=1) + offset
    moves, ends = np.zeros((states, states, states)), np.ones((states, states))
    return fb.MDP(moves, rewards, np.full(states, 1 / states), 0.9, ends=ends)


@pytest.fixture(scope="module")
def ladder():
    sources, targets = fb.envs.ladder(sources=30, targets=24, rng=0)
    return sources, targets, fb.transfer.study(sources, targets, levels=6)


def test_a_deterministic_expert_gives_a_whole_curve_by_mixing_with_the_marginal():
    table = fb.transfer.study(guessing(), guessing(), levels=5).table
    np.testing.assert_allclose(table["rate"], [0, 0.5, 1, 1.5, 2], atol=1e-8)
    np.testing.assert_allclose(table["target_score"], table["rate"] / 2, atol=1e-8)
    np.testing.assert_allclose(table["noise_score"], table["target_score"], atol=1e-8)
    np.testing.assert_allclose(table["noise"], 1 - table["rate"] / 2, atol=1e-8)
    assert list(table["time_shared"]) == [False, True, True, True, False]
    assert list(table["success"][[0, 1, 3, 4]]) == [False, False, True, True]


def test_betas_keep_their_order():
    assert list(fb.transfer.study(guessing(), guessing(), [9.0, 0.5, 3.0]).table["beta"]) == [
        9,
        0.5,
        3,
    ]


def test_the_losses_add_up_and_name_the_cause(ladder):
    table = ladder[2].table
    lost = table.filter(like="lost_to").sum(axis=1)
    np.testing.assert_allclose(lost, 1 - table["target_score"], atol=1e-7)
    moved = fb.transfer.study(guessing(), guessing(shift=1), [50.0]).table
    assert moved["cause"][0] == "conflicting actions"
    renamed = guessing().replace(observations=[0, "a", "b", "c"])
    assert fb.transfer.study(guessing(), renamed, [50.0]).table["cause"][0] == "unseen observations"


def test_a_task_that_a_blind_policy_solves_has_no_score():
    flat = guessing().replace(rewards=np.ones((4, 4)))
    result = fb.transfer.study([guessing(), flat], [flat, guessing()], [50.0])
    assert result.unscored_sources == 1
    assert list(result.table["cause"]) == ["no score", ""]
    assert result.recommend().validation.count == 1
    with pytest.raises(fb.InputError, match="no target has a score"):
        fb.transfer.study(guessing(), flat).recommend()


def test_the_papers_rule_breaks_on_negative_returns():
    task = guessing(offset=-3.0)
    assert fb.transfer.study(task, task, [50.0]).table["success"][0]
    assert not fb.transfer.study(task, task, [50.0], rule="return").table["success"][0]


def test_the_level_is_chosen_on_validation_targets_alone(ladder):
    table = ladder[2].table.copy()
    counts = pd.crosstab(table["family"], table["split"])
    assert (counts["validation"] == counts["held-out"]).all()
    held_out = table["split"] == "held-out"
    table["target_score"] = np.where(
        held_out, table["level"] / 10, 1.0 * table["level"].isin([2, 3])
    )
    choice = fb.transfer.recommend(table)
    assert (choice.level, choice.validation.value) == (2, 1)
    assert choice.held_out.value == pytest.approx(0.2)


def test_a_levels_policy_earns_the_return_in_the_table(ladder):
    _, targets, result = ladder
    row = result.table.query("target == 7 and level == 3").iloc[0]
    assert fb.evaluate(targets[7], result.policy(targets[7], 3)).expected_return == pytest.approx(
        row["target_return"]
    )
    np.testing.assert_allclose(
        result.codes(targets[7], 3) @ result.levels[3].decoder, result.policy(targets[7], 3)
    )


def test_the_least_matching_noise_is_found_when_noise_first_helps():
    noise = matching_noise(
        lambda amount: 1 - (amount - 0.3) ** 2, np.array([0.99, 0.75, 0.91, 1.5])
    )
    np.testing.assert_allclose(noise, [0.2, 0.8, 0.0, np.nan], atol=1e-9)


def test_the_joint_bottleneck_with_no_weight_is_the_plain_one(ladder):
    sources, targets, _ = ladder
    plain, joint = (
        fb.transfer.study(sources[:4], targets[:1], [3.0], keep=keep, weight=0).curve
        for keep in ("action", "joint")
    )
    np.testing.assert_allclose(
        joint[["rate", "relevance"]], plain[["rate", "relevance"]], atol=1e-6
    )


@pytest.mark.parametrize("keep", ["joint", "value"])
def test_extensions_keep_what_the_action_does_not_show(keep):
    rewards = np.array([[1.0, 0.0], [5.0, 4.0]])  # The same action is best in both states.
    task = fb.MDP(np.zeros((2, 2, 2)), rewards, [0.5, 0.5], 0.9, ends=np.ones((2, 2)))
    plain = fb.transfer.study(task, task, [1e4]).curve.iloc[0]
    extended = fb.transfer.study(task, task, [1e4], keep=keep).curve.iloc[0]
    assert (plain["rate"], plain["value_error"]) == pytest.approx((0, 2))
    assert (extended["excess"], extended["value_error"]) == pytest.approx((1, 0), abs=1e-6)


def test_a_hidden_context_costs_what_a_seen_one_does_not():
    tasks = [guessing(), guessing(shift=1)]
    for observed, score in ((True, 1), (False, 1 / 3)):
        task = fb.envs.contextual(tasks, observed=observed)
        assert fb.transfer.study(task, task, [50.0]).table["target_score"][0] == pytest.approx(
            score
        )


def test_screening_keeps_its_two_verdicts_apart():
    partly = guessing().replace(start=[0.49, 0.49, 0.01, 0.01], observations=[0, 1, 2, "new"])
    table = fb.transfer.screen(guessing(), [guessing(), partly, guessing(shift=1)], 1e-3).table
    assert list(table["distortion_proved"]) == [True, False, False]
    assert list(table["verdict"]) == ["guaranteed", "predicted", "unlikely"]
    assert list(table["drift_note"] != "") == [False, True, False]
    useless = fb.transfer.screen(guessing(), guessing(), 1.0, rate=0).table.iloc[0]
    assert useless["distortion_proved"]
    assert useless["verdict"] == "unlikely"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"targets": []}, "targets is empty"),
        ({"targets": ["Taxi-v4"]}, r"targets\[0\] is a str"),
        ({"targets": guessing(3)}, "has 3 actions"),
        ({"targets": guessing().replace(observations=list("abcd"))}, "no observation in common"),
        ({"sources": guessing().replace(discount=1)}, "discount 1"),
        ({"experts": ([np.ones((4, 4))], None)}, r"experts\[0\]\[0\]\[0\] sums to 4"),
        ({"experts": (None, [np.eye(3)])}, "has shape"),
        ({"experts": ([], None)}, "0 policies for 1 tasks"),
        ({"betas": [np.nan]}, "betas"),
        ({"betas": [1], "rates": [1]}, "not both"),
        ({"levels": 10**6}, "levels must be"),
        ({"ground": "euclid"}, "ground must be"),
        ({"keep": "all"}, "keep must be"),
        ({"rule": "raw"}, "rule must be"),
        ({"encoders": [lambda seen: [[1.0]]]}, "returned 1 rows"),
        ({"encoders": [{"x": [1.0]}]}, "none of the sources' observations"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(fb.InputError, match=message):
        fb.transfer.study(**{"sources": guessing(), "targets": guessing()} | change)


def test_aggregation_matches_dense_algebra():
    rng = np.random.default_rng(0)
    task, weights = random_task(rng, 7), rng.random(7)
    channel = rng.dirichlet(np.ones(3), 7)
    posterior = weights * channel.T / (weights @ channel)[:, None]
    moves = np.einsum(
        "xs,sat,ty->xay", posterior, task.transitions.toarray().reshape(7, 3, 7), channel
    )
    abstract = fb.mdp.aggregate(task, channel, weights)
    np.testing.assert_allclose(abstract.transitions.toarray().reshape(3, 3, 3), moves)
    np.testing.assert_allclose(abstract.rewards, posterior @ task.rewards)
    np.testing.assert_allclose(abstract.ends, posterior @ task.ends, atol=1e-12)
    np.testing.assert_allclose(abstract.start, task.start @ channel)


@pytest.mark.parametrize("ground", ["value", "jsd", "total_variation", "bisimulation"])
def test_one_target_may_share_nothing_with_the_sources(ground):
    stranger = guessing().replace(observations=list("abcd"))
    row = fb.transfer.study(guessing(), [stranger, guessing()], [9.0], ground=ground).table.iloc[0]
    assert (row["unseen_mass"], row["js_bound"]) == (1, 1)
    assert np.isnan(row["dynamics_distance"])


def test_a_label_that_no_state_shows_changes_nothing():
    labelled = guessing().replace(observations=list("abca"))
    listed = guessing().replace(
        observations=fb.mdp.Emission(["a", "b", "c", "d"], np.eye(4)[[0, 1, 2, 0]])
    )
    source = guessing().replace(observations=list("abcd"))
    pd.testing.assert_frame_equal(
        *(fb.transfer.study(source, t, [9.0]).table for t in (labelled, listed))
    )


@pytest.mark.parametrize("rewards", [1e-12 * np.eye(4), np.eye(4) - 1e10 * np.eye(4)[::-1]])
def test_the_expert_is_optimal_at_any_scale_of_rewards(rewards):
    task = guessing().replace(rewards=rewards)
    row = fb.transfer.study(task, task, [50.0]).table.iloc[0]
    assert row["expert_return"] == pytest.approx(rewards.max(), rel=1e-9, abs=0)
    assert row["target_score"] == pytest.approx(1)
