import numpy as np
import pytest

import fewbits as fb
from fewbits.compression import rate_distortion_batch
from fewbits.compression.elementary import fast_exp
from tests.compression.joints import awkward_joint, binary_entropy

HAMMING = 1 - np.eye(2)


def awkward_problem(seed):
    rng = np.random.default_rng(seed)
    inputs, outputs = shape = rng.integers(1, 30, 2)
    p = rng.random(inputs) ** rng.choice([1, 10, 100]) * (rng.random(inputs) < 0.9)
    p[0] += 1e-3
    line = (rng.random((inputs, 1)) - rng.random(outputs)) ** 2
    d = [rng.random(shape), rng.integers(-1, 2, shape) * 1.0, line][seed % 3]
    if seed % 5 == 0:
        d[:, 1:][rng.random((inputs, outputs - 1)) < 0.4] = np.inf
    return p / p.sum(), d, rng


@pytest.mark.parametrize("distortion", [0.0, 1e-6, 0.1, 0.29, 0.3])
def test_bernoulli_source(distortion):
    rate = binary_entropy(0.3) - binary_entropy(distortion)
    assert fb.rate_distortion([3, 7], HAMMING, distortion=distortion).rate == pytest.approx(
        rate, abs=1e-9
    )
    assert fb.rate_distortion([3, 7], HAMMING, rate=rate).distortion == pytest.approx(
        distortion, abs=1e-9
    )


def test_gaussian_curve_comes_in_the_order_given():
    grid, betas = np.linspace(-6, 6, 150), [5.0, 1.0, 20.0]
    curve = fb.rate_distortion_curve(np.exp(-(grid**2) / 2), (grid[:, None] - grid) ** 2, betas)
    assert list(curve.to_frame()["beta"]) == betas
    for point in curve:
        assert point.distortion == pytest.approx(1 / (2 * point.beta), rel=1e-4)
        assert point.rate == pytest.approx(np.log2(1 / point.distortion) / 2, abs=1e-6)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_a_straight_piece_is_mixed(rate):
    erasure = [[0, np.inf, 1], [np.inf, 0, 1]]
    point = fb.rate_distortion([1, 1], erasure, rate=rate)
    assert (point.distortion, point.beta) == pytest.approx((1 - rate, np.log(2)))
    assert fb.mutual_information(point.channel) == pytest.approx(rate)


def test_default_levels_are_even_in_rate():
    curve = fb.rate_distortion_curve([1, 1], HAMMING, levels=5)
    assert [point.rate for point in curve] == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=1e-9)
    assert (curve[0].distortion, curve[-1].distortion) == (0.5, 0)


@pytest.mark.parametrize("beta", [3.0, 30.0])
def test_agrees_with_a_convex_solver(beta):
    cp = pytest.importorskip("cvxpy")
    rng = np.random.default_rng(0)
    p, d, marginal = rng.dirichlet(np.ones(20)), rng.random((20, 12)), cp.Variable(12, nonneg=True)
    best = cp.Problem(cp.Maximize(p @ cp.log(np.exp(-beta * d) @ marginal)), [sum(marginal) == 1])
    point = fb.rate_distortion(p, d, beta)
    assert point.rate * np.log(2) + beta * point.distortion == pytest.approx(
        -best.solve(), abs=1e-6
    )


def test_awkward_problems_report_what_their_channels_do():
    for seed in range(200):
        p, d, rng = awkward_problem(seed)
        beta, rate = 10 ** rng.uniform(-2, 5), 2 * rng.random()
        for point in (fb.rate_distortion(p, d, beta), fb.rate_distortion(p, d, rate=rate)):
            joint = p[:, None] * point.channel
            assert point.channel.sum(axis=1) == pytest.approx(1)
            assert point.gap <= 1e-9
            assert fb.mutual_information(joint) == pytest.approx(point.rate, abs=1e-8)
            assert np.vdot(joint, np.where(joint > 0, d, 0)) == pytest.approx(
                point.distortion, abs=1e-9
            )
        assert point.rate <= rate + 1e-9


@pytest.mark.parametrize("tol", [1e-1, 1e-3])
def test_a_loose_gap_still_bounds_the_error(tol):
    for seed in range(60):
        p, d, _ = awkward_problem(seed)
        loose, tight = (fb.rate_distortion(p, d, 8.0, tol=t) for t in (tol, 1e-12))
        error = loose.rate - tight.rate + 8 * (loose.distortion - tight.distortion) / np.log(2)
        assert -1e-7 <= error <= loose.gap + 1e-7 <= tol + 1e-7


@pytest.mark.parametrize(
    ("p", "d", "beta", "rate", "distortion"),
    [
        ([1, 1], 1 + HAMMING, 2000, 1, 1),
        ([1, 1], HAMMING, 1e9, 1, 0),
        ([1, 1], [[0, 0, 1], [1, 1, 0]], np.inf, 1, 0),
        ([0.5, 0.5, -3e-17], [[0, 1], [1, 0], [np.inf, np.inf]], 100, 1, 0),
        ([2], [[3, 1, 2]], 1, 0, 1),
        ([1, 3], [[4], [8]], 1, 0, 7),
        ([1, 3], HAMMING, 0, 0, 0.25),
        ([1, 3], HAMMING, 1e-13, 0, 0.25),
        ([1, 1], [[0, np.inf], [np.inf, 5]], 0, 1, 2.5),
    ],
)
def test_edges(p, d, beta, rate, distortion):
    point = fb.rate_distortion(p, d, beta)
    assert (point.rate, point.distortion) == pytest.approx((rate, distortion), abs=1e-9)


def test_a_batch_equals_its_problems_one_by_one():
    rng = np.random.default_rng(0)
    p, d, rates = rng.random((20, 5)), rng.integers(0, 3, (20, 5, 3)), rng.random(20)
    batch, shared = rate_distortion_batch(p, d, rate=rates), rate_distortion_batch(p, d[0], 2.0)
    for n in range(20):
        alone = fb.rate_distortion(p[n], d[n], rate=rates[n])
        assert batch[n].distortion == pytest.approx(alone.distortion, abs=1e-9)
        assert shared.rate[n] == pytest.approx(fb.rate_distortion(p[n], d[0], 2.0).rate, abs=1e-7)


@pytest.mark.parametrize(
    ("p", "d", "options", "message"),
    [
        ([1, 1], HAMMING, {}, "exactly one"),
        ([1, 1], HAMMING, {"beta": 1, "rate": 1}, "beta and rate"),
        ([1, 1], HAMMING, {"beta": -1}, "negative"),
        ([1, 1, 1], HAMMING, {"beta": 1}, "shape"),
        ([0, 0], HAMMING, {"beta": 1}, "positive"),
        ([1, 1], [[0, 1], [np.inf, np.inf]], {"beta": 1}, r"d\[1\] is infinite"),
        ([1, 1], 1 + HAMMING, {"distortion": 0.5}, "least possible is 1"),
        ([1, 1], [[0, np.inf], [np.inf, 0]], {"rate": 0.5}, "least possible is 1"),
        ([1], np.broadcast_to(0.0, (10**6, 10**4)), {"beta": 1}, "320 GB"),
    ],
)
def test_bad_input(p, d, options, message):
    with pytest.raises(fb.InputError, match=message):
        fb.rate_distortion(p, d, **options)


@pytest.mark.parametrize(
    ("channel", "rate"),
    [
        ([[0.9, 0.1], [0.1, 0.9]], 1 - binary_entropy(0.1)),
        ([[0.7, 0, 0.3], [0, 0.7, 0.3]], 0.7),
        ([[1, 0], [0.5, 0.5]], np.log2(1.25)),
        ((np.eye(26) + np.roll(np.eye(26), 1, axis=1)) / 2, np.log2(13)),
        ([[0.2, 0.8]], 0),
    ],
)
def test_capacity_of_textbook_channels(channel, rate):
    assert fb.capacity(channel).rate == pytest.approx(rate, abs=1e-9)


def test_no_source_beats_the_capacity():
    for seed in range(100):
        joint = awkward_joint(seed)
        joint = joint[joint.sum(axis=1) > 1e-200]
        channel = joint / joint.sum(axis=1, keepdims=True)
        best = fb.capacity(channel)
        assert fb.mutual_information(best.source[:, None] * channel) == pytest.approx(
            best.rate, abs=1e-12
        )
        assert fb.kl_divergence(channel, best.marginal + 1e-13).max() <= best.rate + 1e-6


def test_the_vector_exponential_is_accurate():
    values = np.linspace(-91, 300, 10_001)
    exact = np.exp(values)
    fast_exp(values)
    assert np.abs(values / exact - 1).max() < 1e-13
