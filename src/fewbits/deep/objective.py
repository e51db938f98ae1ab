"""The loss: a learner's own term, plus a weight times the information in the code."""

import jax
import jax.numpy as jnp
from jax import Array

from fewbits.deep.experience import Experience, of_action
from fewbits.deep.network import Network, action_values
from fewbits.deep.settings import ACTS_THROUGH_NOISE, Method, Settings


def objective(
    network: Network,
    batch: Experience,
    noise: Array,
    weight: Array,
    method: Method,
    settings: Settings,
) -> tuple[Array, tuple[Array, Array]]:
    """The loss of a batch, and its two parts: the learner's term and the information in nats."""
    if method == "none":
        heads = network.decode(network.mean_code(batch.tiles)[None])
        task = _task_loss(*heads, batch, method, settings)
        return task, (task, jnp.zeros(()))
    mean, scale = network.encode(batch.tiles)
    sample = mean + scale * noise
    # Selective noise injection averages the loss over a pass on the mean and one on a sample.
    passes = sample[None] if method in ACTS_THROUGH_NOISE else jnp.stack([mean, sample])
    logits, values = network.decode(passes)
    task = _task_loss(logits, values, batch, method, settings)
    nats = variational_rate(mean, scale)
    if method == "ceb":
        nats += _saving_from_action(mean, logits[0], network.action_means)
    return task + weight * nats, (task, nats)


def variational_rate(mean: Array, scale: Array) -> Array:
    """E KL(N(mean, scale^2) || N(0, I)), an upper bound on I(O;Z)."""
    return ((mean**2 + scale**2 - 1) / 2 - jnp.log(scale)).sum() / len(mean)


def _task_loss(
    logits: Array, values: Array, batch: Experience, method: Method, settings: Settings
) -> Array:
    if method == "distill":
        return -(jax.nn.log_softmax(logits) * batch.target).sum(axis=-1).mean()
    if method == "q-learning":
        errors = of_action(action_values(logits, values), batch.action) - batch.target
        return jnp.mean(errors**2)
    return _clipped_surrogate(logits, values[0], batch, settings)


def _saving_from_action(mean: Array, logits: Array, action_means: Array) -> Array:
    """What changes when N(0, I) becomes N(action_means[a], I), with a drawn from the policy.

    The sum then bounds I(O;Z|A), the excess information (Fischer, "The Conditional Entropy
    Bottleneck").
    """
    policy = jax.lax.stop_gradient(jax.nn.softmax(logits))
    change = (action_means**2).sum(axis=-1) / 2 - mean @ action_means.T
    return (policy * change).sum(axis=-1).mean()


def _clipped_surrogate(logits: Array, value: Array, batch: Experience, settings: Settings) -> Array:
    log_policy = jax.nn.log_softmax(logits)
    ratio = jnp.exp(of_action(log_policy, batch.action) - batch.log_probability)
    clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
    gain = jnp.minimum(ratio * batch.advantage, clipped * batch.advantage).mean()
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=-1).mean()
    value_error = jnp.mean((value - batch.target) ** 2)
    return settings.value_weight * value_error - gain - settings.entropy_weight * entropy
