"""Channel capacity: the most bits that a noisy channel can carry."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fewbits.arrays import Floats, as_number, as_stochastic
from fewbits.compression.limits import LEAST_TOLERANCE, check_size
from fewbits.compression.newton import working_set
from fewbits.compression.quadratic import nonnegative_step
from fewbits.compression.results import Capacity
from fewbits.errors import ConvergenceError
from fewbits.information.measures import LN2

MAX_STEPS = 500


def capacity(channel: ArrayLike, *, tol: float = 1e-9) -> Capacity:
    """Maximise I(X;Y) over sources p(x), for a `channel` p(y|x) (X, Y), with a certificate.

    No source carries more than ``max_x KL(p(y|x) || r)``, whatever the distribution r. That
    bound less the `rate` is the `gap`, which is at most `tol` bits.
    """
    check_size(getattr(channel, "size", 0), "channel", "Merge similar inputs or outputs.")
    rows = as_stochastic(channel, "channel", ndim=2)
    tol = as_number(tol, "tol", low=LEAST_TOLERANCE, high=1.0) * LN2
    entropies = special.entr(rows).sum(axis=1)
    # Every output keeps this much mass, so that no input's divergence is infinite.
    floor = 1e-3 * tol / rows.shape[1]
    weights = _start(rows, entropies, floor)
    for _ in range(MAX_STEPS):
        # With `mixture = weights @ rows`, minimise sum(mixture log mixture - mixture) plus
        # `weights @ entropies`, over weights >= 0. The optimum is the source times exp(capacity).
        mixture = weights @ rows + floor
        pull = -entropies - rows @ np.log(mixture)
        source = weights / weights.sum()
        marginal = source @ rows
        rate = max(float(special.entr(marginal).sum() - source @ entropies), 0.0)
        gap = max(float(pull.max() + np.log(mixture.sum())) - rate, 0.0)
        if gap <= tol:
            return Capacity(source, marginal, rate / LN2, gap / LN2)
        pool = working_set(weights, pull, tol / 4)
        scaled = rows[pool] / np.sqrt(mixture)
        # (1 + r) log(1 + r) - r <= r^2, so the full Newton step never goes uphill.
        step = nonnegative_step(scaled @ scaled.T, -pull[pool], weights[pool], tol / 8)
        weights[pool] = np.maximum(weights[pool] + step, 0.0)
    raise ConvergenceError(
        f"capacity reached a gap of {gap / LN2:.2g} bits, not {tol / LN2:g}; raise tol"
    )


def _start(rows: Floats, entropies: Floats, floor: float) -> Floats:
    """Take the likeliest input of each output, and weigh them by a few Blahut-Arimoto steps."""
    chosen = np.unique(rows.argmax(axis=0))
    weights = np.zeros(len(rows))
    weights[chosen] = 1.0
    for _ in range(3):
        weights[chosen] *= np.exp(-entropies - rows @ np.log(weights @ rows + floor))[chosen]
    return weights
