"""Three failings of value-based learning, measured on fixed states with exact values."""

import jax
import numpy as np
from jax import Array

from fewbits.deep.agent import Agent
from fewbits.deep.levels import distinct
from fewbits.deep.network import Network
from fewbits.deep.rooms import Levels, as_tiles
from fewbits.deep.tabular import tasks
from fewbits.mdp import solve

PROBED_LEVELS = 64
PROBED_STATES = 500
DORMANT = 0.025
"""A unit is dormant below this share of its layer's mean activity (Sokar et al. 2023)."""


class Probe:
    """States of the training levels, and their optimal values."""

    def __init__(self, levels: Levels, discount: float) -> None:
        probed = tasks(distinct(levels, PROBED_LEVELS), discount)
        observations = [label for task in probed for label in task.emission.labels]
        chosen = np.random.default_rng(0).permutation(len(observations))[:PROBED_STATES]
        self.observations = [observations[index] for index in chosen]
        self.values = np.concatenate([solve(task).values for task in probed])[chosen]

    def measure(self, before: Agent, after: Agent) -> dict[str, float]:
        """Compare an agent with the exact values, and with itself one iteration before."""
        earlier, later = (agent.action_values(self.observations) for agent in (before, after))
        activity = [np.asarray(a) for a in _activity(after.network, as_tiles(self.observations))]
        dormant = np.concatenate([layer <= DORMANT * layer.mean() for layer in activity])
        return {
            "overestimation": float(np.mean(later.max(axis=1) - self.values)),
            "churn": float(np.mean(later.argmax(axis=1) != earlier.argmax(axis=1))),
            "dormant": float(dormant.mean()),
        }


@jax.jit
def _activity(network: Network, tiles: Array) -> list[Array]:
    return [layer.mean(axis=(0, 1, 2)) for layer in network.layers(tiles)]
