"""The deterministic bottleneck (Strouse and Schwab), which gives hard state abstractions."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, Ints, as_count, as_number
from fewbits.compression.clusters import (
    MAX_AGGLOMERATED,
    agglomerate,
    cluster_cost,
    group_into_few,
    pool,
)
from fewbits.compression.elementary import log
from fewbits.compression.encoders import as_statistic, describe
from fewbits.compression.limits import check_codes
from fewbits.compression.results import Bottleneck
from fewbits.jit import simd_kernel

STARTS = 6
"""How many cuts of the merge tree are improved by moving rows."""

MAX_PASSES = 200


def deterministic_bottleneck(
    joint: ArrayLike, beta: float = math.inf, *, max_codes: int | None = None
) -> Bottleneck:
    """Minimise ``H(Z) - beta * I(Z;Y)`` over partitions of X, by local search.

    With states for X and an expert's actions for Y, this is the state abstraction of Abel et al.
    (2019). `encoder` is one-hot, so `rate` is H(Z) and ``encoder.argmax(axis=1)`` labels the rows.
    A row with no mass joins the heaviest cluster. Give `max_codes` alone for the partition of
    that size which keeps the most relevance.
    """
    table, beta = as_statistic(joint), as_number(beta, "beta", low=0)
    rows = len(table.rows)
    cap = rows if max_codes is None else min(as_count(max_codes, "max_codes"), rows)
    if beta <= 1:
        labels = np.zeros(rows, np.int64)
    elif beta == math.inf and cap == rows:
        labels = np.arange(rows)
    else:
        labels = _partition(table.weighted, 1 / beta, cap)
    check_codes(len(table.group), int(labels.max()) + 1)
    point = describe(table, (labels[:, None] == np.arange(labels.max() + 1)).astype(float), beta)
    encoder = np.where((table.group < 0)[:, None], np.arange(point.codes) == 0, point.encoder)
    return replace(point, encoder=encoder)


def _partition(joint: Floats, price: float, cap: int) -> Ints:
    """Move rows from the best few cuts of a greedy merge tree; merge the result; repeat."""
    best, least = group_into_few(joint, MAX_AGGLOMERATED), np.inf
    while True:
        tree = agglomerate(pool(joint, best), price)
        cuts = sorted((cut for cut in tree if cut[0] <= cap), key=lambda cut: cut[1])
        starts = STARTS if len(joint) <= 10 * MAX_AGGLOMERATED else 1
        rivals = [_reassign(joint, labels[best], price, cap) for *_, labels in cuts[:starts]]
        cost, labels = min(
            ((cluster_cost(pool(joint, labels), price).sum(), labels) for labels in rivals),
            key=lambda rival: rival[0],
        )
        if cost > least - 1e-12:
            return best
        best, least = labels, cost
        if best.max() >= 4 * MAX_AGGLOMERATED:  # Too many clusters to merge in pairs.
            return best


def _reassign(joint: Floats, labels: Ints, price: float, cap: int) -> Ints:
    for _ in range(MAX_PASSES):
        used = int(labels.max()) + 1
        clusters = np.zeros((joint.shape[1] + 1, min(2 * used, cap)))
        clusters[:-1, :used] = pool(joint, labels).T
        clusters[-1] = clusters.sum(axis=0)
        gain = _move_rows(np.column_stack([joint, joint.sum(axis=1)]), labels, clusters, price)
        labels = np.unique(labels, return_inverse=True)[1]
        if gain < 1e-11 * len(joint):
            break
    return labels


@simd_kernel
def _move_rows(rows: Floats, labels: Ints, clusters: Floats, price: float) -> float:
    """Move each row to the cluster, perhaps empty, where it costs least. Returns the gain.

    `rows` (N, Y + 1) and `clusters` (Y + 1, Z) end with their totals.
    """
    columns, count = clusters.shape
    costs, gain = np.empty(count), 0.0
    for x in range(len(rows)):
        home = best = labels[x]
        for z in range(count):
            costs[z] = 0.0
        for y in range(columns):
            mass, weight = rows[x, y], 1.0 if y < columns - 1 else price - 1
            if mass > 0:
                clusters[y, home] = max(clusters[y, home] - mass, 0.0)
                for z in range(count):
                    before, after = clusters[y, z], clusters[y, z] + mass
                    costs[z] += weight * (before * log(before + 1e-290) - after * log(after))
        for z in range(count):
            if costs[z] < costs[best] - 1e-15:
                best = z
        gain += costs[home] - costs[best]
        labels[x] = best
        for y in range(columns):
            clusters[y, best] += rows[x, y]
    return gain
