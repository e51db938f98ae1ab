"""How far apart sampled MDPs are, for the purposes of planning. Each result is (Z, Z)."""

import numpy as np

from fewbits.arrays import Floats
from fewbits.jit import kernel


def q_distortion(q: Floats) -> Floats:
    """max over h, s, a of (Q*_i - Q*_j)^2, for the optimal action values q (Z, H, S, A)."""
    gaps = np.zeros((len(q), len(q)))
    _widen(q.reshape(len(q), -1), gaps)
    return gaps * gaps


def value_distortion(moves: Floats, rewards: Floats, values: Floats) -> Floats:
    """max over s, a, V of (R_i - R_j + (P_i - P_j) . V)^2: the worst Bellman backup of any policy.

    `moves` is (Z, S, A, S + 1) and `rewards` (Z, S, A). `values` is (blocks, n, S), and only one
    block's backups are held at a time.
    """
    samples, states = rewards.shape[:2]
    # With the reward in the place of the ending, and a value of 1 for it, a backup is one product.
    model = np.concatenate([moves[..., :states], rewards[..., None]], axis=3).reshape(
        -1, states + 1
    )
    extended = np.concatenate([values, np.ones((*values.shape[:2], 1))], axis=2)
    gaps = np.zeros((samples, samples))
    for block in extended:
        _widen((model @ block.T).reshape(samples, -1), gaps)
    return gaps * gaps


@kernel
def _widen(features: Floats, gaps: Floats) -> None:
    """Raise each gap to the largest difference between those two rows of features."""
    for i in range(len(features)):
        for j in range(i):
            # Non-negative floats order as their bits do, and only the integer maximum vectorises.
            widest = np.float64(gaps[i, j]).view(np.int64)
            for k in range(features.shape[1]):
                gap = np.float64(abs(features[i, k] - features[j, k]))
                widest = max(widest, gap.view(np.int64))
            gaps[i, j] = gaps[j, i] = np.int64(widest).view(np.float64)
