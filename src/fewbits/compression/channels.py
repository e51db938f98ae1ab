"""Compiled loops that turn the optimal marginal into channels, for a slope or for a target."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.bracket import (
    BEFORE_LAST,
    BETA,
    DISTORTION,
    GAP,
    HIGH,
    LAST,
    LOW,
    RATE,
    high_share,
    mixing_loss,
    next_beta,
    record,
)
from fewbits.compression.newton import fill_affinity, optimize_marginal
from fewbits.jit import kernel, simd_kernel

MAX_SEARCHES = 300


@kernel
def solve_slopes(
    sources: Floats,
    distortions: Floats,
    betas: Floats,
    order: Ints,
    tol: float,
    channels: Floats,
    points: Floats,
) -> None:
    """Fill zeroed `channels` (N, X, Z) and `points` (N, 4), in the given order.

    `sources` is (N or 1, X) and `distortions` (N or 1, Z, X), with each input's least at 0.
    Problems that share their distortions start from the one before.
    """
    _, outputs, inputs = distortions.shape
    affinity, mixture, marginal = np.empty((outputs, inputs)), np.empty(inputs), np.empty(outputs)
    for position, n in enumerate(order):
        source, distortion = sources[n % len(sources)], distortions[n % len(distortions)]
        if position == 0 or len(distortions) > 1:
            marginal.fill(0.0)
        _solve(source, distortion, betas[n], tol, affinity, marginal, mixture, points[n])
        _add_channel(distortion, affinity, marginal, 1.0, mixture, channels[n])


@kernel
def solve_targets(
    sources: Floats,
    distortions: Floats,
    targets: Floats,
    column: int,
    tol: float,
    channels: Floats,
    points: Floats,
) -> None:
    """Like `solve_slopes`, for a target in one `column` of each point: its rate or distortion."""
    _, outputs, inputs = distortions.shape
    affinity, mixture, marginal = np.empty((outputs, inputs)), np.empty(inputs), np.empty(outputs)
    bracket, ends = np.empty((4, 4)), np.empty((2, outputs))
    for n, target in enumerate(targets):
        source, distortion = sources[n % len(sources)], distortions[n % len(distortions)]
        point, share, best, loss = points[n], 0.0, LOW, 0.0
        for search in range(MAX_SEARCHES):
            if search < 2:
                marginal.fill(0.0)
                beta = np.inf if search == HIGH else 0.0
            else:
                beta = next_beta(bracket, column, target, 0.0)
            _solve(source, distortion, beta, 0.25 * tol, affinity, marginal, mixture, point)
            end = search if search < 2 else record(bracket, point, column, target)
            for k in range(4):
                bracket[end, k] = point[k]
            for z in range(outputs):
                ends[end, z] = marginal[z]
            if search < 2:
                bracket[LAST, column] = bracket[BEFORE_LAST, column] = np.nan
            if search > 0:
                share = high_share(bracket, column, target)
                below, above = mixing_loss(bracket, LOW, share), mixing_loss(bracket, HIGH, share)
                best, loss = (LOW, below) if below <= above else (HIGH, above)
                # The loss is of second order in beta, so it is pushed well below the tolerance.
                if loss <= max(1e-4 * tol, 1e-14):
                    break
        for end in range(2):
            weight = share if end == HIGH else 1 - share
            if weight > 0:
                fill_affinity(distortion, bracket[end, BETA], affinity)
                _add_channel(distortion, affinity, ends[end], weight, mixture, channels[n])
        for k in (RATE, DISTORTION):
            point[k] = (1 - share) * bracket[LOW, k] + share * bracket[HIGH, k]
        point[BETA], point[GAP] = bracket[best, BETA], bracket[best, GAP] + max(loss, 0.0)


@simd_kernel
def _solve(
    source: Floats,
    distortion: Floats,
    beta: float,
    tol: float,
    affinity: Floats,
    marginal: Floats,
    mixture: Floats,
    point: Floats,
) -> None:
    fill_affinity(distortion, beta, affinity)
    if beta < 1e-300 or _is_flat(affinity, tol):
        _start_at_best_constant(source, distortion, marginal)
    point[BETA], point[GAP] = beta, optimize_marginal(source, affinity, marginal, mixture, tol)
    rate = mean = 0.0
    for x in range(len(source)):
        if source[x] > 0:
            rate -= source[x] * np.log(mixture[x])
            mixture[x] = source[x] / mixture[x]
        else:
            mixture[x] = 0.0
    for z in range(len(marginal)):
        if marginal[z] > 0:
            pull = cost = 0.0
            for x in range(len(source)):
                flow = mixture[x] * affinity[z, x]
                pull += flow
                cost += flow * min(distortion[z, x], 1e300)
            mean += marginal[z] * cost
            rate -= marginal[z] * pull * np.log(pull + 1e-300)
    point[RATE], point[DISTORTION] = max(rate - beta * mean if mean > 0 else rate, 0.0), mean


@kernel
def _is_flat(affinity: Floats, tol: float) -> bool:
    """Whether beta is so small that any marginal would pass for optimal."""
    for z in range(len(affinity)):
        for x in range(affinity.shape[1]):
            if 0 < affinity[z, x] < 1 - 1e3 * tol:
                return False
    return True


@simd_kernel
def _start_at_best_constant(source: Floats, distortion: Floats, marginal: Floats) -> None:
    best, least = -1, np.inf
    for z in range(len(marginal)):
        marginal[z] = mean = 0.0
        for x in range(len(source)):
            mean += source[x] * distortion[z, x] if source[x] > 0 else 0.0
        if mean < least:
            best, least = z, mean
    if best >= 0:
        marginal[best] = 1.0


@simd_kernel
def _add_channel(
    distortion: Floats,
    affinity: Floats,
    marginal: Floats,
    weight: float,
    mixture: Floats,
    channel: Floats,
) -> None:
    outputs, inputs = affinity.shape
    support, used = np.empty(outputs, np.int64), 0
    mixture.fill(0.0)
    for z in range(outputs):
        if marginal[z] > 0:
            support[used] = z
            used += 1
            for x in range(inputs):
                mixture[x] += marginal[z] * affinity[z, x]
    for x in range(inputs):
        if mixture[x] > 0:
            scale = weight / mixture[x]
            for z in support[:used]:
                channel[x, z] += scale * marginal[z] * affinity[z, x]
        else:  # An input of no weight, out of reach of every output in use, takes its nearest.
            for z in range(outputs):
                if distortion[z, x] == 0:
                    channel[x, z] += weight
                    break
