"""One pass over the rows of a joint: the inner loop of the bottleneck."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.elementary import fast_exp, fast_log
from fewbits.compression.statistic import FLOOR
from fewbits.jit import simd_kernel

REACH = 32.0
"""A code with ``beta * KL`` above this for a whole tile adds under 1e-12 to the objective."""


@simd_kernel
def sweep(
    tiles: Floats,
    boxes: Floats,
    mass: Floats,
    beta: float,
    codes: Floats,
    normalizers: Floats,
    compete: bool,
    gathered: Floats,
) -> float:
    """Share each row among `codes` (Z, Y), a joint p(z, y), and sum the shares into `gathered`.

    If they `compete`, this is one Blahut-Arimoto step. Each row's ``log sum_z p(z) exp(-beta *
    cross entropy)`` is written to `normalizers`, and their mean is returned. If not, `normalizers`
    is read, so that each code gathers what it would as a newcomer among the codes that wrote them.
    """
    count, outputs = codes.shape
    size = tiles.shape[2]
    decoders, logs = np.empty((count, outputs)), np.empty(count * (outputs + 1))
    _split(codes, decoders, logs)
    near, chosen = np.empty(count, np.int64), np.empty((count, outputs))
    work, totals = np.empty((count, size)), np.empty(size)
    for z in range(count):
        for y in range(outputs):
            gathered[z, y] = 0.0
    mean = 0.0
    for t in range(len(tiles)):
        used = _within_reach(boxes[t], decoders, logs, REACH / beta, near)
        for k in range(used):
            start, log_weight = np.uint64(near[k] * outputs), logs[count * outputs + near[k]]
            for y in range(outputs):
                chosen[k, y] = beta * logs[start + np.uint64(y)] + log_weight
        shares = np.dot(chosen[:used], tiles[t], work[:used])
        mean += _share_out(shares, mass[t], normalizers[t], compete, totals)
        np.dot(shares, tiles[t].T, chosen[:used])
        for k in range(used):
            z = near[k]
            for y in range(outputs):
                gathered[z, y] += chosen[k, y]
    return mean


@simd_kernel
def _split(codes: Floats, decoders: Floats, logs: Floats) -> None:
    """Write p(y|z), and in `logs` its logarithms followed by those of p(z)."""
    count, outputs = codes.shape
    for z in range(count):
        weight = 1e-200
        for y in range(outputs):
            weight += codes[z, y]
        logs[count * outputs + z] = weight
        start, scale = np.uint64(z * outputs), 1 / weight
        for y in range(outputs):
            logs[start + np.uint64(y)] = decoders[z, y] = max(codes[z, y] * scale, FLOOR)
    fast_log(logs)


@simd_kernel
def _within_reach(box: Floats, decoders: Floats, logs: Floats, reach: float, near: Ints) -> int:
    """List the codes whose KL from some point of a tile's box is within reach, else the nearest."""
    count, outputs = decoders.shape
    used, least = 0, np.inf
    for z in range(count):
        distance = 0.0
        if reach < 4:  # Any further, and too few codes are skipped to pay for the test.
            start = np.uint64(z * outputs)
            for y in range(outputs):
                log = logs[start + np.uint64(y)]
                nearest = min(max(decoders[z, y], box[0, y]), box[1, y])
                log_nearest = min(max(log, box[2, y]), box[3, y])
                distance += nearest * (log_nearest - log - 1) + decoders[z, y]
        if distance < reach:
            near[used] = z
            used += 1
        elif used == 0 and distance < least:
            near[0], least = z, distance
    return max(used, 1)


@simd_kernel
def _share_out(
    shares: Floats, mass: Floats, normalizers: Floats, compete: bool, totals: Floats
) -> float:
    """Turn logits (Z, rows) into each code's share of each row's mass."""
    count, size = shares.shape
    if compete:
        for x in range(size):
            normalizers[x] = -np.inf
        for z in range(count):
            for x in range(size):
                normalizers[x] = max(normalizers[x], shares[z, x])
    for z in range(count):
        for x in range(size):
            shares[z, x] = min(shares[z, x] - normalizers[x], 300.0)
    fast_exp(shares.reshape(shares.size))
    for x in range(size):
        totals[x] = 0.0 if compete else 1.0
    if compete:
        for z in range(count):
            for x in range(size):
                totals[x] += shares[z, x]
    for x in range(size):
        totals[x] = 1 / totals[x]
    for z in range(count):
        for x in range(size):
            shares[z, x] *= mass[x] * totals[x]
    fast_log(totals)
    mean = 0.0
    for x in range(size):
        normalizers[x] -= totals[x]
        mean += mass[x] * normalizers[x]
    return mean
