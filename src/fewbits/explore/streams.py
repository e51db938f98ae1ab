"""Random numbers inside kernels.

A stream is the four words of NumPy's SFC64 generator. Handing a `Generator` to a kernel costs more
than a whole decision, and NumPy may change its samplers, which would alter a saved agent's future.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fewbits.arrays import Floats, Seed
from fewbits.errors import InputError
from fewbits.jit import Function, kernel

Stream = NDArray[np.uint64]

_LAYERS = 256
_TAIL = 3.6541528853610088  # With _AREA, Marsaglia and Tsang's ziggurat of 256 layers.
_AREA = 0.004928673233974655


def inlined(function: Function) -> Function:
    """A kernel that is merged into its callers. For a single draw, a call doubles the cost."""
    compiled = kernel(function)
    vars(compiled)["targetoptions"]["forceinline"] = True
    return compiled


def _ziggurat_edges() -> Floats:
    edges = [_AREA / math.exp(-(_TAIL**2) / 2), _TAIL]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


def spawn(rng: Seed, *shape: int) -> Stream:
    """Independent streams (*shape, 4). The first ones do not depend on how many follow."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed from 0 up or a Generator, not {rng!r}") from None
    streams = generator.integers(2**64, size=(*shape, 4), dtype=np.uint64)
    _mix(streams.reshape(-1, 4))
    return streams


@kernel
def _mix(streams: Stream) -> None:
    # Callers often draw their problems from the same seed, and must not see those numbers again.
    for index in range(len(streams)):
        for _ in range(12):
            word(streams[index])


@kernel
def split(stream: Stream, count: int) -> Stream:
    """`count` new streams, seeded from this one."""
    streams = np.empty((count, 4), np.uint64)
    for row in range(count):
        for index in range(4):
            streams[row, index] = word(stream)
    return streams


@inlined
def word(stream: Stream) -> np.uint64:
    """The next 64 random bits."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    result: np.uint64 = a + b + counter
    stream[0] = b ^ (b >> np.uint64(11))
    stream[1] = c + (c << np.uint64(3))
    stream[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + result
    stream[3] = counter + np.uint64(1)
    return result


@inlined
def uniform(stream: Stream) -> float:
    """A draw strictly between 0 and 1."""
    return (float(np.int64(word(stream) >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def categorical(stream: Stream, weights: Floats) -> int:
    """An index in proportion to non-negative weights; never one of weight 0."""
    total = 0.0
    for weight in weights:
        total += weight
    left = uniform(stream) * total
    chosen = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            chosen = index
            left -= weights[index]
            if left < 0:
                break
    return chosen


@inlined
def normal(stream: Stream) -> float:
    """A standard normal draw."""
    while True:
        bits = np.int64(word(stream))
        layer = bits & (_LAYERS - 1)
        x = float((bits >> 11) * 2.0**-52 * _EDGES[layer])
        if abs(x) < _EDGES[layer + 1]:
            return x
        if layer == 0:
            excess = -math.log(uniform(stream)) / _TAIL
            while excess * excess > -2 * math.log(uniform(stream)):
                excess = -math.log(uniform(stream)) / _TAIL
            return math.copysign(_TAIL + excess, x)
        height = _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        if height < math.exp(-x * x / 2):
            return x


@inlined
def gamma(stream: Stream, shape: float) -> float:
    """A gamma draw of unit scale, for shape >= 1 (Marsaglia and Tsang)."""
    centre = shape - 1 / 3
    spread = 1 / math.sqrt(9 * centre)
    while True:
        x = normal(stream)
        root = 1 + spread * x
        cube, square, u = root * root * root, x * x, uniform(stream)
        # The first test is a lower bound on the second, and nearly always spares its logarithms.
        if root > 0 and (
            (1 - u) * 108 * centre * min(root, 1.0) > square * square
            or math.log(u) < square / 2 + centre * (1 - cube + 3 * math.log(root))
        ):
            return centre * cube


@inlined
def beta(stream: Stream, successes: float, failures: float) -> float:
    """A beta draw, for any positive parameters."""
    if successes == 1 and failures == 1:
        return uniform(stream)
    log_odds = 0.0
    if successes < 1:
        log_odds += math.log(uniform(stream)) / successes
        successes += 1
    if failures < 1:
        log_odds -= math.log(uniform(stream)) / failures
        failures += 1
    for_, against = gamma(stream, successes), gamma(stream, failures)
    if log_odds != 0:
        against *= math.exp(-log_odds)
    return for_ / (for_ + against)
