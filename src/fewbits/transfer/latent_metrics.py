"""How far a target is from the sources once both are seen through an encoder.

Everything here handles L encoders at once, padded to the same number of codes Z.
"""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats, conditional
from fewbits.information.measures import entropy, js_divergence, kl_divergence
from fewbits.mdp.aggregation import DenseAggregator, Dynamics
from fewbits.mdp.planning import best_values
from fewbits.transfer.footprint import Footprint
from fewbits.transfer.ground import LatentRuler

ROUNDING_BITS = 1e-14
REMEMBERED_ROWS = 256
FEW_ROWS = 16
"""An expert with more distinct rows than this is unlikely to repeat them in another task."""


@dataclass(frozen=True, eq=False, repr=False)
class Latent:
    """A footprint pushed through encoders.

    Attributes:
        mass: (L, Z), p(z).
        expert: (L, Z, A), the expert's action given the code.
        deployed: (L, Z, A), the deployed policy's action given the code.
        values: (L, Z), the expert's value given the code.
        dynamics: Rewards (L, Z, A) and transitions (L, Z, A, Z).
        rate: (L,), I(O;Z).
        relevance: (L,), I(Z;A) for the expert's action.
    """

    mass: Floats
    expert: Floats
    deployed: Floats
    values: Floats
    dynamics: Dynamics[Floats]
    rate: Floats
    relevance: Floats

    @property
    def excess(self) -> Floats:
        """(L,), I(O;Z) - I(Z;A)."""
        return np.maximum(self.rate - self.relevance, 0.0)


def latent_of(footprint: Footprint, codes: Floats, deployed: Floats) -> Latent:
    """Push a footprint through encoders (O, L, Z), whose policies act as `deployed` (L, O, A)."""
    aggregator = DenseAggregator(codes, footprint.mass)
    mass, expert = aggregator.mass, aggregator.mean(footprint.policy)
    rate = entropy(mass) - footprint.mass @ entropy(codes)
    relevance = entropy(footprint.marginal_action) - (mass * entropy(expert)).sum(axis=1)
    return Latent(
        mass,
        expert,
        aggregator.mean(deployed),
        aggregator.mean(footprint.values),
        aggregator.push(footprint.dynamics),
        np.where(rate > ROUNDING_BITS, rate, 0.0),
        np.where(relevance > ROUNDING_BITS, relevance, 0.0),
    )


def latent_columns(
    source: Latent, target: Latent, ruler: LatentRuler, discount: float
) -> dict[str, Floats]:
    """The paper's two latent metrics and their variants, over codes with mass in both tasks."""
    both = (source.mass > 0) & (target.mass > 0)
    weights = np.where(both, source.mass + target.mass, 0.0) / 2
    gaps = best_values(ruler.gaps(target.dynamics, discount))
    undefined = np.where(both.any(axis=1), 0.0, np.nan)
    terms = np.zeros((2, *both.shape))
    ours, theirs = (np.array([side.deployed[both], side.expert[both]]) for side in (source, target))
    terms[:, both] = weights[both] * js_divergence(ours, theirs)
    lad, lad_expert = terms.sum(axis=-1)
    return {
        "lad": lad,
        "lad_expert": lad_expert,
        "latent_bisimulation": gaps.max(axis=1) + undefined,
        "latent_bisimulation_mean": (conditional(weights) * gaps).sum(axis=1) + undefined,
        "target_rate": target.rate,
        "target_excess": target.excess,
    }


class Decoders:
    """L decoders (L, Z, A), which remember their divergences from the expert rows met so far.

    An optimal expert repeats a few rows in every task, so this spares nearly all logarithms.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self._known: dict[bytes, Floats] = {}

    def distortions(self, mass: Floats, policy: Floats, codes: Floats) -> tuple[Floats, Floats]:
        """E KL and E JSD, each (L,), from an expert to the decoder of the code that it draws.

        Args:
            mass: (N,), the chance of each situation.
            policy: (N, A), the expert there.
            codes: (N, L, Z), the encoders there.
        """
        order = np.lexsort(policy.T)
        rows = policy[order]
        firsts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
        joint = np.add.reduceat(mass[order, None, None] * codes[order], firsts)
        if len(firsts) <= FEW_ROWS:
            divergences = np.stack([self._divergences(row) for row in rows[firsts]], axis=1)
            kl, js = (np.where(joint > 0, divergences, 0.0) * joint).sum(axis=(1, 3))
        else:
            row, level, code = used = np.nonzero(joint)
            terms = _both_divergences(rows[firsts[row]], self.rows[level, code]) * joint[used]
            kl, js = (np.bincount(level, term, len(self.rows)) for term in terms)
        return kl, js

    def _divergences(self, row: Floats) -> Floats:
        found = self._known.get(row.tobytes())
        if found is None:
            found = _both_divergences(row, self.rows)
            if len(self._known) < REMEMBERED_ROWS:
                self._known[row.tobytes()] = found
        return found


def _both_divergences(expert: Floats, decoded: Floats) -> Floats:
    return np.stack([kl_divergence(expert, decoded), js_divergence(expert, decoded)])
