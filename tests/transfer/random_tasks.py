"""Small awkward tasks: episodes that end, shared observations, closed doors, unreachable states."""

import numpy as np

import fewbits as fb
from fewbits.mdp import Emission

ACTIONS = 3


def sparse_rows(rng, shape, density):
    weights = rng.random(shape) * (rng.random(shape) < density)
    np.put_along_axis(weights, rng.integers(shape[-1], size=(*shape[:-1], 1)), 0.5, axis=-1)
    return weights / weights.sum(axis=-1, keepdims=True)


def random_task(rng, states=6, observe="aliased", closed=False, discount=0.9):
    moves = sparse_rows(rng, (states, ACTIONS, states + 1), rng.choice([0.05, 0.3]))
    observations = {
        "identity": None,
        "aliased": ["start", *rng.choice(list("abcdef"), states - 1)],
        "emitted": Emission(
            ["start", *rng.permutation(list("abcde"))[:3]], sparse_rows(rng, (states, 4), 0.4)
        ),
    }[observe]
    return fb.MDP(
        moves[..., :-1],
        rng.integers(-1, 2, (states, ACTIONS))
        if rng.random() < 0.3
        else rng.normal(size=(states, ACTIONS)),
        sparse_rows(rng, (states,), 0.2),
        discount,
        observations,
        moves[..., -1],
        available=sparse_rows(rng, (states, ACTIONS), 0.7) > 0 if closed else None,
    )


def neighbour(rng, task):
    """The same states and observations, with rewards, moves and starts changed by some amount."""
    other, share = random_task(rng, task.n_states), rng.choice([0.0, 0.01, 0.1, 1.0])
    changes = {
        name: (1 - share) * getattr(task, name) + share * getattr(other, name)
        for name in ("transitions", "rewards", "start", "ends")
    }
    return task.replace(**changes)


def random_expert(rng, task):
    weights = (sparse_rows(rng, task.rewards.shape, 0.7) + 1e-3 * rng.integers(2)) * task.available
    weights += task.available * (weights.sum(axis=1, keepdims=True) == 0)
    return weights / weights.sum(axis=1, keepdims=True)
