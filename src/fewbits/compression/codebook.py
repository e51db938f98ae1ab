"""A set of codes at one beta, and the steps that improve it. Information here is in nats."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fewbits.arrays import Floats, conditional
from fewbits.compression.clusters import merge_close
from fewbits.compression.descent import descend
from fewbits.compression.elementary import fast_exp
from fewbits.compression.newton import optimize_marginal
from fewbits.compression.statistic import FLOOR, Statistic
from fewbits.compression.sweep import sweep
from fewbits.errors import ConvergenceError

SAME_CODE = 1e-4
"""Codes within this ``beta * KL`` are merged. The objective changes by about its square."""

TOLERANCE = 1e-10
SWEEPS = 60
MAX_ROUNDS = 500

EXACT_WORK = 2e9
"""Exact weights take rows x codes^2 operations, and are skipped past this many."""


@dataclass(frozen=True, eq=False)
class Codebook:
    """The joint `codes` p(z, y) that was solved at `beta`, and the point that its encoder reaches.

    `normalizers` is what `sweep` wrote for them.
    """

    beta: float
    codes: Floats
    rate: float
    distortion: float
    normalizers: Floats

    def cost(self, beta: float) -> float:
        """The Lagrangian, at any finite beta."""
        return self.rate + beta * self.distortion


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


def can_reweigh(table: Statistic, codes: Floats) -> bool:
    """Whether exact weights are affordable."""
    return len(table.rows) * len(codes) ** 2 <= EXACT_WORK


def reweigh(table: Statistic, beta: float, decoders: Floats, weights: Floats) -> Floats:
    """Give `decoders` their best weights, a rate-distortion problem, and drop the unused."""
    affinity, weights = _scaled_exp(table.log_affinity(decoders, beta)), weights.copy()
    optimize_marginal(table.mass, affinity, weights, np.empty(len(table.mass)), 1e-8)
    used = weights > 1e-100
    return decoders[used] * weights[used, None]


def refine(table: Statistic, beta: float, codes: Floats, *, exact: bool = True) -> Codebook:
    """Descend to a local optimum, merging equal codes and, if `exact`, solving for the weights."""
    codes, normalizers = codes.copy(), np.empty(table.tile_mass.shape)
    tol = TOLERANCE + 1e-15 * beta
    for attempt in range(MAX_ROUNDS):
        sweeps = SWEEPS * (1 + attempt // 4)
        settled = descend(
            table.tiles, table.boxes, table.tile_mass, beta, codes, normalizers, sweeps, tol
        )
        before = len(codes)
        codes = merge_close(codes[codes.sum(axis=1) > 1e-22], SAME_CODE / beta)
        if exact and can_reweigh(table, codes):
            codes = reweigh(table, beta, conditional(codes), codes.sum(axis=1))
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
