from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, spatial, special

import fewbits as fb
from fewbits import compression
from fewbits.compression.branch import PROVED, VIOLATED, bound_pull
from tests.compression.joints import (
    SYMMETRIC,
    awkward_joint,
    binary_entropy,
    measure,
    objective,
    random_joint,
    restarted_iteration,
)


def decoder_grid(outputs, steps):
    ticks = np.indices((steps + 1,) * (outputs - 1)).reshape(outputs - 1, -1).T
    ticks = ticks[ticks.sum(axis=1) <= steps]
    grid = np.column_stack([ticks, steps - ticks.sum(axis=1)]) + 1e-9
    return grid / grid.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.9])
def test_mrs_gerbers_lemma(rate):
    flip = optimize.brentq(lambda p: 1 - binary_entropy(p) - rate, 1e-9, 0.5)
    point = fb.bottleneck(SYMMETRIC, rate=rate)
    assert point.relevance == pytest.approx(1 - binary_entropy(0.1 + 0.8 * flip), abs=1e-8)
    assert (point.codes, point.time_shared) == (2, False)
    assert fb.bottleneck(SYMMETRIC, point.beta).rate == pytest.approx(rate, abs=1e-3)


def test_the_first_split_is_at_the_critical_beta():
    assert fb.bottleneck(SYMMETRIC, 1.56).rate == pytest.approx(0, abs=1e-5)
    assert fb.bottleneck(SYMMETRIC, 1.57).rate > 0.01
    assert compression.split_tree(SYMMETRIC).critical_betas == pytest.approx([1.5625], abs=1e-9)


def test_the_tree_counts_the_codes_between_its_splits():
    joint = random_joint(1, 10, 3)
    tree = compression.split_tree(joint, max_codes=6)
    assert len(tree.critical_betas) >= 5
    assert all(branch.parent < branch.code for branch in tree.branches[1:])
    assert tree.encoder.sum(axis=1) == pytest.approx(1)
    for beta in np.outer(tree.critical_betas, [0.99, 1.01]).ravel():
        alive = sum(branch.beta < beta < branch.ends for branch in tree.branches)
        assert fb.bottleneck(joint, beta).codes == alive


def test_a_deterministic_table_is_time_shared():
    joint = np.array([[2, 0], [1, 0], [0, 3], [0, 0]])
    curve = fb.bottleneck_curve(joint, levels=5, certify=True)
    assert [point.relevance for point in curve] == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    assert [point.time_shared for point in curve] == [False, True, True, True, False]
    assert [point.gap for point in curve] == pytest.approx([0] * 5, abs=1e-12)
    assert (curve[2].encoder @ curve[2].decoder)[:, 0] == pytest.approx([0.75, 0.75, 0.25, 0.5])
    assert curve[2].encoder[3] == pytest.approx(curve[2].marginal)


def test_awkward_curves_are_exact_concave_and_finite():
    for seed in range(90):
        joint = awkward_joint(seed)
        curve = fb.bottleneck_curve(joint, levels=5)
        assert curve[-1].relevance == pytest.approx(fb.mutual_information(joint), abs=1e-9)
        for point, rate in zip(curve, np.linspace(0, curve[-1].rate, 5), strict=True):
            assert point.rate == pytest.approx(rate, abs=1e-9)
            assert measure(joint, point.encoder) == pytest.approx((rate, point.relevance), abs=1e-9)
            assert point.encoder.any(axis=0).all()
            assert point.decoder[(point.encoder.T > 0) @ (joint > 0)].all()
        gains = np.diff([point.relevance for point in curve])
        assert gains.min() > -1e-9
        assert np.diff(gains).max() < 1e-7


def test_never_worse_than_restarted_blahut_arimoto():
    for seed, beta in enumerate(1 + np.geomspace(1e-2, 100, 60)):
        joint = awkward_joint(seed)
        assert objective(fb.bottleneck(joint, beta)) < restarted_iteration(joint, beta) + 1e-8


def test_decoders_leave_a_zero_when_that_gains():
    rng = np.random.default_rng(0)
    for _ in range(150):
        joint = rng.random((3, 10)) ** 3 * (rng.random((3, 10)) < 0.5) + np.eye(3, 10) / 10
        joint, beta = joint / joint.sum(), rng.uniform(2, 6)
        best = restarted_iteration(joint, beta, restarts=1, steps=30)
        assert objective(fb.bottleneck(joint, beta)) < best + 1e-8


def test_a_fine_grid_in_any_order_equals_its_points():
    joint = random_joint(0, 25, 4)
    betas = np.random.default_rng(0).permutation([0, 1, 5, 5, 1e13, *np.linspace(4, 12, 100)])
    curve = fb.bottleneck_curve(joint, betas)
    assert [point.beta for point in curve] == list(betas)
    for point in curve[::5]:
        assert objective(point) == pytest.approx(
            objective(fb.bottleneck(joint, point.beta)), abs=1e-6
        )


def test_skipped_searches_cost_little(monkeypatch):
    joint, betas = random_joint(0, 25, 4), np.linspace(4, 12, 100)
    searched = fb.bottleneck_curve(joint, betas)
    monkeypatch.setattr("fewbits.compression.frontier.COSTLY_SEARCH", 0)
    for quick, point in zip(fb.bottleneck_curve(joint, betas), searched, strict=True):
        assert objective(quick) == pytest.approx(objective(point), abs=1e-4)


def test_many_rows_are_solved_to_the_proved_optimum():
    joint = random_joint(0, 1600, 3)
    assert compression.certify(joint, fb.bottleneck(joint, 8.0)).gap < 1e-5


@pytest.mark.parametrize(
    ("joint", "beta", "relevance"),
    [
        ([[0.1, 0.4], [0.35, 0.15]], 7.5, 0.177),
        ([[1, 2, 3]], 9, 0),
        ([[1], [2]], np.inf, 0),
        ([[5, 0, 0], [0, 0, 0], [-3e-17, 0, 5]], 1e5, 1),
        ([[1, 1, 0, 0], [0, 0, 1, 1]], 1.001, 1),
    ],
)
def test_edges(joint, beta, relevance):
    assert fb.bottleneck(joint, beta).relevance == pytest.approx(relevance, abs=1e-3)


@pytest.mark.parametrize(("outputs", "steps"), [(2, 2000), (3, 80), (4, 40)])
def test_certificates_against_every_decoder_on_a_grid(outputs, steps):
    for seed, beta in enumerate([3.0, 8.0, 30.0]):
        joint, decoders = random_joint(seed, 8, outputs), decoder_grid(outputs, steps)
        divergences = np.log(2) * fb.kl_divergence(joint[:, None], decoders)
        brute = fb.rate_distortion(joint.sum(axis=1), divergences, beta)
        best = brute.rate + beta * (brute.distortion / np.log(2) - fb.mutual_information(joint))
        point = fb.bottleneck(joint, beta, certify=True)
        assert point.gap <= 1e-5
        assert best - 0.05 < objective(point) <= best + 1e-9
        poor = replace(fb.bottleneck(joint, 0.0), beta=beta)
        assert compression.certify(joint, poor).gap == pytest.approx(-objective(point), abs=1e-5)


def test_branch_and_bound_proves_only_what_is_true():
    rng, decoders, witness = np.random.default_rng(0), decoder_grid(3, 300), np.empty(3)
    for beta in [1.2, 3.0, 10.0, 40.0] * 3:
        columns = np.ascontiguousarray(rng.dirichlet(np.ones(3), 6).T)
        offsets = rng.normal(size=6) + beta * special.entr(columns).sum(axis=0)
        peak = special.logsumexp(offsets + beta * np.log(decoders) @ columns, axis=1).max()
        for excess, outcome in ((2e-5, VIOLATED), (-1e-2, PROVED)):
            shifted = offsets - peak + excess
            assert (
                bound_pull(columns, shifted, beta, 40 * np.eye(3), 1e-5, 10**6, witness)[0]
                == outcome
            )


def test_what_is_not_proved_has_no_gap():
    joint = random_joint(0, 20, 4)
    point = fb.bottleneck(joint, 10.0)
    assert point.gap is None
    assert compression.certify(joint, point, effort=1e4).gap is None
    assert fb.bottleneck(random_joint(0, 20, 30), 10.0, certify=True).gap is None
    assert fb.bottleneck(random_joint(0, 6, 5), 10.0, certify=True).gap < 1e-5


def test_the_budget_and_its_inverse():
    joint = random_joint(0, 12, 3)
    budget = compression.distortion_budget(joint, 9.0)
    assert budget == pytest.approx(
        fb.mutual_information(joint) - fb.bottleneck(joint, 9.0).relevance
    )
    assert compression.beta_for_budget(joint, budget) == pytest.approx(9.0, rel=1e-3)


def test_a_cap_on_the_codes():
    for seed in range(6):
        joint, cap = random_joint(seed, 15, 4), 2 + seed % 3
        point = fb.bottleneck(joint, 30.0, max_codes=cap, certify=True)
        assert point.codes == cap
        assert objective(point) < restarted_iteration(joint, 30.0, cap) + 1e-8
        assert point.gap == pytest.approx(
            objective(point) - objective(fb.bottleneck(joint, 30.0)), abs=1e-5
        )
    for point, rate in zip(
        fb.bottleneck_curve(np.eye(3), rates=[0.2, 0.7], max_codes=2), [0.2, 0.7], strict=True
    ):
        assert (point.codes, point.rate) == (2, pytest.approx(rate))


def test_hard_partitions_against_all_of_them():
    partitions = [[0]]
    for _ in range(5):
        partitions = [[*labels, z] for labels in partitions for z in range(max(labels) + 2)]
    for seed, (beta, cap) in enumerate([(3, 6), (8, 6), (30, 6), (30, 2), (12, 3)]):
        joint = random_joint(seed, 6, 3)
        points = (measure(joint, np.eye(6)[labels]) for labels in partitions if max(labels) < cap)
        hard = compression.deterministic_bottleneck(joint, beta, max_codes=cap)
        assert objective(hard) == pytest.approx(
            min(rate - beta * kept for rate, kept in points), abs=1e-9
        )
        assert set(hard.encoder.ravel()) <= {0, 1}


def test_samples_with_any_labels():
    table = compression.tabulate(["b", (1, 2), "b", 7], [1, 0, 1, 1], weights=[1, 2, 3, 4])
    assert table.loc["b", 1] == table.loc[7, 1] == 4
    assert fb.bottleneck(table, 50.0).relevance == pytest.approx(binary_entropy(0.2))
    assert compression.tabulate(np.eye(2), "ab").shape == (2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fb.bottleneck([[1, -1]], 2), r"joint\[0, 1\]"),
        (lambda: fb.bottleneck(SYMMETRIC, distortion=-1), "negative"),
        (lambda: fb.bottleneck(np.eye(3), distortion=0, max_codes=2), "max_codes=2"),
        (lambda: fb.bottleneck_curve(random_joint(0, 20_000, 2)), "GB"),
        (lambda: compression.certify(np.eye(3), fb.bottleneck(SYMMETRIC, 2)), "shape"),
        (lambda: compression.tabulate([1, None], [1, 2]), r"x\[1\] is missing"),
        (lambda: compression.tabulate([1], [1, 2]), "lengths"),
        (lambda: compression.tabulate(range(20_000), range(20_000)), "GB"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(fb.InputError, match=message):
        call()


def test_colour_naming_beats_the_published_curve(shared_data):
    chips, published = (
        pd.read_csv(shared_data / "colour" / f"{n}.csv") for n in ("chips", "curve")
    )
    lab, published = chips[["L", "a", "b"]], published.iloc[[700, 1000]]
    meanings = special.softmax(-spatial.distance.cdist(lab, lab, "sqeuclidean") / 128, axis=1)
    curve = fb.bottleneck_curve(chips[["prior"]].to_numpy() * meanings, published["beta"])
    for point, row in zip(curve, published.itertuples(), strict=True):
        assert -1e-3 < objective(point) - (row.complexity - row.beta * row.accuracy) <= 0
