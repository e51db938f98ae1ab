"""The study's metrics on counted footprints, each with the range that the logs leave open.

A counted footprint has no row where its expert never went, and marks an action as unavailable
where it was not taken. The study's own code gives each metric's value. Its bracket then counts
the mass that is not covered as 0, and as the most that it could be.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Bools, Floats
from fewbits.information.measures import js_divergence
from fewbits.transfer import bounds
from fewbits.transfer.bank import Bank
from fewbits.transfer.ground import Ground, Ruler
from fewbits.transfer.latent_metrics import Latent, latent_columns
from fewbits.transfer.task_metrics import Overlap, largest_ratio

ROUNDING = 1e-9
LEAST_STEPS = 5
"""A code with fewer discounted steps in either log is not covered: chance sets its policy."""

Range = tuple[float, float]


class Bracket(NamedTuple):
    """A metric, its least and most, and the mass not covered. Each is a number, or one a level."""

    value: ArrayLike
    least: ArrayLike
    most: ArrayLike
    uncovered: ArrayLike


Brackets = dict[str, Bracket]


def closed(value: ArrayLike) -> Bracket:
    """A metric that needs nothing but what the experts do where they go."""
    return Bracket(value, value, value, 0.0)


@dataclass(frozen=True)
class Gaps:
    """How one-step gaps are measured, and the `widest` that one can be."""

    ground: Ground
    widest: float

    @classmethod
    def of(
        cls, ground: Ground, discount: float, rewards: Range | None, values: Range | None
    ) -> Self:
        """With no range of rewards, an action that was never taken could earn anything."""
        if rewards is None:
            return cls(ground, np.inf)
        low, high = values or (rewards[0] / (1 - discount), rewards[1] / (1 - discount))
        apart = max(high, 0) - min(low, 0) if ground == "value" else 1.0
        return cls(ground, rewards[1] - rewards[0] + discount * apart)

    def limits(self, gaps: Floats, doubt: Floats) -> tuple[Floats, Floats]:
        """A gap is a distance, so changing a share of its two sides moves it by that at most."""
        slack = np.multiply(doubt, self.widest, out=np.zeros(doubt.shape), where=doubt > 0)
        return np.maximum(gaps - slack, 0.0), np.minimum(gaps + slack, self.widest)


def task_brackets(overlap: Overlap, ruler: Ruler, gaps: Gaps) -> Brackets:
    """The metrics that need no encoder."""
    target, shared, unseen = overlap.target, overlap.shared, overlap.unseen_mass
    divergences = js_divergence(overlap.source.uncompressed[overlap.rows], target.policy)
    agreed = overlap.mixed_mass @ (divergences * shared)
    one_sided = float(_rounded(1 - overlap.shared_mass))
    diverged = target.mass @ (divergences * shared)
    masses = target.mass[shared], overlap.source_mass[shared]
    ratio = largest_ratio(*masses) if shared.any() else 1.0
    return {
        "action_js": Bracket(overlap.action_js, agreed, agreed + one_sided, one_sided),
        "policy_divergence": Bracket(
            target.mass @ divergences, diverged, diverged + unseen, unseen
        ),
        # No log proves that the sources never go somewhere, only that they seldom do.
        "unseen_mass": Bracket(unseen, 0.0, unseen, unseen),
        "density_ratio": Bracket(overlap.density_ratio, ratio, overlap.density_ratio, unseen),
        "dynamics_distance": _dynamics_distance(overlap, ruler, gaps, one_sided),
    }


def latent_brackets(
    bank: Bank, target: Latent, steps: Floats, gaps: Gaps, discount: float
) -> Brackets:
    """The metrics that compare two tasks code by code, given the lesser log's `steps` on each."""
    source = bank.source
    values = latent_columns(source, target, bank.ruler, discount)
    weights = (source.mass + target.mass) / 2
    scarce = steps < LEAST_STEPS
    uncovered = _rounded((weights * scarce).sum(axis=1))
    found = {
        "target_rate": closed(target.rate),
        "target_relevance": closed(target.relevance),
        "target_excess": closed(target.excess),
    }
    policies = {
        "lad": (source.deployed, target.deployed),
        "lad_expert": (source.expert, target.expert),
    }
    for name, pair in policies.items():
        least = (weights * ~scarce * js_divergence(*pair)).sum(axis=1)
        found[name] = Bracket(values[name], least, least + uncovered, uncovered)

    doubt = _latent_doubt(source, target, scarce, gaps.ground) * (weights > 0)[..., None]
    uncovered = (weights * doubt.mean(axis=-1)).sum(axis=1)
    ends = [
        end.max(axis=-1) for end in gaps.limits(bank.ruler.gaps(target.dynamics, discount), doubt)
    ]
    reduced = {
        "latent_bisimulation": [end.max(axis=1) for end in ends],
        "latent_bisimulation_mean": [(weights * end).sum(axis=1) for end in ends],
    }
    compared = (source.dynamics.available * target.dynamics.available).any(axis=(1, 2))
    for name, (least, most) in reduced.items():
        value = np.where(compared, values[name], np.nan)
        found[name] = Bracket(value, least, most, uncovered)
    return found


def js_bound(overlap: Overlap, divergence: Bracket, source_distortion: Floats) -> Bracket:
    """The study's bound on the JSD distortion, at both ends of the policy divergence."""
    shifted, unseen = bounds.shifted_distortion(overlap, source_distortion), overlap.unseen_mass
    value, least, most = np.array(divergence[:3], dtype=np.float64)
    return Bracket(
        bounds.js_bound(value, shifted),
        bounds.js_bound(least, np.maximum(shifted - unseen, 0.0)),
        bounds.js_bound(most, shifted),
        unseen,
    )


def _latent_doubt(source: Latent, target: Latent, scarce: Bools, ground: Ground) -> Floats:
    """(L, Z, A): the share of each one-step gap that the logs leave unknown."""
    doubt = 2 - source.dynamics.available - target.dynamics.available + scarce[..., None]
    if ground == "value":  # The sources give no value to a code that they never reach.
        doubt += target.dynamics.transitions.chance_of(source.mass == 0)
    return _rounded(doubt)


def _dynamics_distance(overlap: Overlap, ruler: Ruler, gaps: Gaps, one_sided: float) -> Bracket:
    """Both tasks may have every observation that either showed, so the ends average over all."""
    source, target, shared = overlap.source.dynamics, overlap.target.dynamics, overlap.shared
    doubt = 2 - source.available[overlap.rows] - target.available
    if gaps.ground == "value":  # The sources give no value to an observation that they never saw.
        doubt += (target.transitions @ (~shared).astype(np.float64)).reshape(doubt.shape)
    doubt, weights = _rounded(doubt[shared]), overlap.mixed_mass[shared]
    value = overlap.dynamics_distance(ruler)
    if not one_sided and not doubt.any():
        return closed(value)
    least, most = gaps.limits(
        ruler.gaps(target, overlap.rows, overlap.target.discount)[shared], doubt
    )
    elsewhere = one_sided * gaps.widest if one_sided else 0.0
    uncovered = one_sided + weights @ doubt.mean(axis=1)
    if not (source.available[overlap.rows] * target.available)[shared].any():
        value = np.nan
    return Bracket(value, (weights @ least).max(), (weights @ most).max() + elsewhere, uncovered)


def _rounded(shares: ArrayLike) -> Floats:
    """Shares from 0 to 1, where a rounding error is 0."""
    return np.where(np.greater(shares, ROUNDING), np.minimum(shares, 1.0), 0.0)
