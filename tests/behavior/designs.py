import numpy as np
import pandas as pd


def noisy_subjects(subjects, accuracy, states=3, repeats=13, seed=0):
    """Three actions with errors spread evenly, which is an exactly optimal policy at its rate."""
    rng = np.random.default_rng(seed)
    shown = np.concatenate([rng.permutation(states * repeats) % states for _ in range(subjects)])
    correct = shown % 3
    slips = np.where(rng.random(len(shown)) < accuracy, 0, rng.integers(1, 3, len(shown)))
    return pd.DataFrame(
        {
            "subject": np.repeat(np.arange(subjects) + 1, states * repeats),
            "state": shown,
            "correct_action": correct,
            "action": (correct + slips) % 3,
            "reward": (slips == 0).astype(int),
        }
    )
