"""What each learner trains on: PPO's advantages, Q-learning's targets, or an expert's actions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from fewbits.deep import rooms
from fewbits.deep.draws import Draws
from fewbits.deep.network import Network, action_values
from fewbits.deep.rollout import Episodes, Rollout, lambda_returns, roll_out
from fewbits.deep.rooms import ACTIONS, Levels
from fewbits.deep.settings import EXPLORATION, Settings


class Experience(NamedTuple):
    """One row for each frame. A learner leaves out the columns that it does not need."""

    tiles: Array
    target: Array
    """The return to predict, or the expert's action probabilities."""
    action: rooms.Array = None
    log_probability: rooms.Array = None
    advantage: rooms.Array = None


class Demonstrations(NamedTuple):
    """The states that an expert visits, its policy there, and its cumulative occupancy."""

    tiles: Array
    policy: Array
    cumulative: Array


def play_policy(
    network: Network,
    levels: Levels,
    episodes: Episodes,
    draws: Draws,
    noisy: bool,
    settings: Settings,
) -> tuple[Episodes, Rollout, Experience]:
    """Sample the policy, on a sampled code or on its mean, and estimate advantages."""
    gumbel = -jnp.log(-jnp.log(draws.choices))

    def actor(tiles: Array, number: Array) -> tuple[Array, tuple[Array, Array]]:
        if noisy:
            mean, scale = network.encode(tiles)
            code = mean + scale * draws.code_noise[-1, number]
        else:
            code = network.mean_code(tiles)
        heads = network.decode(code)
        return jnp.argmax(heads[0] + gumbel[number], axis=-1), heads

    episodes, played = roll_out(levels, episodes, actor, draws.restarts)
    _, (_, last_value) = actor(rooms.observe(levels, episodes.pose), jnp.asarray(0))
    next_values = jnp.concatenate([played.value[1:], last_value[None]])
    discounts = settings.discount * ~played.ended
    returns = lambda_returns(played.reward, next_values, discounts, settings.trace_decay)
    chosen = of_action(jax.nn.log_softmax(played.logits), played.action)
    rows = Experience(played.tiles, returns, played.action, chosen, returns - played.value)
    return episodes, played, _flatten(rows)


def play_values(
    network: Network,
    levels: Levels,
    episodes: Episodes,
    draws: Draws,
    iteration: Array,
    settings: Settings,
) -> tuple[Episodes, Rollout, Experience]:
    """Act epsilon-greedily, and form Peng's Q(lambda) targets.

    The goal pays 1 and the time limit is not an ending, so the targets' fixed point does not depend
    on the clock, and can be set beside the exact optimal values.
    """
    decayed = 1 - iteration * (settings.rollout / settings.exploration_frames)
    explores = draws.choices[..., 0] < jnp.maximum(decayed, EXPLORATION)
    random_action = (draws.choices[..., 1] * ACTIONS).astype(jnp.int32)

    def actor(tiles: Array, number: Array) -> tuple[Array, tuple[Array, Array]]:
        heads = network.decode(network.mean_code(tiles))
        return jnp.where(explores[number], random_action[number], heads[0].argmax(axis=-1)), heads

    episodes, played = roll_out(levels, episodes, actor, draws.restarts)
    _, last_heads = actor(rooms.observe(levels, episodes.pose), jnp.asarray(0))
    q = action_values(played.logits, played.value)
    next_values = jnp.concatenate([q[1:], action_values(*last_heads)[None]]).max(axis=-1)
    # A step that runs out of time has no successor on record, so it keeps its own estimate.
    rewards = jnp.where(played.solved, 1.0, played.ended * of_action(q, played.action))
    discounts = settings.q_discount * ~played.ended
    targets = lambda_returns(rewards, next_values, discounts, settings.q_trace_decay)
    return episodes, played, _flatten(Experience(played.tiles, targets, played.action))


def watch_expert(expert: Demonstrations, draws: Draws) -> Experience:
    """Draw states from the expert's occupancy."""
    rows = jnp.searchsorted(
        expert.cumulative, draws.choices[..., 0].ravel() * expert.cumulative[-1]
    )
    return Experience(expert.tiles[rows], expert.policy[rows])


def of_action(per_action: Array, action: Array) -> Array:
    """Pick each row's entry for the action taken."""
    return (per_action * jax.nn.one_hot(action, ACTIONS)).sum(axis=-1)


def _flatten(rows: Experience) -> Experience:
    flat: Experience = jax.tree.map(lambda column: column.reshape(-1, *column.shape[2:]), rows)
    return flat
