"""Certified solvers for rate-distortion, channel capacity and the information bottleneck."""

from fewbits.compression.lossy import rate_distortion, rate_distortion_batch, rate_distortion_curve
from fewbits.compression.newton import fill_affinity, optimize_marginal
from fewbits.compression.relevance import bottleneck, bottleneck_curve, certify
from fewbits.compression.results import Bottleneck, Curve, RateDistortion, RateDistortionBatch

__all__ = [
    "Bottleneck",
    "Curve",
    "RateDistortion",
    "RateDistortionBatch",
    "bottleneck",
    "bottleneck_curve",
    "certify",
    "fill_affinity",
    "optimize_marginal",
    "rate_distortion",
    "rate_distortion_batch",
    "rate_distortion_curve",
]
