"""The information measures as users call them: on any counts or probabilities, checked first."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_distribution, as_weights, conditional
from fewbits.errors import InputError
from fewbits.information import measures


def entropy(p: ArrayLike) -> Floats:
    """H(p) = -sum p log2 p, over the last axis of counts or probabilities."""
    return measures.entropy(_rows(p, "p"))


def kl_divergence(p: ArrayLike, q: ArrayLike) -> Floats:
    """KL(p || q) = sum p log2(p / q), over the last axis; infinite if q misses some of p."""
    return measures.kl_divergence(*_pair(p, q))


def js_divergence(p: ArrayLike, q: ArrayLike) -> Floats:
    """JSD(p, q) = (KL(p || m) + KL(q || m)) / 2 with m = (p + q) / 2, in bits, from 0 to 1."""
    return measures.js_divergence(*_pair(p, q))


def mutual_information(joint: ArrayLike) -> float:
    """I(X;Y) in bits, of a table (X, Y) of counts or probabilities."""
    return float(measures.mutual_information(as_distribution(joint, "joint", ndim=2)))


def _rows(values: ArrayLike, name: str) -> Floats:
    weights = np.atleast_1d(as_weights(values, name))
    if not weights.any(axis=-1).all():
        raise InputError(f"{name} has a distribution with no mass; give each a positive total")
    return conditional(weights)


def _pair(p: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    first, second = _rows(p, "p"), _rows(q, "q")
    leading = zip(first.shape[-2::-1], second.shape[-2::-1], strict=False)
    if first.shape[-1] != second.shape[-1] or any(1 not in (a, b) and a != b for a, b in leading):
        raise InputError(f"p has shape {first.shape} and q has {second.shape}; they must match")
    return first, second
