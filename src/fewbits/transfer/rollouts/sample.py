"""The episodes of one side, and the bootstrap's weights on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.transfer.rollouts.episodes import Episodes

MAX_BUNDLES = 1000
"""A task with more episodes is resampled in this many random bundles."""


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Episodes of K tasks, dealt at random into the bundles that are resampled.

    Episodes come in order of `task`, then of `turn`, their bundle's number within that task, which
    spares the tallies a sort. `sizes` (K,) counts each task's bundles.
    """

    episodes: Ints
    task: Ints
    turn: Ints
    sizes: Ints

    @classmethod
    def of(cls, log: Episodes, tasks: list[int], rng: np.random.Generator) -> Self:
        """All the episodes of these tasks."""
        firsts, lasts = (log.task.searchsorted(tasks, side) for side in ("left", "right"))
        counts = lasts - firsts
        task, sizes = np.repeat(np.arange(len(tasks)), counts), np.minimum(counts, MAX_BUNDLES)
        shuffled = np.concatenate([rng.permutation(count) for count in counts])
        turn = ranks(counts) * sizes[task] // counts[task]
        return cls(firsts[task] + shuffled, task, turn, sizes)

    @property
    def bundle(self) -> Ints:
        """Each episode's position among the weights."""
        firsts: Ints = self.sizes.cumsum() - self.sizes
        return firsts[self.task] + self.turn

    def half(self, parity: int) -> Self:
        """A random half of each task, under the same weights. A lone episode is in both halves."""
        kept = (self.turn % 2 == parity) | (self.sizes[self.task] == 1)
        return type(self)(self.episodes[kept], self.task[kept], self.turn[kept], self.sizes)

    def weights(self, rng: np.random.Generator | None) -> Floats:
        """A draw of Rubin's Bayesian bootstrap, or equal weights without a generator.

        No episode is ever left out, so every draw covers what the logs cover. The shape
        (n - 2) / n gives a mean over n bundles its unbiased variance.
        """
        if rng is None:
            return np.ones(self.sizes.sum())
        shapes = np.where(self.sizes > 1, np.maximum(self.sizes - 2, 0.5) / self.sizes, 1.0)
        shapes = np.repeat(shapes, self.sizes)
        drawn: Floats = rng.gamma(shapes) / shapes
        return np.maximum(drawn, 1e-12)


def ranks(counts: Ints) -> Ints:
    """0, 1, ... within each of consecutive groups of these sizes."""
    firsts: Ints = np.repeat(counts.cumsum() - counts, counts)
    return np.arange(len(firsts)) - firsts
