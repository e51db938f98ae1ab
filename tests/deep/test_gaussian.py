import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import fewbits as fb
from fewbits import deep
from fewbits.deep.quantise import quantise
from fewbits.deep.tabular import expert_joint
from tests.deep.support import uniform


def by_quadrature(means, scales, joint):
    """I(O;Z) and I(Z;A) of a one-dimensional code."""
    z = np.linspace(-25, 25, 20_001)
    densities = stats.norm.pdf(z[:, None], means, scales) * (z[1] - z[0])
    return fb.mutual_information(densities * joint.sum(axis=1)), fb.mutual_information(
        densities @ joint
    )


@pytest.mark.parametrize("seed", range(8))
def test_estimates_and_bounds_agree_with_quadrature(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 30)
    means, scales = rng.normal(0, rng.uniform(0.2, 3), count), rng.uniform(0.1, 2, count)
    joint = rng.dirichlet(np.full(count * 3, 0.4)).reshape(count, 3)
    rate, relevance = by_quadrature(means, scales, joint)
    # Coordinates that ignore the observation must change nothing.
    padded = (np.column_stack([part, np.ones((count, 5))]) for part in (means, scales))
    found = deep.gaussian_information(*padded, joint, samples=20_000, rng=seed)
    assert found.rate_error < 0.01
    assert found.rate == pytest.approx(rate, abs=4 * found.rate_error)
    assert found.relevance == pytest.approx(relevance, abs=4 * found.relevance_error)
    assert found.rate_lower <= rate <= found.rate_upper <= found.variational_rate


def test_a_gaussian_source_has_shannons_rate():
    grid = np.linspace(-5, 5, 41)
    points = np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)
    weights = stats.norm.pdf(points).prod(axis=1, keepdims=True)
    found = deep.gaussian_information(points, [0.5, 2.0], weights)
    exact = np.log2((1 + 4) * (1 + 1 / 4)) / 2
    assert found.rate == pytest.approx(exact, abs=1e-4)
    assert found.rate_upper == pytest.approx(exact, abs=1e-4)


def test_the_variational_rate_is_the_divergence_from_the_prior():
    code = stats.norm(1.5, 0.3)
    nats = integrate.quad(lambda z: code.pdf(z) * (code.logpdf(z) - stats.norm.logpdf(z)), -5, 8)[0]
    found = deep.gaussian_information([[1.5]], 0.3)
    assert (found.variational_rate, found.rate) == pytest.approx((nats / np.log(2), 0), abs=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(0, 0), (1e-3, 0), (1e-3, 1e6)])
def test_separate_clusters_keep_exactly_their_labels(scale, offset):
    rng = np.random.default_rng(0)
    cluster = np.arange(64) % 8
    joint = rng.dirichlet(np.ones(4), size=64)
    found = deep.gaussian_information(offset + rng.normal(size=(8, 64))[cluster], scale, joint)
    assert (found.rate_lower, found.rate, found.rate_upper) == pytest.approx((3, 3, 3), abs=2e-3)
    relevance = fb.mutual_information(np.eye(8)[cluster].T @ joint)
    assert found.relevance == pytest.approx(relevance, abs=1e-4)
    assert found.excess == pytest.approx(3 - relevance, abs=2e-3)


def test_quantising_two_codes_gives_the_binary_symmetric_channel():
    means, weights = np.array([[-1.0], [1.0]]), np.array([0.5, 0.5])
    channel = quantise(means, np.ones((2, 1)), weights, 8, np.random.default_rng(0))
    assert np.sort(channel, axis=1) == pytest.approx(
        np.tile(stats.norm.cdf([-1, 1]), (2, 1)), abs=0.03
    )


@pytest.fixture(scope="module")
def rooms():
    known = deep.distinct(deep.training_levels(50), 6)
    families = deep.held_out_levels(known, 3)
    return deep.tasks(known), [
        t for name, at in families.items() for t in deep.tasks(at, family=name)
    ]


def test_a_separable_code_gets_the_tabular_studys_numbers(rooms):
    def facing(observations):
        return np.eye(4)[deep.images(observations)[..., 2].sum(axis=(1, 2)) % 4]

    diagnosis = deep.diagnose(lambda seen: (facing(seen), 0.01), *rooms, control=uniform)
    table = fb.transfer.study(*rooms, encoders=[facing], control=uniform).table
    for column in ("lad", "lad_expert", "latent_bisimulation", "js_distortion", "target_score"):
        np.testing.assert_allclose(diagnosis.table[column], table[column], atol=1e-9)
    for column in ("rate", "relevance", "excess"):
        np.testing.assert_allclose(diagnosis.table[column], table[column], atol=2e-3)
    assert len(diagnosis.envelope()) == 1


def test_networks_lie_under_the_exact_curve_and_above_their_quantised_codes(rooms):
    weights = np.random.default_rng(0).normal(size=(363, 3)) / 10

    def network(scale):
        return lambda seen: (deep.images(seen).reshape(len(seen), -1) @ weights, scale)

    diagnosis = deep.diagnose([network(0.3), network(3.0), network(0)], *rooms, codes=16)
    found = diagnosis.information
    assert (found["optimal_rate"] < found["rate"]).all()
    assert (found["quantised_rate"] < found["rate"] + 0.02).all()
    entropy = fb.entropy(expert_joint(rooms[0])[1].sum(axis=1))
    assert found["rate"][1] < found["rate"][0] < found["rate"][2] == pytest.approx(entropy)
    assert diagnosis.table["noise_score"].isna().all()


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda seen: np.zeros((len(seen), 2)), "must return a pair"),
        (lambda seen: (np.zeros((3, 2)), 1), "returned 3 rows"),
        (lambda seen: (np.zeros((len(seen), 2)), -1), "scales is -1"),
        (lambda seen: (np.zeros((len(seen), 2)), np.ones(3)), "must broadcast"),
        (lambda seen: (np.full((len(seen), 2), np.nan), 1), r"means\[0, 0\] is nan"),
        ([], "must be functions"),
    ],
)
def test_a_bad_encoder_is_named(rooms, encoder, message):
    with pytest.raises(fb.InputError, match=message):
        deep.diagnose(encoder, *rooms)


def test_use_cases_tell_a_true_claim_from_a_reversed_and_an_empty_one():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [range(5), range(4), range(40)], names=["seed", "level", "target"]
    )
    table = index.to_frame(index=False).assign(
        family="one-room", source_score=1.0, rate=1.0, beta=1.0
    )
    score = rng.uniform(0.85, 1, len(table)) - 0.01 * table["level"]
    table = table.assign(
        target_score=score,
        success=score > 0.9,
        split=np.where(table["target"] % 2, "validation", "held-out"),
        excess=table["level"],
        noise_score=np.nan,
        uncompressed_score=score + 0.1,
        **dict.fromkeys(["action_js", "lad", "latent_bisimulation"], 1 - score),
        lad_expert=score,
        dynamics_distance=np.nan,
        paper_bound=np.inf,
    )
    verdicts = deep.use_cases(table).set_index("claim")["verdict"]
    assert verdicts["low action_js marks transfer"] == "held"
    assert verdicts["the envelope selects transfer"] == "held"
    assert verdicts["more excess goes with a lower target score"] == "held"
    assert verdicts["low lad_expert marks transfer"] == "reversed"
    assert verdicts["a bottleneck beats no bottleneck"] == "reversed"
    assert verdicts["low paper_bound marks transfer"] == "not shown"
    assert verdicts["a bottleneck beats matched noise"] == "untested"


def test_diagnostics_work_without_jax_and_training_says_what_to_install():
    script = """
import sys
sys.modules["jax"] = None
from fewbits import deep
import fewbits.runs.train, fewbits.report.train
deep.diagnose, deep.gaussian_information, deep.tasks(deep.training_levels(2))
deep.train
"""
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "needs the 'deep' extra" in failure.splitlines()[-1]
