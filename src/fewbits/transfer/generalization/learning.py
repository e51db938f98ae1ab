"""Learning policies from counted demonstrations, through a bottleneck."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewbits.arrays import ROUNDING, Floats, conditional
from fewbits.compression import Bottleneck, bottleneck_curve
from fewbits.information.measures import entropy, mutual_information


@dataclass(frozen=True, eq=False, repr=False)
class Learned:
    """A policy that acts through a code. The last code stands for every unseen observation.

    Attributes:
        fit: The bottleneck of the counts.
        encoder: (O, Z + 1).
        decoder: (Z + 1, A), each code's counts plus one draw's worth of the prior.
    """

    fit: Bottleneck
    encoder: Floats
    decoder: Floats

    @cached_property
    def policy(self) -> Floats:
        """(O, A)."""
        return self.encoder @ self.decoder

    def information(self, joint: Floats) -> tuple[float, float]:
        """The rate I(O;Z) and the excess I(O;Z) - I(Z;A), on another joint p(o, a)."""
        mass = joint.sum(axis=1)
        rate = float(entropy(mass @ self.encoder) - mass @ self._blur)
        rate = rate if rate > ROUNDING else 0.0
        return rate, max(rate - float(mutual_information(self.encoder.T @ joint)), 0.0)

    @cached_property
    def _blur(self) -> Floats:
        return entropy(self.encoder)


def learn(counts: Floats, levels: int, prior: Floats) -> list[Learned]:
    """A policy at each of `levels` rates, spaced evenly from 0 to the counts' lossless rate."""
    seen = counts.any(axis=1)
    learned = []
    for fit in bottleneck_curve(counts[seen], levels=levels):
        encoder = np.zeros((len(counts), fit.codes + 1))
        encoder[seen, :-1], encoder[~seen, -1] = fit.encoder, 1.0
        learned.append(Learned(fit, encoder, conditional(encoder.T @ counts + prior)))
    return learned
