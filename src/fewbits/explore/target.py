"""The learning target of BLASTS, BLAIDS and VSRL: a lossy code for equally likely samples."""

import math
from typing import NamedTuple, Self

import numpy as np

from fewbits.arrays import Floats, as_number
from fewbits.compression.bracket import BETA, DISTORTION, GAP, RATE
from fewbits.compression.channels import add_channel, meet_target, solve_point
from fewbits.errors import ConvergenceError, InputError
from fewbits.information.measures import LN2

MAX_SAMPLES = 8192

TOLERANCE = 1e-4
"""In nats. The error from using finitely many samples is hundreds of times larger."""


class Target(NamedTuple):
    """A channel (samples, choices), its rate in bits, its expected distortion and its slope."""

    channel: Floats
    rate: float
    distortion: float
    beta: float

    @property
    def guess(self) -> float:
        """Where the search for the next target's beta should start."""
        return self.beta if self.beta < math.inf else 0.0

    def __repr__(self) -> str:
        return (
            f"Target({self.rate:.3g} bits, distortion {self.distortion:.3g}, beta {self.beta:.4g})"
        )


class Budget(NamedTuple):
    """Where on the rate-distortion curve a target lies. At most one field is set."""

    beta: float | None = None
    distortion: float | None = None
    rate: float | None = None

    @classmethod
    def checked(cls, beta: float | None, distortion: float | None, rate: float | None) -> Self:
        """The budget that a user's arguments ask for."""
        given = {
            name: as_number(value, name, low=0)
            for name, value in zip(cls._fields, (beta, distortion, rate), strict=True)
            if value is not None
        }
        if len(given) > 1:
            raise InputError(f"give one of beta, distortion and rate, not {' and '.join(given)}")
        # JSON has no infinity, and each of these has a finite equal.
        if math.inf in given.values():
            return cls(beta=0.0) if "distortion" in given else cls(distortion=0.0)
        return cls(**given)

    def solve(self, distortions: Floats, marginal: Floats, guess: float) -> Target:
        """Compress a uniform source under `distortions` (choices, samples), each column's least 0.

        `marginal` is a warm start, or zeros, and is overwritten. `guess` is a likely beta, or 0.
        """
        choices, samples = distortions.shape
        source, point = np.full(samples, 1 / samples), np.empty(4)
        channel = np.zeros((samples, choices))
        beta = math.inf if self.distortion == 0 else self.beta
        if beta is not None:
            affinity, mixture = np.empty(distortions.shape), np.empty(samples)
            solve_point(source, distortions, beta, TOLERANCE, affinity, marginal, mixture, point)
            add_channel(distortions, affinity, marginal, 1.0, mixture, channel)
        else:
            column = RATE if self.distortion is None else DISTORTION
            aim = column, self.distortion or (self.rate or 0.0) * LN2, guess
            half = TOLERANCE / 2
            meet_target(source, distortions, aim, half, half, marginal, channel, point)
        found = point.tolist()
        if not found[GAP] <= TOLERANCE:
            raise ConvergenceError(
                f"the target's rate-distortion gap is {found[GAP]:.2g} nats, not {TOLERANCE:g}; "
                "rescale the rewards, or use fewer samples"
            )
        return Target(channel, found[RATE] / LN2, found[DISTORTION], found[BETA])
