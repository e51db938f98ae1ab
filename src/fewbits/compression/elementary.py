"""An exponential and a logarithm that vectorise. Numba's own are scalar, and five times slower."""

import math

import numpy as np

from fewbits.arrays import Floats
from fewbits.jit import simd_kernel

Count = np.int64
"""A counter that starts as a plain 0 would have numba compile its callees twice."""

CUTOFF = -92.0
"""Below this, `exp` is exactly 0 (not 1e-40), which keeps denormals out of later products."""

_LN2 = math.log(2.0)
_C = tuple(1 / math.factorial(n) for n in range(12))
_EXPONENT_BIAS = 2.0**52 + 1023  # Adding this leaves a float's biased exponent in the low bits.
_ATANH_SERIES = tuple(2 / n for n in range(19, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@simd_kernel
def exp(value: float) -> float:
    """Return the exponential of a number below 700, to about 1e-14. Loops over it vectorise."""
    value = value if value > CUTOFF else CUTOFF
    power = np.floor(value * (1 / _LN2) + 0.5)
    r = value - power * _LN2
    square = r * r
    # Estrin's scheme: short chains of dependent products keep the processor busy.
    low = _C[0] + _C[1] * r + square * (_C[2] + _C[3] * r)
    middle = _C[4] + _C[5] * r + square * (_C[6] + _C[7] * r)
    high = _C[8] + _C[9] * r + square * (_C[10] + _C[11] * r)
    series = low + square * square * (middle + square * square * high)
    scale = np.int64(np.float64(power + _EXPONENT_BIAS).view(np.int64) << 52).view(np.float64)
    return float(series * scale) if value > CUTOFF else 0.0


@simd_kernel
def rough_decay(value: float) -> float:
    """Return ``exp(-value)`` for a value from 0 to inf, to within 1e-9, at half the cost."""
    y = value * (1 / 64) if value < 32 else 0.5
    power = 1 - y * (1 - y * (_C[2] - y * (_C[3] - y * (_C[4] - y * _C[5]))))
    for _ in range(6):
        power *= power
    return power if value < 32 else 0.0


@simd_kernel
def fast_exp(values: Floats) -> None:
    """Replace each entry of a vector by its `exp`."""
    for i in range(len(values)):
        values[i] = exp(values[i])


@simd_kernel
def log(value: float) -> float:
    """Return the logarithm of a finite number above 1e-300. Loops over it vectorise."""
    bits = np.float64(value).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(series * ratio + np.int32(power) * _LN2)
