"""Levels stacked into arrays, so that one pass over a target measures them all."""

from collections.abc import Iterator, Sequence

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.errors import InputError
from fewbits.information.measures import entropy
from fewbits.mdp.planning import best_values
from fewbits.transfer.footprint import Footprint
from fewbits.transfer.ground import Ground, LatentRuler
from fewbits.transfer.latent_metrics import (
    Latent,
    both_divergences,
    distortions,
    latent_columns,
    latent_of,
)
from fewbits.transfer.levels import Level

MAX_STACKED = 2**22
"""The most numbers in a bank's largest working array, unless one level alone needs more."""
FEW_ROWS = 16
"""Experts that split ties evenly repeat a few rows in all tasks, so their distortions are kept."""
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
        self.decoders = np.zeros((len(levels), width, source.policy.shape[1]))
        for index, level in enumerate(levels):
            self.codes[:, index, : len(level.decoder)] = level.encoder
            self.decoders[index, : len(level.decoder)] = level.decoder
        self._remembered: dict[bytes, Floats] = {}
        codes = self.codes[: len(source.labels)]
        self._spread = entropy(self.codes)
        self.source = self.latent(source, np.arange(len(codes)), deployed)
        self.source_distortion = distortions(source.mass, source.policy, codes, self.decoders)[0]
        self.ruler = LatentRuler(self.source.dynamics, self.source.values, source.discount, ground)

    def latent(self, footprint: Footprint, rows: Ints, deployed: Floats) -> Latent:
        """Push a footprint whose observations lie at `rows` of the encoders."""
        return latent_of(footprint, self.codes.take(rows, axis=0), self._spread[rows], deployed)

    def latent_columns(self, target: Footprint, rows: Ints, deployed: Floats) -> dict[str, Floats]:
        """The latent metrics of a target whose observations lie at `rows` of the encoders."""
        latent = self.latent(target, rows, deployed)
        return latent_columns(self.source, latent, self.ruler, target.discount)

    def distortion_columns(self, mass: Floats, policy: Floats, rows: Ints) -> dict[str, Floats]:
        """The distortion of an expert that plays `policy` on seeing `rows`, with this mass."""
        keys = [row.tobytes() for row in policy]
        even = ((policy == 0) | (policy == best_values(policy)[:, None])).all()
        if not (even and mass.all()) or len(set(keys)) > FEW_ROWS:
            kl, js = distortions(mass, policy, self.codes[rows], self.decoders)
        else:
            each = [self._of_row(key)[row] for key, row in zip(keys, rows.tolist(), strict=True)]
            kl, js = (mass[:, None, None] * each).sum(axis=0)
        return {"kl_distortion": kl, "js_distortion": js}

    def _of_row(self, key: bytes) -> Floats:
        """(O + 1, 2, L): the distortions of one expert row, on each observation."""
        if key not in self._remembered:
            if len(self._remembered) > 4 * FEW_ROWS:
                self._remembered.clear()
            divergences = both_divergences(np.frombuffer(key), self.decoders)
            infinite = np.isinf(divergences)
            means, lost = (
                np.einsum("olz,dlz->odl", self.codes, part)
                for part in (np.where(infinite, 0.0, divergences), infinite)
            )
            self._remembered[key] = np.where(lost > 0, np.inf, means)
        return self._remembered[key]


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
