"""Information measures in bits, for arrays that are already valid.

Each reduces the last axis (the last two for a joint) and broadcasts over the others.
"""

import math

import numpy as np
from scipy import special

from fewbits.arrays import Floats, row_totals

LN2 = math.log(2.0)


def entropy(p: Floats) -> Floats:
    """H(p), with 0 log 0 = 0."""
    return _bits(row_totals(special.entr(p)))


def kl_divergence(p: Floats, q: Floats) -> Floats:
    """KL(p || q): infinite where p has mass and q has none."""
    return _bits(row_totals(special.rel_entr(p, q)))


def js_divergence(p: Floats, q: Floats) -> Floats:
    """JSD(p, q), from 0 to 1."""
    # Halving the sum could underflow to 0, so the other side is doubled.
    total = p + q
    both = special.rel_entr(2 * p, total) + special.rel_entr(2 * q, total)
    return np.minimum(_bits(row_totals(both) / 4), 1.0)


def mutual_information(joint: Floats) -> Floats:
    """I(X;Y) of a joint that sums to 1."""
    rows = joint.sum(axis=-1, keepdims=True)
    columns = joint.sum(axis=-2, keepdims=True)
    # The product of two small marginals can underflow; a conditional cannot.
    given_row = np.divide(joint, rows, out=np.zeros(joint.shape), where=rows > 0)
    return _bits((rows * special.rel_entr(given_row, columns)).sum(axis=(-2, -1)))


def _bits(nats: Floats) -> Floats:
    return np.maximum(nats, 0.0) / LN2
