"""One pass over the rows of a joint: the inner loop of the bottleneck."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.elementary import exp, log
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
    work, scales, scaled = np.empty((count, size)), np.empty(size), np.empty((outputs, size))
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
        mean += _share_out(shares, mass[t], normalizers[t], compete, scales)
        # Either factor of the product may carry the scales, so the smaller one does.
        rows = scaled if outputs < used else tiles[t]
        before, after = (tiles[t], scaled) if outputs < used else (shares, shares)
        for k in range(len(after)):
            for x in range(size):
                after[k, x] = before[k, x] * scales[x]
        np.dot(shares, rows.T, chosen[:used])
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
    for i in range(len(logs)):
        logs[i] = log(logs[i])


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
                own = logs[start + np.uint64(y)]
                nearest = min(max(decoders[z, y], box[0, y]), box[1, y])
                log_nearest = min(max(own, box[2, y]), box[3, y])
                distance += nearest * (log_nearest - own - 1) + decoders[z, y]
        if distance < reach:
            near[used] = z
            used += 1
        elif used == 0 and distance < least:
            near[0], least = z, distance
    return max(used, 1)


@simd_kernel
def _share_out(
    shares: Floats, mass: Floats, normalizers: Floats, compete: bool, scales: Floats
) -> float:
    """Exponentiate logits (Z, rows). Times `scales`, they are the codes' shares of each mass."""
    count, size = shares.shape
    for x in range(size):
        scales[x] = 0.0
        normalizers[x] = -np.inf if compete else normalizers[x]
    for z in range(count if compete else 0):
        for x in range(size):
            normalizers[x] = shares[z, x] if shares[z, x] > normalizers[x] else normalizers[x]
    for z in range(count):
        for x in range(size):
            logit = shares[z, x] - normalizers[x]
            shares[z, x] = share = exp(logit if logit < 300 else 300.0)
            scales[x] += share
    mean = 0.0
    for x in range(size):
        total = scales[x] if compete else 1.0
        normalizers[x] += log(total)
        scales[x] = mass[x] / total
        mean += mass[x] * normalizers[x]
    return mean
