"""The network of Igl et al.: three convolutions, a Gaussian code, and linear heads."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fewbits.arrays import Floats
from fewbits.deep import convolution
from fewbits.deep.rooms import ACTIONS, EMPTY, PALETTE

FEATURES = 3 * 3 * 32
SMALLEST_SCALE = 1e-4
INPUT_GAINS = np.array([0.4, 0.4, 2.5])
"""The state channel is small, but it alone shows the agent's direction, so it starts louder."""


class Layer(eqx.Module):
    """Weights whose last axis is the output, and a bias."""

    weights: Array
    bias: Array

    def __call__(self, inputs: Array) -> Array:
        """The affine map, for a dense layer."""
        return inputs @ self.weights + self.bias


class Network(eqx.Module):
    """Tiles (batch, 121) -> features -> code (batch, code size) -> logits and value."""

    convolutions: tuple[Layer, Layer, Layer]
    to_mean: Layer
    to_scale: Layer
    to_heads: Layer
    action_means: Array
    """(7, code size): the means of the conditional entropy bottleneck's backward encoder."""

    def layers(self, tiles: Array) -> list[Array]:
        """The outputs of the three convolutions, each (x, y, batch, channel)."""
        on_cpu = convolution.on_cpu()
        read = convolution.look_up_and_pool if on_cpu else convolution.convolve_and_pool
        convolve = convolution.winograd if on_cpu else convolution.convolve
        first, *others = self.convolutions
        outputs = [read(tiles, first.weights, first.bias)]
        for layer in others:
            outputs.append(jax.nn.relu(convolve(outputs[-1], layer.weights) + layer.bias))
        return outputs

    def mean_code(self, tiles: Array) -> Array:
        """The code's means, without the cost of its scales."""
        return self.to_mean(self._features(tiles))

    def encode(self, tiles: Array) -> tuple[Array, Array]:
        """The code's means and scales."""
        both = jax.tree.map(lambda *pair: jnp.concatenate(pair, -1), self.to_mean, self.to_scale)
        mean, unbounded = jnp.split(both(self._features(tiles)), 2, axis=-1)
        return mean, jax.nn.softplus(unbounded) + SMALLEST_SCALE

    def decode(self, code: Array) -> tuple[Array, Array]:
        """The actions' logits and the state's value."""
        heads = self.to_heads(jnp.tanh(code))
        return heads[..., :ACTIONS], heads[..., ACTIONS]

    def _features(self, tiles: Array) -> Array:
        return jnp.moveaxis(self.layers(tiles)[-1], 2, 0).reshape(-1, FEATURES)


def action_values(logits: Array, value: Array) -> Array:
    """Read the two heads as Q-values, in the duelling form."""
    return value[..., None] + logits - logits.mean(axis=-1, keepdims=True)


def initial_network(rng: np.random.Generator, code_size: int) -> Network:
    """Weights uniform within gain / sqrt(fan-in). Empty floor excites no unit at first.

    He's larger weights saturate the code's tanh when no penalty holds the means down, which would
    hand the bottleneck an unearned win.
    """

    def weights(*shape: int) -> Floats:
        return rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[:-1]))

    def layer(*shape: int, gain: float = 1.0) -> Layer:
        return Layer(_on_device(gain * weights(*shape)), _on_device(np.zeros(shape[-1])))

    kernel = weights(2, 2, 3, 16) * INPUT_GAINS[:, None]
    first = Layer(_on_device(kernel), _on_device(-(PALETTE[EMPTY] @ kernel).sum(axis=(0, 1))))
    return Network(
        convolutions=(first, layer(2, 2, 16, 32), layer(2, 2, 32, 32)),
        to_mean=layer(FEATURES, code_size),
        to_scale=layer(FEATURES, code_size, gain=0.2),
        to_heads=layer(code_size, ACTIONS + 1, gain=0.2),
        action_means=_on_device(np.zeros((ACTIONS, code_size))),
    )


def weight_count(code_size: int) -> int:
    """How many numbers a network holds."""
    shapes = jax.eval_shape(lambda: initial_network(np.random.default_rng(0), code_size))
    return sum(leaf.size for leaf in jax.tree.leaves(shapes))


def _on_device(values: Floats) -> Array:
    return jnp.asarray(values.astype(np.float32))
