"""Levels stacked into arrays, so that one pass over a target measures them all."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.errors import InputError
from fewbits.transfer.footprint import Footprint
from fewbits.transfer.ground import Ground, LatentRuler
from fewbits.transfer.latent_metrics import Decoders, latent_columns, latent_of
from fewbits.transfer.levels import Level

MAX_STACKED = 2**22
"""The most numbers in a bank's largest working array, unless one level alone needs more."""
MAX_LEVEL = 2**27
"""The most that one level may need: its codes x the observations or codes x the actions."""


class Bank:
    """Consecutive levels of a similar width, and how the source looks through them.

    `deployed` (L, O, A) is each level's policy, as the source's tasks let it act.
    """

    def __init__(
        self, levels: Sequence[Level], source: Footprint, deployed: Floats, ground: Ground
    ) -> None:
        width = max(len(level.decoder) for level in levels)
        self.codes = np.zeros((len(levels[0].encoder), len(levels), width))
        decoders = np.zeros((len(levels), width, source.policy.shape[1]))
        for index, level in enumerate(levels):
            self.codes[:, index, : len(level.decoder)] = level.encoder
            decoders[index, : len(level.decoder)] = level.decoder
        self.decoders = Decoders(decoders)
        codes = self.codes[: len(source.labels)]
        self.source = latent_of(source, codes, deployed)
        self.source_distortion = self.decoders.distortions(source.mass, source.policy, codes)[0]
        self.ruler = LatentRuler(self.source.dynamics, self.source.values, source.discount, ground)

    def latent_columns(self, target: Footprint, rows: Ints, deployed: Floats) -> dict[str, Floats]:
        """The latent metrics of a target whose observations lie at `rows` of the encoders."""
        latent = latent_of(target, self.codes[rows], deployed)
        return latent_columns(self.source, latent, self.ruler, target.discount)

    def distortion_columns(self, mass: Floats, policy: Floats, rows: Ints) -> dict[str, Floats]:
        """The distortion of an expert that plays `policy` on seeing `rows`, with this mass."""
        kl, js = self.decoders.distortions(mass, policy, self.codes[rows])
        return {"kl_distortion": kl, "js_distortion": js}


def groups_of(levels: Sequence[Level], n_observations: int) -> Iterator[slice]:
    """Cut the levels into runs that waste little on padding and fit `MAX_STACKED`."""
    for index, level in enumerate(levels):
        codes, n_actions = level.decoder.shape
        if (size := codes * max(n_observations, codes) * n_actions) > MAX_LEVEL:
            raise InputError(
                f"level {index} has {codes:,} codes for {n_observations:,} observations, which "
                f"needs arrays of {size * 8 / 2**30:.1f} GB; the limit is 1 GB, so give lower rates"
            )
    first = 0
    for last in range(1, len(levels)):
        widths = [len(level.decoder) for level in levels[first : last + 1]]
        padded = len(widths) * max(widths)
        size = padded * max(n_observations, *widths) * levels[0].decoder.shape[1]
        if size > MAX_STACKED or padded > 2 * sum(widths) + 192:
            yield slice(first, last)
            first = last
    yield slice(first, len(levels))
