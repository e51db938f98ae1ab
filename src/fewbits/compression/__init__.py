"""Certified solvers for rate-distortion, channel capacity and the information bottleneck."""

from fewbits.compression.encoders import distinct_rows
from fewbits.compression.hard import deterministic_bottleneck
from fewbits.compression.lossy import rate_distortion, rate_distortion_batch, rate_distortion_curve
from fewbits.compression.newton import fill_affinity, optimize_marginal
from fewbits.compression.relevance import (
    PROOF_EFFORT,
    beta_for_budget,
    bottleneck,
    bottleneck_curve,
    certify,
    distortion_budget,
)
from fewbits.compression.results import (
    Bottleneck,
    Capacity,
    Curve,
    RateDistortion,
    RateDistortionBatch,
)
from fewbits.compression.samples import tabulate
from fewbits.compression.splits import Branch, SplitTree, split_tree
from fewbits.compression.transmission import capacity

__all__ = [
    "PROOF_EFFORT",
    "Bottleneck",
    "Branch",
    "Capacity",
    "Curve",
    "RateDistortion",
    "RateDistortionBatch",
    "SplitTree",
    "beta_for_budget",
    "bottleneck",
    "bottleneck_curve",
    "capacity",
    "certify",
    "deterministic_bottleneck",
    "distinct_rows",
    "distortion_budget",
    "fill_affinity",
    "optimize_marginal",
    "rate_distortion",
    "rate_distortion_batch",
    "rate_distortion_curve",
    "split_tree",
    "tabulate",
]
