"""The plain ways to get a model out of Gymnasium and MiniGrid."""

import copy

import gymnasium
import numpy as np


def dense_lake(rows):
    """Make the environment, then copy its table into dense transitions and rewards."""
    table = gymnasium.make("FrozenLake-v1", desc=rows).unwrapped.P
    transitions, rewards = np.zeros((len(table), 4, len(table))), np.zeros((len(table), 4))
    for state, actions in table.items():
        for action, outcomes in actions.items():
            for chance, successor, reward, terminated in outcomes:
                transitions[state, action, successor] += chance * (not terminated)
                rewards[state, action] += chance * reward
    return transitions, rewards


def search_by_copying(env_id):
    """Breadth-first search that steps a copy of the environment. Returns each state's image."""
    env = gymnasium.make(env_id, max_steps=10**9).unwrapped
    first = env.reset(seed=0)[0]["image"]
    images, queue = {env.hash(): first.tobytes()}, [env]
    for current in queue:
        for action in range(env.action_space.n):
            following = copy.deepcopy(current)
            seen, _, terminated, _, _ = following.step(action)
            if not terminated and (key := following.hash()) not in images:
                images[key] = seen["image"].tobytes()
                queue.append(following)
    return list(images.values())
