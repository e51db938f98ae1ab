"""A small simulated experiment, for trying things out."""

import numpy as np
import pandas as pd

from fewbits.arrays import Seed, as_count
from fewbits.behavior.reading import read_trials
from fewbits.behavior.subjects import simulate

SET_SIZES = (3, 6, 6, 3)
KEYS = np.array(["j", "k", "l"])
REPEATS = 20
MISS_RATE = 0.01
PARAMETER_RANGES = {
    "beta": (1.5, 4.0),
    "actor_rate": (0.05, 0.2),
    "critic_rate": (0.1, 0.4),
    "prior_rate": (0.0, 0.05),
    "rt_base": (0.25, 0.35),
    "rt_cost": (0.15, 0.25),
    "rt_entropy": (0.03, 0.08),
    "rt_noise": (0.2, 0.3),
}


def example_trials(subjects: int = 24, rng: Seed = 0) -> pd.DataFrame:
    """Actor-critics who learn which of three keys goes with each of 3 or 6 stimuli, in 4 blocks."""
    generator = np.random.default_rng(rng)
    blocks = [
        _block(subject + 1, block + 1, size, generator)
        for subject in range(as_count(subjects, "subjects", high=10_000))
        for block, size in enumerate(SET_SIZES)
    ]
    table = pd.concat(blocks, ignore_index=True)
    design = read_trials(table.assign(action=generator.choice(KEYS, len(table))))
    parameters = {
        name: generator.uniform(*span, subjects) for name, span in PARAMETER_RANGES.items()
    }
    played = simulate(design, "actor_critic", pd.DataFrame(parameters), rng=generator).to_frame()
    answered = generator.random(len(table)) >= MISS_RATE
    return table.assign(
        action=played["action"].where(answered),
        reward=played["reward"].where(answered, 0).astype(np.int64),
        rt=played["rt"].round(3).where(answered),
    )


def _block(subject: int, block: int, size: int, rng: np.random.Generator) -> pd.DataFrame:
    # Half the stimuli or more share a key, so that a cheap policy earns something.
    answers = rng.permutation(KEYS)[[0, 0, 1, 0, 1, 2][:size]]
    states = rng.permutation(np.repeat(np.arange(size), REPEATS))
    return pd.DataFrame(
        {
            "subject": subject,
            "block": block,
            "set_size": size,
            "trial": np.arange(len(states)) + 1,
            "state": states + 1,
            "correct_action": answers[states],
        }
    )
