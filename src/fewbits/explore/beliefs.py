"""The conjugate bandit posteriors as kernels see them, shared by online agents and the simulator.

A belief is a tuple (family, table, weights, noise). `table` has a row for each arm: its two beta
parameters, its mean and standard deviation, or its features. For a linear belief, `weights` holds
a square root of the covariance with the mean below it, so that `[z, 1] @ weights` is a sample.
"""

import math

import numpy as np

from fewbits.arrays import Bools, Floats
from fewbits.explore.streams import Stream, beta, inlined, normal
from fewbits.jit import kernel

Belief = tuple[int, Floats, Floats, float]

BERNOULLI, GAUSSIAN, LINEAR = range(3)


@inlined
def draw_arm(family: int, table: Floats, arm: int, stream: Stream) -> float:
    """One arm's mean reward, in a family whose arms are independent."""
    if family == BERNOULLI:
        return beta(stream, table[arm, 0], table[arm, 1])
    return float(table[arm, 0] + table[arm, 1] * normal(stream))


@kernel
def draw(belief: Belief, available: Bools, stream: Stream, out: Floats) -> None:
    """Fill each row of `out` with a posterior sample of the available arms' means."""
    family, table, weights, _ = belief
    for row in range(len(out)):
        if family == LINEAR:
            _project(table, _draw_weights(weights, stream), out[row])
            continue
        for arm in range(len(table)):
            if available[arm]:
                out[row, arm] = draw_arm(family, table, arm, stream)


@kernel
def expect(belief: Belief, out: Floats) -> None:
    """Fill `out` with each arm's posterior mean."""
    family, table, weights, _ = belief
    if family == LINEAR:
        _project(table, weights[-1], out)
        return
    for arm in range(len(table)):
        out[arm] = table[arm, 0] / (table[arm, 0] + table[arm, 1] if family == BERNOULLI else 1.0)


@inlined
def observe(belief: Belief, arm: int, reward: float) -> None:
    """Condition on one reward."""
    family, table, weights, noise = belief
    if family == BERNOULLI:
        table[arm, 0] += reward
        table[arm, 1] += 1 - reward
    elif family == GAUSSIAN:
        spread = math.hypot(table[arm, 1], noise)
        table[arm, 0] += (table[arm, 1] / spread) ** 2 * (reward - table[arm, 0])
        table[arm, 1] *= noise / spread
    else:
        _regress(weights, table[arm], reward, noise)


@kernel
def _draw_weights(weights: Floats, stream: Stream) -> Floats:
    sample = np.empty(weights.shape[1])
    for j in range(len(sample)):
        sample[j] = weights[-1, j]
    for i in range(len(sample)):
        shock = normal(stream)
        for j in range(len(sample)):
            sample[j] += shock * weights[i, j]
    return sample


@kernel
def _project(rows: Floats, vector: Floats, out: Floats) -> None:
    for i in range(len(out)):
        total = 0.0
        for j in range(len(vector)):
            total += rows[i, j] * vector[j]
        out[i] = total


@kernel
def _regress(weights: Floats, features: Floats, reward: float, noise: float) -> None:
    """Potter's update of the square root, which rounding cannot make indefinite."""
    size = len(features)
    projected = np.empty(size + 1)
    _project(weights, features, projected)
    variance = noise * noise
    for i in range(size):
        variance += projected[i] * projected[i]
    shrink = 1 / (1 + noise / math.sqrt(variance))
    for j in range(size):
        gain = 0.0
        for i in range(size):
            gain += weights[i, j] * projected[i] / variance
        for i in range(size):
            weights[i, j] -= shrink * projected[i] * gain
        weights[size, j] += gain * (reward - projected[size])
