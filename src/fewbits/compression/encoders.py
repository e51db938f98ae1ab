"""From a user's joint to the solver's table, and from its encoders back to results."""

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, as_count, as_distribution, conditional
from fewbits.compression.frontier import Frontier
from fewbits.compression.limits import check_size
from fewbits.compression.results import Bottleneck
from fewbits.compression.statistic import Statistic
from fewbits.information.measures import LN2, entropy


def as_statistic(joint: ArrayLike) -> Statistic:
    """Check a joint table (X, Y) of counts or probabilities, and reduce it."""
    check_size(getattr(joint, "size", 0), "joint", "Merge similar rows or columns.")
    return Statistic.of(as_distribution(joint, "joint", ndim=2))


def distinct_rows(joint: ArrayLike) -> int:
    """Count the different rows p(y|x) that have mass: the most codes that a bottleneck can need."""
    return len(as_statistic(joint).rows)


def as_frontier(joint: ArrayLike, max_codes: int | None = None) -> Frontier:
    """Check a joint and a cap on its codes, and return their unsolved curve."""
    cap = None if max_codes is None else as_count(max_codes, "max_codes")
    return Frontier(as_statistic(joint), cap)


def describe(
    table: Statistic, encoder: Floats, beta: float, *, time_shared: bool = False
) -> Bottleneck:
    """Measure an encoder of the distinct rows, keeping its live codes, the heaviest first."""
    mass, rows, output_entropy = table.exact
    marginal = mass @ encoder
    live = np.argsort(-marginal, kind="stable")[: np.count_nonzero(marginal)]
    encoder, marginal = conditional(encoder[:, live], marginal[live]), marginal[live]
    flow = encoder * mass[:, None]
    decoder = conditional((flow / marginal).T @ rows)
    if not decoder.all():  # A product that underflowed would make some row's KL infinite.
        decoder[(decoder == 0) & (encoder.T @ (rows > 0) > 0)] = 1e-300
    equivocation = float(marginal @ entropy(decoder))
    surprise = np.log2(np.maximum(encoder, 1e-300)) - np.log2(marginal)
    rate = max(float(np.vdot(flow, surprise)), 0.0) if len(live) > 1 else 0.0
    relevance = min(max(output_entropy / LN2 - equivocation, 0.0), rate)
    return Bottleneck(
        encoder=np.vstack([encoder, marginal])[table.group],
        decoder=decoder,
        marginal=marginal,
        beta=beta,
        rate=rate,
        relevance=relevance,
        excess=rate - relevance,
        distortion=max(equivocation - table.equivocation / LN2, 0.0),
        codes=len(live),
        time_shared=time_shared,
    )
