"""How far a target is from the sources once both are seen through an encoder.

Everything here handles L encoders at once, padded to the same number of codes Z.
"""

from dataclasses import dataclass

import numpy as np

from fewbits.arrays import Floats, conditional
from fewbits.information.measures import entropy, js_divergence, kl_divergence
from fewbits.mdp.aggregation import DenseAggregator, Dynamics, Mixtures
from fewbits.mdp.planning import best_values
from fewbits.transfer.footprint import Footprint
from fewbits.transfer.ground import LatentRuler

ROUNDING_BITS = 1e-14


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
    dynamics: Dynamics[Mixtures]
    rate: Floats
    relevance: Floats

    @property
    def excess(self) -> Floats:
        """(L,), I(O;Z) - I(Z;A)."""
        return np.maximum(self.rate - self.relevance, 0.0)


def latent_of(footprint: Footprint, codes: Floats, spread: Floats, deployed: Floats) -> Latent:
    """Push a footprint through encoders (O, L, Z), whose rows have the entropies `spread` (O, L).

    Their policies act as `deployed` (L, O, A).
    """
    aggregator = DenseAggregator(codes, footprint.mass)
    mass, expert = aggregator.mass, aggregator.mean(footprint.policy)
    rate = entropy(mass) - footprint.mass @ spread
    relevance = footprint.marginal_entropy - np.vecdot(mass, entropy(expert))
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
    used, terms = np.flatnonzero(both), np.zeros((2, both.size))
    actions = np.array([[side.deployed, side.expert] for side in (source, target)])
    ours, theirs = actions.reshape(2, 2, both.size, -1).take(used, axis=2)
    terms[:, used] = js_divergence(ours, theirs)
    lad, lad_expert = np.vecdot(terms.reshape(2, *both.shape), weights)
    return {
        "lad": lad,
        "lad_expert": lad_expert,
        "latent_bisimulation": gaps.max(axis=1) + undefined,
        "latent_bisimulation_mean": (conditional(weights) * gaps).sum(axis=1) + undefined,
        "target_rate": target.rate,
        "target_excess": target.excess,
    }


def distortions(mass: Floats, policy: Floats, codes: Floats, decoders: Floats) -> Floats:
    """(2, L): E KL and E JSD from an expert to the decoder of the code that it draws.

    Args:
        mass: (N,), the chance of each situation.
        policy: (N, A), the expert there.
        codes: (N, L, Z), the encoders there.
        decoders: (L, Z, A).
    """
    joint = mass[:, None, None] * codes
    situation, level, code = used = np.nonzero(joint)
    terms = both_divergences(policy[situation], decoders[level, code]) * joint[used]
    return np.array([np.bincount(level, term, len(decoders)) for term in terms])


def both_divergences(expert: Floats, decoded: Floats) -> Floats:
    """KL and JSD, along a new first axis. Rounding is removed, or density ratios would swell it."""
    divergences = np.stack([kl_divergence(expert, decoded), js_divergence(expert, decoded)])
    return np.where(divergences > ROUNDING_BITS, divergences, 0.0)
