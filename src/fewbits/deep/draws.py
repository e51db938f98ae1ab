"""All the randomness of one iteration, from one call to the generator.

Each separate call costs half a second of compiling on a CPU, and many small calls run slowly.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from fewbits.deep.rooms import ACTIONS
from fewbits.deep.settings import Settings


class Draws(NamedTuple):
    """The random inputs of an iteration."""

    code_noise: Array
    """(copies, steps, envs, code size), standard normal."""
    choices: Array
    """(steps, envs, 7), uniform on (0, 1)."""
    restarts: Array
    """(2, steps, envs) random words, which pick levels and starts."""
    order: Array
    """(epochs, steps * envs): each epoch's permutation of the frames."""


def draw(seed: Array, iteration: Array, noise_copies: int, settings: Settings) -> Draws:
    """The draws of an iteration, which depend only on the run's seed and the iteration's number."""
    frames = (settings.steps, settings.envs)
    shapes = [
        (noise_copies, *frames, settings.code_size),
        (*frames, ACTIONS),
        (2, *frames),
        (settings.epochs, settings.rollout),
    ]
    *cuts, total = accumulate(map(math.prod, shapes))
    key = jax.random.wrap_key_data(jnp.uint32([seed, iteration]), impl="threefry2x32")
    pieces = jnp.split(jax.random.bits(key, (total,), jnp.uint32), cuts)
    noise, choices, restarts, order = map(jnp.reshape, pieces, shapes)
    normal = math.sqrt(2) * jax.lax.erf_inv(2 * _uniform(noise) - 1)
    return Draws(normal, _uniform(choices), restarts, _permutations(order))


def _uniform(words: Array) -> Array:
    return ((words >> 9).astype(jnp.float32) + 0.5) / 2**23


def _permutations(words: Array) -> Array:
    """Sort random words that carry their index in the low bits, which is quicker than argsort."""
    count = words.shape[-1]
    bits = count.bit_length()
    keyed = words << bits | jnp.arange(count, dtype=jnp.uint32)
    return jnp.asarray(jnp.sort(keyed, stable=False) % 2**bits, jnp.int32)
