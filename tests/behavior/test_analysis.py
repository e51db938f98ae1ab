import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from fewbits import entropy
from fewbits.behavior import analyze, example_trials, select_models
from fewbits.behavior.frontier import best_at, trace_frontiers
from fewbits.behavior.measures import _shuffle
from tests.behavior.designs import noisy_subjects


def test_the_frontier_of_a_symmetric_task_is_fanos_bound():
    def bits(accuracy):
        return np.log2(3) - entropy([accuracy, (1 - accuracy) / 2, (1 - accuracy) / 2])

    for group in analyze(noisy_subjects(8, 0.7), resamples=0).table.itertuples():
        best = optimize.brentq(lambda p, g=group: bits(p) - g.complexity, 1 / 3, 1)
        assert group.frontier_reward == pytest.approx(best, abs=1e-7)
        assert group.shortfall == pytest.approx(best - group.reward, abs=1e-7)


def test_frontiers_agree_with_a_convex_solver_and_interpolate_closely():
    rng = np.random.default_rng(0)
    visits, tables = rng.integers(1, 30, (200, 4)), rng.random((200, 4, 3))
    rates = 1.2 * rng.random(200) ** 2
    exact = best_at(visits, tables, rates).rewards
    for group in range(4):
        source, joint = visits[group] / visits[group].sum(), cp.Variable((4, 3), nonneg=True)
        independent = source[:, None] @ cp.sum(joint, axis=0, keepdims=True)
        limits = [cp.sum(cp.rel_entr(joint, independent)) <= rates[group] * np.log(2)]
        earned = cp.Maximize(cp.sum(cp.multiply(joint, tables[group])))
        best = cp.Problem(earned, [*limits, cp.sum(joint, axis=1) == source]).solve(cp.CLARABEL)
        assert exact[group] == pytest.approx(best, abs=1e-5)
    assert np.abs(trace_frontiers(visits, tables).at(rates[:, None])[:, 0] - exact).max() < 2e-3


def test_shuffled_tables_are_those_of_permuted_trials():
    counts = np.array([[4, 0, 1], [1, 2, 0], [0, 1, 1]])
    tables = _shuffle(counts[None], 20_000, np.random.default_rng(0))[0]
    exact = stats.random_table(counts.sum(axis=1), counts.sum(axis=0))
    distinct, seen = np.unique(tables, axis=0, return_counts=True)
    np.testing.assert_allclose(seen / len(tables), exact.pmf(distinct), atol=0.01)


@pytest.mark.parametrize(("states", "accuracy"), [(3, 0.85), (6, 0.6)])
def test_optimal_subjects_fall_short_by_sampling_alone_and_the_null_knows(states, accuracy):
    table = analyze(noisy_subjects(500, accuracy, states), resamples=200).table
    assert table["shortfall"].mean() > 0.015
    assert abs(table["excess_shortfall"].mean()) < 0.15 * table["shortfall"].mean()
    assert (table["p_optimal"] <= 0.05).mean() < 0.09
    for name in ["complexity", "reward", "frontier_reward", "shortfall"]:
        mean = table[name].mean()
        assert ((table[f"{name}_low"] <= mean) & (mean <= table[f"{name}_high"])).mean() > 0.89


def test_the_nulls_tell_random_from_informed_and_wasteful_from_optimal():
    random = analyze(noisy_subjects(400, 1 / 3, 6), resamples=200).table
    assert 0.02 < (random["p_shuffle"] <= 0.05).mean() < 0.08
    assert random["complexity_shuffle"].mean() == pytest.approx(random["complexity"].mean(), 0.05)
    trials = noisy_subjects(20, 0.9).drop(columns="reward")
    wasteful = analyze(trials.assign(action=(trials["action"] + 1) % 3)).table
    assert (wasteful[["p_shuffle", "p_optimal"]] < 0.01).all(axis=None)


def test_a_seed_fixes_the_result():
    trials = noisy_subjects(3, 0.7)
    pd.testing.assert_frame_equal(analyze(trials, rng=1).table, analyze(trials, rng=1).table)
    assert not analyze(trials, rng=1).table.equals(analyze(trials, rng=2).table)


def test_a_window_is_measured_like_its_own_trials():
    trials = noisy_subjects(3, 0.7)
    windows = analyze(trials, window=20, step=7, resamples=0).windows
    assert windows["first_trial"].tolist() == [1, 8, 15] * 3
    alone = analyze(trials[trials["subject"] == 2].iloc[7:27], resamples=0).table
    names = ["subject", "complexity", "reward", "frontier_reward"]
    np.testing.assert_allclose(windows.loc[4, names].astype(float), alone.loc[0, names], atol=1e-8)


def test_comparisons_and_slopes_agree_with_scipy():
    trials = example_trials(12)
    within = analyze(trials, compare="set_size", resamples=0)
    small, large = (part for _, part in within.average(["subject", "set_size"]).groupby("set_size"))
    test, paired = within.comparisons.iloc[0], stats.ttest_rel(large.complexity, small.complexity)
    assert (test.test, test.subjects) == ("paired", 12)
    assert [test.p, test.low, test.high] == pytest.approx(
        [paired.pvalue, *paired.confidence_interval()]
    )
    slope, line = within.response_times.iloc[0], stats.linregress(small.complexity, small.rt)
    assert [slope.slope, slope.p] == pytest.approx([line.slope, line.pvalue])

    between = analyze(trials.assign(site=trials["subject"] % 3), compare="site", resamples=0)
    sites = [part.complexity for _, part in between.average(["subject", "site"]).groupby("site")]
    tests = between.comparisons.query("measure == 'complexity'")
    assert tests["p"].iloc[0] == pytest.approx(stats.ttest_ind(*sites[:2], equal_var=False).pvalue)
    assert tests["p_holm"].min() == pytest.approx(min(3 * tests["p"].min(), 1))


@pytest.mark.parametrize(
    ("name", "by", "within"),
    [
        ("collins2018.csv", ["subject", "set_size", "block"], ["subject", "set_size"]),
        ("steyvers2019.csv.xz", ["subject"], ["subject"]),
    ],
)
def test_the_published_points_are_reproduced(shared_data, name, by, within):
    stored = pd.read_csv(shared_data / "trials" / f"{name.split('.')[0]}_points.csv")
    ours = analyze(shared_data / "trials" / name, by, misses="keep", resamples=0).average(within)
    pd.testing.assert_frame_equal(ours[within], stored[within])
    assert np.abs(ours["complexity"] * np.log(2) - stored["complexity_nats"]).max() < 1e-9
    assert np.abs(ours["reward"] - stored["reward"]).max() < 1e-9


def test_the_published_model_selection_is_reproduced(shared_data):
    selection = select_models(pd.read_csv(shared_data / "trials" / "lai2024_bic.csv"))
    published = [1, 1, 1, 66.63, 9.89, 16.91, 75.68, 35.89]
    np.testing.assert_allclose(selection.counts, published, atol=0.005)
    assert selection.exceedance[6] == pytest.approx(0.777, abs=5e-4)
