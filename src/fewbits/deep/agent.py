"""A trained network, as functions of the tabular tasks' observations."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from jax import Array
from numpy.typing import NDArray

from fewbits.arrays import Floats, conditional
from fewbits.deep.convolution import compiler_options
from fewbits.deep.diagnostics import GaussianEncoder
from fewbits.deep.network import Network, action_values, initial_network, weight_count
from fewbits.deep.quantise import standard_noise
from fewbits.deep.rooms import ACTIONS, as_tiles
from fewbits.deep.settings import ACTS_THROUGH_NOISE, EXPLORATION, Method
from fewbits.errors import InputError

CHUNK = 512
"""Observations pass in chunks of one size, so that the network compiles once."""


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """A network and how it was trained.

    Attributes:
        network: The weights, as an equinox module.
        method: The method that trained it.
        beta: Its last beta; infinite with no bottleneck.
        history: A row for each 16 iterations of training.
    """

    network: Network
    method: Method
    beta: float
    history: pd.DataFrame = field(default_factory=pd.DataFrame)

    def encode(self, observations: Sequence[Hashable]) -> tuple[Floats, Floats]:
        """The code's means and scales, each (n, code size). With no bottleneck the scales are 0."""
        mean, scale = np.hsplit(
            _in_chunks(partial(_encode, self.network), as_tiles(observations)), 2
        )
        return mean.astype(float), scale.astype(float) * np.isfinite(self.beta)

    def policy(self, observations: Sequence[Hashable]) -> Floats:
        """(n, 7): how the agent acts. A method that acts on samples averages 64 fixed ones."""
        if self.method == "q-learning":
            greedy = np.eye(ACTIONS)[self.action_values(observations).argmax(axis=1)]
            return np.asarray((1 - EXPLORATION) * greedy + EXPLORATION / ACTIONS)
        mean, scale = self.encode(observations)
        noise = standard_noise(mean.shape[1])
        if self.method not in ACTS_THROUGH_NOISE:
            noise = 0 * noise[:1]
        choices = _in_chunks(partial(_choose, self.network, noise), mean, scale)
        return conditional(choices.astype(float))

    def action_values(self, observations: Sequence[Hashable]) -> Floats:
        """(n, 7): a Q-learning agent's estimates, at the code's mean."""
        means = self.encode(observations)[0]
        return _in_chunks(partial(_value, self.network), means).astype(float)

    def as_encoder(self) -> GaussianEncoder:
        """The agent as `diagnose` takes it."""
        return GaussianEncoder(self.encode, self.policy, self.beta)

    def weights(self) -> NDArray[np.float32]:
        """All of the network's weights, as one vector."""
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(self.network)])

    @classmethod
    def from_weights(cls, weights: NDArray[np.float32], method: Method, beta: float) -> Self:
        """The inverse of `weights`."""
        smallest, per_dimension = weight_count(1), weight_count(2) - weight_count(1)
        code_size, spare = divmod(len(weights) - smallest + per_dimension, per_dimension)
        if code_size < 1 or spare:
            raise InputError(f"no network has {len(weights):,} weights; pass one row of a run's")
        leaves, layout = jax.tree.flatten(initial_network(np.random.default_rng(0), code_size))
        pieces = np.split(weights, np.cumsum([leaf.size for leaf in leaves])[:-1])
        filled = [piece.reshape(leaf.shape) for piece, leaf in zip(pieces, leaves, strict=True)]
        return cls(jax.device_put(jax.tree.unflatten(layout, filled)), method, beta)

    def __repr__(self) -> str:
        return f"Agent({self.method!r}, beta={self.beta:g})"


def _in_chunks(function: Callable[..., Array], *columns: NDArray[Any]) -> NDArray[np.float32]:
    count = len(columns[0])
    padded = [np.pad(column, ((0, CHUNK - count % CHUNK), (0, 0))) for column in columns]
    chunks = zip(*(np.split(column, len(column) // CHUNK) for column in padded), strict=True)
    # A GPU otherwise rounds the factors of a product to 10 bits.
    with jax.default_matmul_precision("highest"):
        return np.concatenate([function(*chunk) for chunk in chunks])[:count]


@partial(jax.jit, compiler_options=compiler_options())
def _encode(network: Network, tiles: Array) -> Array:
    return jax.numpy.hstack(network.encode(tiles))


@jax.jit
def _choose(network: Network, noise: Array, mean: Array, scale: Array) -> Array:
    return jax.nn.softmax(network.decode(mean + scale * noise[:, None])[0]).mean(axis=0)


@jax.jit
def _value(network: Network, mean: Array) -> Array:
    return action_values(*network.decode(mean))
