"""Run a policy in many environments at once, restarting each as its episode ends."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from fewbits.deep import rooms
from fewbits.deep.rooms import Levels, Pose

Actor = Callable[[Array, Array], tuple[Array, tuple[Array, Array]]]
"""From tiles and the step's number to actions, and the logits and values behind them."""


class Episodes(NamedTuple):
    """The episodes in progress."""

    pose: Pose
    steps: Array


class Rollout(NamedTuple):
    """What happened, shaped (steps, envs, ...)."""

    tiles: Array
    action: Array
    logits: Array
    value: Array
    reward: Array
    solved: Array
    ended: Array


def fresh_episodes(levels: Levels, words: rooms.Array) -> Episodes:
    """Episodes whose levels and starts are picked by two arrays of random words."""
    for_level, for_start = (words >> 1).astype("int32")
    level = for_level % levels.size
    pose = rooms.start(levels, level, for_start % rooms.start_count(levels, level))
    return Episodes(pose, 0 * level)


def step(
    levels: Levels, episodes: Episodes, action: Array, restarts: Episodes
) -> tuple[Episodes, Array, Array, Array]:
    """Advance every episode. Returns the episodes, rewards, and which were solved and ended."""
    pose, solved = rooms.move(levels, episodes.pose, action)
    steps = episodes.steps + 1
    ended = solved | (steps >= rooms.HORIZON)
    after = jax.tree.map(
        lambda new, old: jnp.where(ended, new, old), restarts, Episodes(pose, steps)
    )
    return after, solved * rooms.goal_reward(steps), solved, ended


def roll_out(
    levels: Levels, episodes: Episodes, actor: Actor, words: Array
) -> tuple[Episodes, Rollout]:
    """Play one step in each environment for each row of the random words (2, steps, envs)."""

    def play(episodes: Episodes, inputs: tuple[Array, Episodes]) -> tuple[Episodes, Rollout]:
        number, restarts = inputs
        tiles = rooms.observe(levels, episodes.pose)
        action, heads = actor(tiles, number)
        episodes, *outcome = step(levels, episodes, action, restarts)
        return episodes, Rollout(tiles, action, *heads, *outcome)

    return jax.lax.scan(play, episodes, (jnp.arange(words.shape[1]), fresh_episodes(levels, words)))


def lambda_returns(
    rewards: Array, next_values: Array, discounts: Array, trace_decay: float
) -> Array:
    """G_t = r_t + discount_t ((1 - lambda) V_{t+1} + lambda G_{t+1}), with G_T = V_T."""

    def back(later: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        reward, next_value, discount = now
        total = reward + discount * ((1 - trace_decay) * next_value + trace_decay * later)
        return total, total

    return jax.lax.scan(back, next_values[-1], (rewards, next_values, discounts), reverse=True)[1]
