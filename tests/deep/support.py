"""Sizes at which training is quick, and levels of every kind."""

import numpy as np

from fewbits import deep

TINY = deep.Settings(envs=4, steps=16, batch=32, epochs=2, code_size=32)


def uniform(observations):
    return np.full((len(observations), 7), 1 / 7)


def all_kinds(count=12):
    """Levels of one, two and three rooms."""
    return deep.training_levels(count, rooms=(1, 2, 3), rng=5)
