"""Compiled loops that turn the optimal marginal into channels, for a slope or for a target."""

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.compression.bracket import (
    BETA,
    DISTORTION,
    GAP,
    HIGH,
    LOW,
    RATE,
    high_share,
    mixing_loss,
    next_beta,
    record,
)
from fewbits.compression.elementary import rough_decay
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
        solve_point(source, distortion, betas[n], tol, affinity, marginal, mixture, points[n])
        add_channel(distortion, affinity, marginal, 1.0, mixture, channels[n])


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
    marginal, guess = np.empty(distortions.shape[1]), np.float64(0)
    # The loss from mixing is of second order in beta, so it is pushed well below the tolerance.
    slack = max(1e-4 * tol, 1e-14)
    for n in range(len(targets)):
        source, distortion = sources[n % len(sources)], distortions[n % len(distortions)]
        aim = (column, targets[n], guess)
        meet_target(source, distortion, aim, tol / 4, slack, marginal, channels[n], points[n])
        if len(distortions) == 1:
            guess = points[n, BETA]


@kernel
def meet_target(
    source: Floats,
    distortion: Floats,
    aim: tuple[int, float, float],
    tol: float,
    slack: float,
    marginal: Floats,
    channel: Floats,
    point: Floats,
) -> None:
    """Fill a zeroed `channel` (X, Z) and `point` for an `aim`: (column, target, guess of beta).

    With a positive guess, `marginal` is a warm start. The gap is at most ``tol + slack``. A
    target beyond the curve gets the nearer end.
    """
    column, target, beta = aim
    affinity, mixture = np.empty(distortion.shape), np.empty(len(source))
    bracket, ends = np.empty((4, 4)), np.empty((2, len(marginal)))
    bracket.fill(np.nan)
    factor = 1.2 if 0 < beta < np.inf else np.inf
    beta = beta if factor < np.inf else 0.0
    share, best, loss = 0.0, LOW, 0.0
    for _ in range(MAX_SEARCHES):
        solve_point(source, distortion, beta, tol, affinity, marginal, mixture, point)
        best = record(bracket, point, column, target)
        for z in range(len(marginal)):
            ends[best, z] = marginal[z]
        if not np.isnan(bracket[1 - best, BETA]):
            share = high_share(bracket, column, target)
            below, above = mixing_loss(bracket, best, share), mixing_loss(bracket, 1 - best, share)
            best, loss = (best, below) if below <= above else (1 - best, above)
            if loss <= slack:
                break
            beta = next_beta(bracket, column, target, 0.0)
        elif beta == (0 if best == HIGH else np.inf):
            share = float(best)
            break
        elif factor > 1e3:
            beta = 0.0 if best == HIGH else np.inf
        else:
            beta, factor = beta / factor if best == HIGH else beta * factor, factor**3
    point[BETA], point[GAP] = bracket[best, BETA], bracket[best, GAP] + max(loss, 0.0)
    point[RATE] = point[DISTORTION] = 0.0
    for end in range(2):
        weight = share if end == HIGH else 1 - share
        if weight > 0:
            _fill(distortion, bracket[end, BETA], tol, affinity)
            add_channel(distortion, affinity, ends[end], weight, mixture, channel)
            point[RATE] += weight * bracket[end, RATE]
            point[DISTORTION] += weight * bracket[end, DISTORTION]


@simd_kernel
def solve_point(
    source: Floats,
    distortion: Floats,
    beta: float,
    tol: float,
    affinity: Floats,
    marginal: Floats,
    mixture: Floats,
    point: Floats,
) -> None:
    """Solve at `beta` from a warm `marginal`, filling the other arrays and `point`."""
    _fill(distortion, beta, tol, affinity)
    if _is_flat(affinity, tol):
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


@simd_kernel
def _fill(distortion: Floats, beta: float, tol: float, affinity: Floats) -> None:
    """Like `fill_affinity`, with a cheaper exponential where the tolerance is too loose to tell."""
    if tol < 1e-5 or not 0 < beta < np.inf:
        fill_affinity(distortion, beta, affinity)
        return
    values, out = distortion.reshape(distortion.size), affinity.reshape(affinity.size)
    for i in range(len(values)):
        out[i] = rough_decay(beta * values[i])


@kernel
def _is_flat(affinity: Floats, tol: float) -> bool:
    """Whether beta is so small that any marginal would pass for optimal."""
    for z in range(len(affinity)):
        for x in range(affinity.shape[1]):
            if 0 < affinity[z, x] < 1 - min(1e3 * tol, 1e-3):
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
def add_channel(
    distortion: Floats,
    affinity: Floats,
    marginal: Floats,
    weight: float,
    mixture: Floats,
    channel: Floats,
) -> None:
    """Add `weight` times the channel that `marginal` defines to `channel` (X, Z)."""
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
            for k in range(used):
                output = np.uint64(support[k])
                channel[x, output] += scale * marginal[output] * affinity[output, x]
        else:  # An input of no weight, out of reach of every output in use, takes its nearest.
            for z in range(outputs):
                if distortion[z, x] == 0:
                    channel[x, z] += weight
                    break
