"""Grouping of distributions that lie close together."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from fewbits.arrays import Floats, Ints, conditional
from fewbits.jit import simd_kernel

MAX_AGGLOMERATED = 400
"""Greedy merging is quadratic, so more rows than this are first grouped by distance."""


def pool(joint: Floats, labels: Ints) -> Floats:
    """Sum the rows of `joint` that share a label."""
    cells = (labels * joint.shape[1])[:, None] + np.arange(joint.shape[1])
    return np.bincount(cells.ravel(), joint.ravel()).astype(float).reshape(-1, joint.shape[1])


def group_close(joint: Floats, radius: float) -> Ints:
    """Label the rows of `joint`, so that each lies within a KL of about `radius` of a heavier."""
    mass = joint.sum(axis=1)
    order = np.argsort(-mass, kind="stable")
    labels = np.empty_like(order)
    labels[order] = follow_leaders(np.sqrt(joint[order] / mass[order, None]), radius)
    return labels


def group_into_few(joint: Floats, most: int) -> Ints:
    """Label the rows by `group_close`, at about the least radius that leaves `most` labels."""
    if len(joint) <= most:
        return np.arange(len(joint))
    labels, radius = np.zeros(len(joint), np.int64), 3.0
    while radius > 1e-20 and (finer := group_close(joint, radius)).max() < most:
        labels, radius = finer, radius / (1.5 if finer.max() > most / 8 else 3)
    return labels


def cluster_cost(joint: Floats, price: float) -> Floats:
    """Each row's part of ``H(Y|Z) + price * H(Z)``, in nats."""
    return np.asarray(special.entr(joint).sum(axis=-1) + (price - 1) * special.entr(joint.sum(-1)))


def merge_costs(joint: Floats, price: float) -> Floats:
    """Return what merging each pair of rows adds to the `cluster_cost`, above the diagonal."""
    own, costs = cluster_cost(joint, price), np.full((len(joint), len(joint)), np.inf)
    for i in range(len(joint) - 1):
        costs[i, i + 1 :] = cluster_cost(joint[i] + joint[i + 1 :], price) - own[i] - own[i + 1 :]
    return costs


def agglomerate(joint: Floats, price: float) -> Iterator[tuple[int, float, Ints]]:
    """Merge the cheapest pair of rows until one is left (Slonim and Tishby's method).

    Yields the number of clusters, their `cluster_cost` and the rows' labels, before each merge.
    """
    joint, costs = joint.copy(), merge_costs(joint, price)
    own, labels, live = cluster_cost(joint, price), np.arange(len(joint)), np.ones(len(joint), bool)
    for count in range(len(joint), 0, -1):
        yield count, float(own[live].sum()), (live.cumsum() - 1)[labels]
        kept, gone = divmod(int(costs.argmin()), len(joint))
        joint[kept] += joint[gone]
        labels[labels == gone], live[gone] = kept, False
        own[kept] = cluster_cost(joint[kept], price)
        added = np.full(len(joint), np.inf)
        added[live] = cluster_cost(joint[kept] + joint[live], price) - own[kept] - own[live]
        costs[gone] = costs[:, gone] = np.inf
        costs[kept, kept + 1 :], costs[:kept, kept] = added[kept + 1 :], added[:kept]


def distinct(decoders: Floats, radius: float) -> Floats:
    """Drop each decoder that lies within a KL of about `radius` of an earlier one that is kept."""
    leaders = follow_leaders(np.sqrt(conditional(decoders)), radius)
    return decoders[np.unique(leaders, return_index=True)[1]]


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
