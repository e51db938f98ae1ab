"""A set of codes at one beta, and the steps that improve it. Information here is in nats."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fewbits.arrays import Floats
from fewbits.compression.clusters import group_close, pool
from fewbits.compression.descent import descend
from fewbits.compression.elementary import fast_exp
from fewbits.compression.newton import optimize_marginal
from fewbits.compression.statistic import FLOOR, Statistic
from fewbits.compression.sweep import sweep
from fewbits.errors import ConvergenceError

SAME_CODE = 1e-4
"""Codes within this ``beta * KL`` are merged. The objective changes by about its square."""

TOLERANCE = 1e-12
"""Descent stops at this gain for each cell of the encoder, kept between 1e-10 and 3e-8 nats."""

SWEEPS = 40
MAX_ROUNDS = 500

EXACT_WORK = 2e9
"""Exact weights take rows x codes^2 operations, and are skipped past this many."""


@dataclass(frozen=True, eq=False)
class Codebook:
    """The joint `codes` p(z, y) that was solved at `beta`, and the point that its encoder reaches.

    `normalizers` is what `sweep` wrote for them. The two ends of the curve have none.
    """

    beta: float
    codes: Floats
    rate: float
    distortion: float
    normalizers: Floats

    def cost(self, beta: float) -> float:
        """The Lagrangian, at any finite beta."""
        return self.rate + beta * self.distortion

    def beats(self, other: "Codebook") -> bool:
        """Whether this costs less than `other`, beyond rounding, at the other's beta."""
        return self.cost(other.beta) < other.cost(other.beta) - 1e-9 - 1e-14 * other.beta


def measure(table: Statistic, beta: float, codes: Floats) -> Codebook:
    """Find the rate and distortion of the encoder that `codes` define."""
    normalizers, gathered = np.empty(table.tile_mass.shape), np.empty(codes.shape)
    mean = sweep(
        table.tiles, table.boxes, table.tile_mass, beta, codes, normalizers, True, gathered
    )
    weights, after = codes.sum(axis=1), gathered.sum(axis=1)
    cross = float(np.vdot(gathered, np.log(np.maximum(codes / weights[:, None], FLOOR))))
    rate = beta * cross - mean - special.rel_entr(after, weights).sum()
    equivocation = special.entr(gathered).sum() - special.entr(after).sum()
    distortion = max(equivocation - table.equivocation, 0.0)
    return Codebook(beta, codes, max(float(rate), 0.0), float(distortion), normalizers)


def encode(table: Statistic, beta: float, codes: Floats) -> Floats:
    """Return p(z|row), (N, Z), proportional to ``p(z) exp(-beta KL)``."""
    weights = codes.sum(axis=1, keepdims=True)
    shares = _scaled_exp(table.log_affinity(codes / weights, beta) + np.log(weights))
    shares /= shares.sum(axis=0)
    return shares.T


def place(table: Statistic, encoder: Floats) -> tuple[float, float]:
    """Return the rate and distortion of an encoder (N, Z), without the rounding of a large beta."""
    joint = encoder.T @ table.weighted
    entropy = special.entr(joint.sum(axis=1)).sum()
    rate = entropy + table.mass @ (encoder * np.log(np.maximum(encoder, 1e-300))).sum(axis=1)
    return rate, special.entr(joint).sum() - entropy - table.equivocation


def can_reweigh(table: Statistic, codes: Floats) -> bool:
    """Whether exact weights are affordable."""
    return len(table.rows) * len(codes) ** 2 <= EXACT_WORK


def reweigh(table: Statistic, beta: float, decoders: Floats, weights: Floats) -> Floats:
    """Give `decoders` their best weights, a rate-distortion problem, and drop the unused."""
    affinity, weights = _scaled_exp(table.log_affinity(decoders, beta)), weights.copy()
    optimize_marginal(table.mass, affinity, weights, np.empty(len(table.mass)), 1e-8)
    used = weights > 1e-100
    return decoders[used] * weights[used, None]


def refine(table: Statistic, beta: float, codes: Floats) -> Codebook:
    """Descend to a local optimum. Between rounds, merge equal codes and solve for the weights."""
    # Leaving a zero in a decoder is too slow to notice, even where it gains, so start beside it.
    least = min(1e-8, 1e-4 / beta) * codes.sum(axis=1, keepdims=True) * table.output
    codes, normalizers = np.maximum(codes, least, order="C"), np.empty(table.tile_mass.shape)
    problem = table.tiles, table.boxes, table.tile_mass, beta
    for attempt in range(MAX_ROUNDS):
        tol = min(max(TOLERANCE * len(table.rows) * len(codes), 1e-10), 3e-8) + 1e-15 * beta
        settled = descend(*problem, codes, normalizers, SWEEPS * (1 + attempt // 4), tol)
        codes = codes[codes.sum(axis=1) > 1e-22]
        if (labels := group_close(codes, SAME_CODE / beta)).max() + 1 < len(codes):
            codes = pool(codes, labels)
        if can_reweigh(table, codes):
            weights = codes.sum(axis=1)
            codes = reweigh(table, beta, codes / weights[:, None], weights)
        if settled:
            return measure(table, beta, codes)
    raise ConvergenceError(
        f"the bottleneck at beta {beta:g} was still gaining over {tol:.0e} nats after "
        f"{MAX_ROUNDS} rounds; try a slightly different beta, or max_codes"
    )


def _scaled_exp(logs: Floats) -> Floats:
    """Exponentiate (Z, N) in place, scaled so that each column's largest entry is 1."""
    logs -= logs.max(axis=0)
    fast_exp(logs.reshape(-1))
    return logs
