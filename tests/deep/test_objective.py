"""The network, the losses and the targets, against plain versions of each."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from fewbits import deep
from fewbits.deep import rooms
from fewbits.deep.tabular import enumerate_states
from tests.deep.support import TINY, all_kinds

jax = pytest.importorskip("jax")

from fewbits.deep import convolution  # noqa: E402
from fewbits.deep.draws import draw  # noqa: E402
from fewbits.deep.experience import Experience  # noqa: E402
from fewbits.deep.network import initial_network  # noqa: E402
from fewbits.deep.objective import objective  # noqa: E402
from fewbits.deep.rollout import lambda_returns  # noqa: E402

RNG = np.random.default_rng(0)
TILES = rooms.as_tiles(enumerate_states(all_kinds()).observations)[::61]
NETWORK = jax.tree.map(
    lambda leaf: (leaf + RNG.normal(0, 0.05, leaf.shape)).astype("float32"),
    jax.device_get(initial_network(RNG, 8)),
)


def stock_layers(network, tiles):
    values = jax.numpy.asarray(rooms.PALETTE, "float32")[tiles].reshape(-1, 11, 11, 3)
    for index, layer in enumerate(network.convolutions):
        layout = ("NHWC", "HWIO", "NHWC")
        values = jax.lax.conv_general_dilated(
            values, layer.weights, (1, 1), "VALID", dimension_numbers=layout
        )
        values = jax.nn.relu(values + layer.bias)
        if index == 0:
            window = (1, 2, 2, 1)
            values = jax.lax.reduce_window(values, -np.inf, jax.lax.max, window, window, "VALID")
    return values.transpose(1, 2, 0, 3)


@pytest.mark.parametrize("on_cpu", [True, False])
def test_both_convolution_paths_match_the_stock_ones_with_their_gradients(monkeypatch, on_cpu):
    options = convolution.compiler_options()
    monkeypatch.setattr(convolution, "on_cpu", lambda: on_cpu)

    def measured(layers):
        def total(network):
            outputs = layers(network)
            return jax.numpy.sin(outputs).sum(), outputs

        with jax.default_matmul_precision("highest"):
            return jax.jit(jax.grad(total, has_aux=True), compiler_options=options)(NETWORK)

    ours = measured(lambda network: network.layers(TILES)[-1])
    stock = measured(partial(stock_layers, tiles=TILES))
    for found, wanted in zip(jax.tree.leaves(ours), jax.tree.leaves(stock), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4 * np.abs(wanted).max())


class Fixed:
    """The real heads on a fixed code, which spares compiling the convolutions again."""

    mean, scale = RNG.normal(size=(20, 8)), RNG.uniform(0.2, 1.5, (20, 8))
    decode, action_means = NETWORK.decode, RNG.normal(size=(7, 8))

    def encode(self, _):
        return self.mean, self.scale

    def mean_code(self, _):
        return self.mean


@pytest.mark.parametrize("method", deep.METHODS)
def test_each_loss_follows_its_formula(method):
    rng, rows = np.random.default_rng(1), np.arange(20)
    noise, action = rng.normal(size=(20, 8)), rng.integers(7, size=20)
    old, advantage, returns = np.log(rng.uniform(0.08, 0.25, 20)), *rng.normal(size=(2, 20))
    expert = rng.dirichlet(np.ones(7), 20)

    def heads(code):
        outputs = np.tanh(code) @ NETWORK.to_heads.weights + NETWORK.to_heads.bias
        return special.softmax(outputs[:, :7], axis=1), outputs[:, :7], outputs[:, 7]

    def actor(policy, *_):
        ratio = policy[rows, action] / np.exp(old)
        gain = np.minimum(ratio * advantage, ratio.clip(0.8, 1.2) * advantage)
        return -gain.mean() - 0.01 * stats.entropy(policy, axis=1).mean()

    def critic(*outputs):
        return 0.5 * np.mean((outputs[2] - returns) ** 2)

    def bellman(_, logits, value):
        return np.mean((value + logits[rows, action] - logits.mean(axis=1) - returns) ** 2)

    def divergence(prior):
        return (((Fixed.mean - prior) ** 2 + Fixed.scale**2 - 1) / 2 - np.log(Fixed.scale)).sum(1)

    calm, noisy = heads(Fixed.mean), heads(Fixed.mean + Fixed.scale * noise)
    selective, rate = (actor(*calm) + actor(*noisy)) / 2 + critic(*calm), divergence(0).mean()
    excess = sum(calm[0][:, a] * divergence(Fixed.action_means[a]) for a in range(7)).mean()
    wanted = {
        "none": actor(*calm) + critic(*calm),
        "ibac": actor(*noisy) + critic(*noisy) + 0.1 * rate,
        "ibac-sni": selective + 0.1 * rate,
        "ceb": selective + 0.1 * excess,
        "q-learning": (bellman(*calm) + bellman(*noisy)) / 2 + 0.1 * rate,
        "distill": -(expert * np.log(noisy[0])).sum(axis=1).mean() + 0.1 * rate,
    }
    batch = Experience(None, expert if method == "distill" else returns, action, old, advantage)
    found = jax.jit(lambda: objective(Fixed(), batch, noise, 0.1, method, TINY)[0])()
    assert float(found) == pytest.approx(
        wanted[method], rel=1e-3 if jax.default_backend() == "gpu" else 1e-5
    )


def test_lambda_returns_are_values_plus_generalised_advantages():
    rng = np.random.default_rng(0)
    rewards, values, discounts = rng.random(12), rng.random(13), 0.9 * (rng.random(12) > 0.25)
    errors = rewards + discounts * values[1:] - values[:-1]
    wanted = [
        values[t] + sum(np.prod(0.8 * discounts[t:k]) * errors[k] for k in range(t, 12))
        for t in range(12)
    ]
    assert lambda_returns(rewards, values[1:], discounts, 0.8) == pytest.approx(wanted, rel=1e-5)


def test_draws_have_their_distributions_and_differ_by_seed_and_iteration():
    make = jax.jit(partial(draw, noise_copies=1, settings=deep.Settings()))
    first, later, other = (jax.device_get(make(*key)) for key in [(1, 0), (1, 1), (2, 0)])
    assert stats.kstest(first.code_noise.ravel(), "norm").pvalue > 0.01
    assert stats.kstest(first.choices.ravel(), "uniform").pvalue > 0.01
    assert (np.sort(first.order) == np.arange(2048)).all()
    for draws in (later, other):
        assert abs(np.corrcoef(first.order.ravel(), draws.order.ravel())[0, 1]) < 0.05
