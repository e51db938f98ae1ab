"""What an encoder keeps of the sources' optimal action values."""

from collections.abc import Sequence

import numpy as np

from fewbits.arrays import Floats, conditional
from fewbits.mdp.aggregation import DenseAggregator
from fewbits.transfer.footprint import Pool
from fewbits.transfer.levels import Level


def observed_q(pool: Pool) -> Floats:
    """(O, A): E[Q* | o]."""
    return pool.aggregator.mean(np.concatenate([expert.q for expert in pool.experts]))


def decoded_q(mass: Floats, q: Floats, encoder: Floats) -> Floats:
    """(Z, A): E[Q* | z], for an encoder (O, Z) on observations with this mass and these values."""
    return DenseAggregator(encoder[:, None], mass).mean(q).squeeze(axis=0)


def value_errors(pool: Pool, levels: Sequence[Level]) -> dict[str, Floats]:
    """The errors of each level's estimate sum_z p(z | o) E[Q* | z], as root mean squares.

    The value error is its distance from Q*, and the Bellman error its distance from its own backup.
    States count by the experts' occupancy, and available actions count equally.
    """
    dynamics, mass, on_observations = pool.dynamics, pool.footprint.mass, observed_q(pool)
    q = np.concatenate([expert.q for expert in pool.experts])
    discounts = np.concatenate([np.full((len(e.q), 1), e.task.discount) for e in pool.experts])
    weights = pool.occupancy[:, None] * conditional(dynamics.available)
    squares = []
    for level in levels:
        encoder = level.encoder[: len(mass)]
        estimate = np.asarray(pool.channel @ (encoder @ decoded_q(mass, on_observations, encoder)))
        best = np.where(dynamics.available > 0, estimate, -np.inf).max(axis=1)
        backup = dynamics.rewards + discounts * (dynamics.transitions @ best).reshape(q.shape)
        squares.append([(weights * (estimate - goal) ** 2).sum() for goal in (q, backup)])
    return dict(zip(("value_error", "bellman_error"), np.sqrt(squares).T, strict=True))
