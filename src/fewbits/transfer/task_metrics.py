"""How far a target is from the sources, before any encoder is trained."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fewbits.arrays import Bools, Floats, Ints
from fewbits.information.measures import js_divergence
from fewbits.transfer.footprint import ABSENT, Footprint, locate
from fewbits.transfer.ground import Ruler


@dataclass(frozen=True, eq=False, repr=False)
class Overlap:
    """A source and a target, with the source's row for each of the target's observations."""

    source: Footprint
    target: Footprint
    rows: Ints

    @classmethod
    def of(cls, source: Footprint, target: Footprint) -> Self:
        """Match observations by label."""
        return cls(source, target, locate(target.labels, source.rows))

    @cached_property
    def shared(self) -> Bools:
        """Which of the target's observations the source can show."""
        return np.not_equal(self.rows, ABSENT)

    @cached_property
    def source_mass(self) -> Floats:
        """p_1(o), on the target's observations."""
        return np.where(self.shared, self.source.mass[self.rows], 0.0)

    @cached_property
    def mixed_mass(self) -> Floats:
        """(p_1(o) + p_2(o)) / 2, on the target's observations."""
        return (self.source_mass + self.target.mass) / 2

    @property
    def unseen_mass(self) -> float:
        """The target expert's mass on observations where the source has none."""
        return float(self.target.mass[self.source_mass == 0].sum())

    @property
    def shared_mass(self) -> float:
        """The mixed mass on observations that both can show."""
        return float(self.mixed_mass[self.shared].sum())

    @property
    def action_js_terms(self) -> Floats:
        """What each of the target's observations adds to `action_js`."""
        source = self.source
        policy = np.where(self.shared[:, None], source.policy[self.rows], source.marginal_action)
        return self.mixed_mass * js_divergence(policy, self.target.policy)

    @cached_property
    def action_js(self) -> float:
        """Eq. 1: E JSD(pi_1(.|o), pi_2(.|o)) under the mixed mass."""
        return float(self.action_js_terms.sum())

    @cached_property
    def density_ratio(self) -> float:
        """max p_2(o) / p_1(o)."""
        return largest_ratio(self.target.mass, self.source_mass)

    def dynamics_distance(self, ruler: Ruler) -> float:
        """Eq. 6: max_a E[|R_1 - R_2| + discount * W1], given that both show the observation."""
        total = self.shared_mass
        if total == 0:
            return np.nan
        gaps = ruler.gaps(self.target.dynamics, self.rows, self.target.discount)
        return float((self.mixed_mass @ gaps).max() / total)

    def columns(self, ruler: Ruler) -> dict[str, float]:
        """Every metric, by its column name. `ruler` is the source's."""
        return {
            "unseen_mass": self.unseen_mass,
            "shared_mass": self.shared_mass,
            "action_js": self.action_js,
            "density_ratio": self.density_ratio,
            "dynamics_distance": self.dynamics_distance(ruler),
        }


def largest_ratio(above: Floats, below: Floats) -> float:
    """max above / below, over the entries where `above` has mass."""
    present = above > 0
    with np.errstate(divide="ignore", over="ignore"):
        return float((above[present] / below[present]).max())
