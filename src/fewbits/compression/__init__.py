"""Certified solvers for rate-distortion, channel capacity and the information bottleneck."""

from fewbits.compression.lossy import rate_distortion, rate_distortion_batch, rate_distortion_curve
from fewbits.compression.newton import fill_affinity, optimize_marginal
from fewbits.compression.results import Curve, RateDistortion, RateDistortionBatch

__all__ = [
    "Curve",
    "RateDistortion",
    "RateDistortionBatch",
    "fill_affinity",
    "optimize_marginal",
    "rate_distortion",
    "rate_distortion_batch",
    "rate_distortion_curve",
]
