"""Estimates against the exact study, and against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

from examples.estimate_coverage import compare, covered, lakes
from fewbits import MDP, InputError, envs, transfer
from fewbits.information import js_divergence
from fewbits.transfer import Encoder, collect_episodes, estimate
from fewbits.transfer.rollouts import example_episodes

QUICK = {"resamples": 20, "levels": 0}


def log_of(**tasks):
    """An episode is text such as "a0 b1!": observation and action, and "!" if it terminated."""
    rows = [
        (task, number, step[0], step[1], 1.0, step.endswith("!"))
        for task, episodes in tasks.items()
        for number, episode in enumerate(episodes)
        for step in episode.split()
    ]
    return pd.DataFrame(
        rows, columns=["task", "episode", "observation", "action", "reward", "terminated"]
    )


def metrics(log, sources="s", discount=0.5, **options):
    return estimate(log, sources, discount=discount, **QUICK | options).table.set_index("metric")


@pytest.mark.parametrize("ground", ["value", "total_variation", "jsd"])
def test_estimates_converge_although_episodes_are_cut_early(ground):
    pairs, n_sources, _ = covered()
    setting, rng = (pairs[:3], n_sources, 6), np.random.default_rng(0)
    table = compare(setting, 20_000, rng, rates=[1.0], resamples=20, ground=ground)
    assert table["metric"].nunique() == 19
    assert not table["uncovered"].any()
    np.testing.assert_allclose(table["estimate"], table["exact"], atol=0.004, rtol=0.02)


def test_estimates_converge_with_aliased_states_if_the_expert_reads_observations():
    rng = np.random.default_rng(2)
    tasks = [envs.random_mdp(9, 2, successors=9, ends=0.5, rng=rng) for _ in range(3)]
    seen = np.arange(9) % 3
    pairs = [(t.replace(observations=seen), rng.dirichlet([4, 4], 3)[seen]) for t in tasks]
    table = compare((pairs, 2, None), 30_000, rng, rates=[1.0], resamples=20)
    np.testing.assert_allclose(table["estimate"], table["exact"], atol=0.004, rtol=0.02)


def test_fitted_levels_converge_to_the_studys_own():
    pairs, _, _ = covered()
    (source, first), (target, second) = pairs[:2]
    log = pd.concat(
        collect_episodes(*pair, 20_000, task=name, max_steps=10, rng=seed)
        for seed, (name, pair) in enumerate(zip("st", pairs, strict=False))
    )
    found = estimate(log, "s", discount=0.9, rates=[1.0], resamples=20).wide()
    exact = transfer.study(source, target, experts=([first], [second]), rates=[1.0]).table
    shared = ["rate", "relevance", "excess", "action_js", "kl_distortion", "js_distortion"]
    np.testing.assert_allclose(found[shared], exact[shared], atol=0.015)


def test_intervals_cover_about_as_often_as_they_claim_and_the_bias_shrinks():
    pairs, _, _ = covered()
    (source, first), (target, second) = pairs[:2]
    exact = transfer.study(source, target, experts=([first], [second]), rates=[0]).table.iloc[0]
    rng, repeats, episodes = np.random.default_rng(0), 120, 40
    logs = [collect_episodes(*pair, repeats * episodes, rng=rng) for pair in pairs[:2]]
    log = pd.concat(log.assign(task=name) for name, log in zip("st", logs, strict=True))
    parts = log.groupby(log["episode"] // episodes)
    table = pd.concat(metrics(part, discount=0.9, rng=seed) for seed, part in parts)
    for metric in ("action_js", "dynamics_distance"):
        rows = table.loc[metric]
        held = (rows["low"] <= exact[metric]) & (exact[metric] <= rows["high"])
        assert 0.89 <= held.mean() < 1  # Three standard errors below 0.95.
    errors = table.loc["action_js", ["estimate", "uncorrected"]].mean() - exact["action_js"]
    assert abs(errors["estimate"]) < errors["uncorrected"] / 2


@pytest.mark.parametrize("episodes", [10, 100])
def test_brackets_hold_the_exact_value_where_experts_leave_much_untried(episodes):
    rng = np.random.default_rng(episodes)
    table = compare(lakes(), episodes, rng, rates=[1.0], resamples=20, confidence=0.999)
    bracketed = table[table["uncovered"] > 0]
    assert {"action_js", "dynamics_distance", "latent_bisimulation"} <= set(bracketed["metric"])
    assert bracketed["held"].all()
    assert (table["low"] <= table["least"]).all()
    assert (table["most"] <= table["high"]).all()


def test_the_bracket_holds_for_any_expert_on_ground_that_it_never_visits():
    # Each task stays in state 0 or 1 for good, but both have both states.
    moves = np.eye(2)[:, None].repeat(2, axis=1)
    source, target = (MDP(moves, np.zeros((2, 2)), start, 0.5) for start in ([1, 0], [0.5, 0.5]))
    left, values = np.array([[1.0, 0], [1, 0]]), []
    for elsewhere in ([1.0, 0], [0, 1.0]):
        hidden = np.array([[1.0, 0], elsewhere])
        exact = transfer.study(source, target, experts=([hidden], [left]), rates=[0]).table
        values.append(exact["action_js"].item())
    row = metrics(log_of(s=["00 00"] * 500, t=["00 00", "10 10"] * 250)).loc["action_js"]
    np.testing.assert_allclose([row["least"], row["most"]], values, atol=0.01)
    assert values == [0, 0.25]
    assert row["uncovered"] == pytest.approx(0.25)


def test_steps_are_discounted_and_sources_weigh_equally():
    log = log_of(s=["a0!"] * 9, r=["a1!"], t=["a0 a0 b0!"] * 2)
    found = metrics(log, ["s", "r"])["uncorrected"]
    assert found["unseen_mass"] == pytest.approx(0.25 / 1.75)
    assert found["policy_divergence"] == pytest.approx(js_divergence([1, 1], [1, 0]))


def test_truncation_is_not_termination():
    # The target stays on b for ever, where the logs stop after two steps.
    cut = metrics(log_of(s=["a0!"] * 2, t=["a0 b0 b0"] * 2))["uncorrected"]
    ended = metrics(log_of(s=["a0!"] * 2, t=["a0 b0 b0!"] * 2))["uncorrected"]
    assert cut["unseen_mass"] == pytest.approx(0.5)
    assert ended["unseen_mass"] == pytest.approx(0.75 / 1.75)
    # The source is worth 1 / (1 - 0.5) = 2, which the target loses a step later by ending.
    found = metrics(log_of(s=["a0 a0"] * 2, t=["a0!"] * 2))
    assert found.loc["dynamics_distance", "uncorrected"] == pytest.approx(0.5 * 2)


def test_an_untried_action_is_bounded_only_by_the_ranges_given():
    log = log_of(s=["a0!"] * 2, t=["a1!"] * 2)
    row = metrics(log).loc["dynamics_distance"]
    assert np.isnan(row["estimate"])
    assert (row["least"], row["most"], row["uncovered"]) == (0, np.inf, 1)
    assert metrics(log, reward_range=(-1, 1)).loc["dynamics_distance", "most"] == 2 + 0.5 * 4
    tight = metrics(log, reward_range=(-1, 1), value_range=(0, 1))
    assert tight.loc["dynamics_distance", "most"] == 2 + 0.5 * 1


def test_coverage_reports_what_was_shown_once_and_what_was_cut():
    log = log_of(s=["a0!"] * 3 + ["b0!"], t=["a0 a0"] * 2)
    source, target = estimate(log, "s", discount=0.5, **QUICK).coverage.to_dict("records")
    assert (source["missing_mass"], source["truncated_mass"]) == (0.25, 0)
    assert (target["missing_mass"], target["truncated_mass"]) == (0, 0.25)


def test_no_log_puts_an_upper_limit_on_the_density_ratio():
    row = metrics(log_of(s=["a0!", "b0!"] * 200, t=["a0!"] * 400)).loc["density_ratio"]
    assert 1.7 < row["low"] < row["uncorrected"] == 2
    assert row["high"] == np.inf


def test_one_episode_gives_no_interval():
    row = metrics(log_of(s=["a0 b1!"], t=["a0 b0!"])).loc["action_js"]
    assert row["estimate"] == pytest.approx(1 / 3)
    assert np.isnan([row["low"], row["high"]]).all()
    assert row["caution"] == "few episodes"


def test_a_users_encoder_reads_observations_that_the_sources_never_show():
    log = log_of(s=["a0!", "b1!"] * 20, t=["A0!", "B1!"] * 20)
    encoder = Encoder(lambda seen: [[o in "aA", o in "bB"] for o in seen], decoder=np.eye(2))
    found = metrics(log, encoders=[encoder])["uncorrected"]
    assert found[["rate", "relevance", "target_rate", "unseen_mass"]].tolist() == pytest.approx(
        [1] * 4
    )
    assert found[["lad_expert", "js_distortion"]].tolist() == pytest.approx([0, 0])


def test_results_follow_the_seed_and_not_the_order_of_rows():
    log, options = example_episodes(30), {"discount": 0.95, "resamples": 20, "rates": [1.0]}
    first = estimate(log, "home", "s*", **options)
    again = estimate(log.sample(frac=1, random_state=0), "home", "s*", **options)
    assert first.wide()["target"].tolist() == ["same room", "slippery floor"]
    np.testing.assert_allclose(
        first.wide("high").iloc[:, 4:], again.wide("high").iloc[:, 4:], atol=1e-5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sources": "ss"}, "no task 'ss'; did you mean 's'"),
        ({"sources": "*"}, "every task is a source"),
        ({"targets": "s"}, "both a source and a target"),
        ({"targets": "u"}, "no observation in common"),
        ({"discount": 1}, "discount is 1"),
        ({"ground": "bisimulation"}, "without a model"),
        ({"reward_range": (0, 0.5)}, "widen reward_range"),
        ({"value_range": (0, 1)}, "give that too"),
        ({"encoders": [{"a": [1]}], "rates": [1]}, "leave out"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        metrics(log_of(s=["a0!"], t=["a0!"], u=["b0!"]), **options)
