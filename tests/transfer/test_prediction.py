import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fewbits as fb
from fewbits.transfer.envelopes import calibrate
from fewbits.transfer.intervals import mean_of, proportion_of
from fewbits.transfer.ranking import auc


def table_of(split, success, **metrics):
    level = {"level": 0, "beta": 1.0, "rate": 1.0, "target_score": np.asarray(success, float)}
    return pd.DataFrame(level | {"split": split, "success": np.asarray(success, bool), **metrics})


def test_the_envelope_is_fitted_on_one_half_and_judged_on_the_other():
    table = table_of(
        ["validation"] * 3 + ["held-out"] * 4,
        [1, 1, 0, 1, 0, 1, 1],
        lad=[0.1, 0.3, 0.9, 0.2, 0.3, 0.4, 0.0],
        latent_bisimulation=[2.0, 1.0, 9.0, 1.5, 2.0, 0.0, 2.1],
    )
    row = fb.transfer.envelope(table).iloc[0]
    assert (row["max_lad"], row["max_latent_bisimulation"]) == (0.3, 2.0)
    assert (row["precision"], row["recall"]) == pytest.approx((1 / 2, 1 / 3))


@pytest.mark.parametrize(("hits", "count"), [(0, 7), (3, 11), (20, 20)])
def test_intervals_match_scipy(hits, count):
    exact, share = stats.binomtest(hits, count).proportion_ci(), proportion_of(hits, count)
    assert (share.low, share.high) == pytest.approx((exact.low, exact.high))
    values = np.random.default_rng(0).normal(size=count)
    student, mean = stats.ttest_1samp(values, 0).confidence_interval(), mean_of(values)
    assert (mean.low, mean.high) == pytest.approx((student.low, student.high))


@pytest.mark.parametrize("shape", ["falling", "just too low", "bumpy"])
def test_the_calibrated_envelope_holds_its_precision(shape):
    chances = {
        "falling": np.linspace(1, 0, 200),
        "just too low": np.full(200, 0.79),
        "bumpy": np.tile(np.repeat([0.98, 0.6], 25), 4),
    }[shape]
    rng, wrong, used = np.random.default_rng(0), 0, 0
    for _ in range(600):
        values = rng.integers(200, size=300)  # With ties.
        threshold = calibrate(values.astype(float), rng.random(300) < chances[values], 0.8, 0.1)
        inside = chances[np.arange(200) < threshold]
        used += len(inside) > 0
        wrong += len(inside) > 0 and inside.mean() < 0.8
    assert wrong <= 0.1 * 600
    assert shape == "just too low" or used > 600 / 2  # Refusing always would pass too.


def test_too_few_targets_give_an_empty_envelope():
    table = table_of(["validation"] * 5 + ["held-out"], [1] * 6, repeated_regret=np.zeros(6))
    assert fb.transfer.calibrated_envelope(table)["inside"][0] == 0


def test_auc_and_spearman_match_scipy():
    rng = np.random.default_rng(0)
    success = rng.random(80) < 0.4
    good, blind = (rng.integers(5, size=80) - 2.0 * success), rng.random(80)
    good[:3] = np.inf
    table = table_of("held-out", success, good=good, blind=blind)
    best = fb.transfer.rank_metrics(table, 0, ["blind", "good"]).iloc[0]
    pairs = success.sum() * (~success).sum()
    assert best["metric"] == "good"
    assert best["auc"] == pytest.approx(
        stats.mannwhitneyu(good[~success], good[success]).statistic / pairs
    )
    assert best["spearman"] == pytest.approx(stats.spearmanr(good, success).statistic)


def test_the_auc_interval_covers():
    rng, truth = np.random.default_rng(0), stats.norm.cdf(1 / np.sqrt(2))
    areas = [auc(rng.normal(size=60), rng.normal(1, size=60)) for _ in range(500)]
    assert np.mean([area.low <= truth <= area.high for area in areas]) == pytest.approx(
        0.95, abs=0.03
    )
