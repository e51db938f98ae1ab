"""Grouping of distributions that lie close together."""

import numpy as np

from fewbits.arrays import Floats, Ints, conditional
from fewbits.jit import simd_kernel


def merge_close(joint: Floats, radius: float) -> Floats:
    """Sum the rows of `joint` that lie within a KL of about `radius` of a heavier one."""
    joint = joint[np.argsort(-joint.sum(axis=1), kind="stable")]
    leaders = follow_leaders(np.sqrt(conditional(joint)), radius)
    if leaders[-1] == len(joint) - 1:
        return joint
    merged = np.zeros((leaders.max() + 1, joint.shape[1]))
    np.add.at(merged, leaders, joint)
    return merged


@simd_kernel
def follow_leaders(roots: Floats, radius: float) -> Ints:
    """Number each distribution by the first earlier leader within `radius`; else it leads.

    `roots` holds square roots of probabilities. Twice their squared distance is about the KL.
    """
    count, outputs = roots.shape
    leaders, cluster = np.empty((outputs, count)), np.empty(count, np.int64)
    distances, used = np.empty(count), 0
    for i in range(count):
        for k in range(used):
            distances[k] = 0.0
        for y in range(outputs):
            root = roots[i, y]
            for k in range(used):
                distances[k] += (leaders[y, k] - root) ** 2
        cluster[i] = used
        for k in range(used):
            if 2 * distances[k] <= radius:
                cluster[i] = k
                break
        if cluster[i] == used:
            for y in range(outputs):
                leaders[y, used] = roots[i, y]
            used += 1
    return cluster
