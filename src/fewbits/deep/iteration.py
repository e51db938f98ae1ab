"""One iteration of training as a pure function: environment, rollout and update."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from fewbits.arrays import Seed
from fewbits.deep.convolution import compiler_options
from fewbits.deep.draws import Draws, draw
from fewbits.deep.experience import (
    Demonstrations,
    Experience,
    play_policy,
    play_values,
    watch_expert,
)
from fewbits.deep.network import Network, initial_network
from fewbits.deep.objective import objective
from fewbits.deep.rollout import Episodes, fresh_episodes
from fewbits.deep.rooms import Levels
from fewbits.deep.settings import Method, Settings
from fewbits.information.measures import LN2

TUNING_RATE = 0.05
"""The most that the penalty's log weight moves in one iteration."""
TUNED_WEIGHTS = (1e-9, 1.0)


class State(NamedTuple):
    """Everything that the rest of a run depends on."""

    network: Network
    optimiser: optax.OptState
    episodes: Episodes
    weight: Array
    seed: Array
    iteration: Array


class Log(NamedTuple):
    """One iteration's means, and its totals over the episodes that ended."""

    loss: Array
    bits: Array
    episodes: Array
    solved: Array
    reward: Array


def initial_state(weight: float, seed: Seed, levels: Levels, settings: Settings) -> State:
    """The state of a run before its first frame."""
    rng = np.random.default_rng(seed)
    network = initial_network(rng, settings.code_size)
    episodes = fresh_episodes(levels, rng.integers(2**32, size=(2, settings.envs)))
    moments = jax.eval_shape(_optimiser(settings).init, network)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), moments)
    numbers = np.float32(weight), np.uint32(rng.integers(2**32)), np.int32(0)
    return State(network, zeros, episodes, *jax.device_put(numbers))


def stack(states: Sequence[State]) -> State:
    """Several runs as one, with a leading axis."""
    stacked: State = jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *states)
    return stacked


@partial(jax.jit, static_argnames=("method", "settings"), compiler_options=compiler_options())
def iterate(
    states: State, source: Levels | Demonstrations, method: Method, settings: Settings
) -> tuple[State, Log]:
    """Advance stacked runs by one iteration."""
    one = partial(_iterate, source=source, method=method, settings=settings)
    if len(states.seed) > 1:
        return jax.vmap(one)(states)
    # A batch of one would hide the plain matrix products from XLA's fastest CPU kernels.
    result = one(jax.tree.map(lambda leaf: leaf[0], states))
    stacked: tuple[State, Log] = jax.tree.map(lambda leaf: leaf[None], result)
    return stacked


def _iterate(
    state: State, source: Levels | Demonstrations, method: Method, settings: Settings
) -> tuple[State, Log]:
    # Plain IBAC needs a second copy of the noise for its rollout.
    draws = draw(state.seed, state.iteration, 2 if method == "ibac" else 1, settings)
    draws = draws._replace(code_noise=draws.code_noise * (state.weight > 0))
    episodes, rows, totals = _collect(state, source, draws, method, settings)
    state, (loss, nats) = _learn(state, rows, draws, method, settings)
    bits = nats.mean() / LN2
    weight = state.weight
    if settings.target_bits is not None:
        error = jnp.clip(jnp.log(jnp.maximum(bits, 1e-9) / settings.target_bits), -1, 1)
        weight = jnp.clip(weight * jnp.exp(TUNING_RATE * error), *TUNED_WEIGHTS) * (weight > 0)
    state = state._replace(episodes=episodes, weight=weight, iteration=state.iteration + 1)
    return state, Log(loss.mean(), bits, *totals)


def _collect(
    state: State, source: Levels | Demonstrations, draws: Draws, method: Method, settings: Settings
) -> tuple[Episodes, Experience, Array]:
    if isinstance(source, Demonstrations):
        return state.episodes, watch_expert(source, draws), jnp.zeros(3)
    world = state.network, source, state.episodes, draws
    if method == "q-learning":
        episodes, played, rows = play_values(*world, state.iteration, settings)
    else:
        episodes, played, rows = play_policy(*world, method == "ibac", settings)
    return episodes, rows, jnp.stack([played.ended, played.solved, played.reward]).sum(axis=(1, 2))


def _learn(
    state: State, rows: Experience, draws: Draws, method: Method, settings: Settings
) -> tuple[State, tuple[Array, Array]]:
    """Several epochs of Adam. Each reuses the noise, but shuffling deals it to other frames."""
    optimiser = _optimiser(settings)
    noise = draws.code_noise[0].reshape(-1, settings.batch, settings.code_size)

    def descend(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple[Array, Array]]:
        number, chosen = inputs
        batch = jax.tree.map(lambda column: column[chosen], rows)
        gradient, parts = jax.grad(objective, has_aux=True)(
            state.network, batch, noise[number % len(noise)], state.weight, method, settings
        )
        updates, moments = optimiser.update(gradient, state.optimiser)
        network = optax.apply_updates(state.network, updates)
        return state._replace(network=network, optimiser=moments), parts

    order = draws.order.reshape(-1, settings.batch)
    return jax.lax.scan(descend, state, (jnp.arange(len(order)), order))


def _optimiser(settings: Settings) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(settings.gradient_norm)
    return optax.flatten(optax.chain(clip, optax.adam(settings.learning_rate, eps=1e-5)))
