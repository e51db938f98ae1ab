"""A generated log, to try the estimates on."""

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Seed
from fewbits.envs import from_map
from fewbits.mdp import MDP, solve
from fewbits.transfer.rollouts.collection import collect_episodes

SOURCE = "home"
DISCOUNT = 0.95
REWARD_RANGE = VALUE_RANGE = (0.0, 1.0)
MISTAKES = 0.3
"""The share of steps on which the example's experts act at random."""

_ROOMS = {
    SOURCE: ("S...\n....\n...G", 0.1),
    "same room": ("S...\n....\n...G", 0.1),
    "slippery floor": ("S...\n....\n...G", 0.5),
    "moved goal": ("S...\n....\nG...", 0.1),
}


def example_tasks() -> dict[str, tuple[MDP, Floats]]:
    """One small room and three variations on it, each with an expert that sometimes errs."""
    tasks = {
        name: from_map(cells, slip=slip, discount=DISCOUNT, observation="position")
        for name, (cells, slip) in _ROOMS.items()
    }
    return {
        name: (task, (1 - MISTAKES) * solve(task).policy + MISTAKES / task.n_actions)
        for name, task in tasks.items()
    }


def example_episodes(episodes: int = 400, rng: Seed = 0) -> pd.DataFrame:
    """Episodes of the source "home" and of three targets, cut at 40 steps. Discount by 0.95."""
    generator = np.random.default_rng(rng)
    logs = [
        collect_episodes(task, expert, episodes, task=name, max_steps=40, rng=generator)
        for name, (task, expert) in example_tasks().items()
    ]
    return pd.concat(logs, ignore_index=True)
