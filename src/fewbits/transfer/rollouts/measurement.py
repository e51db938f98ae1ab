"""One pass over the logs: every metric of every target and level, under one draw of weights."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Ints
from fewbits.transfer.bank import Bank, groups_of
from fewbits.transfer.footprint import Footprint, locate
from fewbits.transfer.ground import Ruler
from fewbits.transfer.levels import Level
from fewbits.transfer.rollouts import brackets
from fewbits.transfer.rollouts.brackets import Bracket, Brackets, Gaps, closed
from fewbits.transfer.rollouts.freezing import level_on
from fewbits.transfer.rollouts.sample import Sample
from fewbits.transfer.rollouts.tally import Tally
from fewbits.transfer.task_metrics import Overlap

SOURCES = -1
"""The target of a metric that belongs to the sources alone."""
NO_LEVEL = -1

Part = tuple[int, slice | None, Brackets]
"""A target, the levels measured if any, and what was found."""


class Measurement:
    """Frozen levels and the counts on which they are measured.

    Args:
        sources: The pooled sources' sample and counts.
        held_out: The counts of those source episodes on which the levels were not fitted.
        targets: Each target's sample and counts.
        levels: Tables with a row for each of the log's observation codes.
        gaps: How dynamics are compared.
    """

    def __init__(
        self,
        sources: tuple[Sample, Tally],
        held_out: Tally,
        targets: Sequence[tuple[Sample, Tally]],
        levels: Sequence[Level],
        gaps: Gaps,
    ) -> None:
        (self._sample, self.source), self.held_out, self._targets = sources, held_out, targets
        self._gaps = gaps
        rows = {code: row for row, code in enumerate(self.source.codes.tolist())}
        self._rows = [locate(tally.codes.tolist(), rows) for _, tally in targets]
        largest = max(len(tally.codes) for _, tally in (sources, *targets))
        self._groups = list(groups_of(levels, largest)) if levels else []
        # A bank wants the sources' rows first.
        shown = np.unique(np.concatenate([tally.codes for _, tally in targets]))
        self._levels = [level_on(level, np.append(held_out.codes, shown)) for level in levels]
        self._level_rows = [len(held_out.codes) + shown.searchsorted(t.codes) for _, t in targets]

    def index(self) -> pd.DataFrame:
        """The target, level and metric of each of the rows that `measure` returns."""
        numbers = range(len(self._levels))
        rows = [
            (target, level, metric)
            for target, levels, found in self._parts(None)
            for metric in found
            for level in ([NO_LEVEL] if levels is None else numbers[levels])
        ]
        return pd.DataFrame(rows, columns=["target", "level", "metric"])

    def measure(self, rng: np.random.Generator | None = None) -> Floats:
        """(rows, 4): the fields of each `Bracket`, for the logs as they are or for one draw."""
        blocks = []
        for _, levels, found in self._parts(rng):
            width = 1 if levels is None else levels.stop - levels.start
            block = np.empty((len(found), 4, width))
            for fields, bracket in zip(block, found.values(), strict=True):
                fields[0], fields[1], fields[2], fields[3] = bracket
            blocks.append(block.transpose(0, 2, 1).reshape(-1, 4))
        return np.concatenate(blocks)

    def resample(self, seeds: Sequence[np.random.Generator]) -> Floats:
        """(draws, rows, 3): each metric and its bracket's ends, under a draw from each seed."""
        return np.stack([self.measure(rng)[:, :3] for rng in seeds])

    def _parts(self, rng: np.random.Generator | None) -> Iterator[Part]:
        weights, gaps = self._sample.weights(rng), self._gaps
        source = self.source.footprint(weights)
        held_out = source if self.held_out is self.source else self.held_out.footprint(weights)
        ruler = Ruler(source.dynamics, source.values, source.discount, gaps.ground)
        views = [
            _View(self._levels[at], held_out, self.held_out.visits, gaps) for at in self._groups
        ]
        for at, view in zip(self._groups, views, strict=True):
            yield SOURCES, at, view.of_sources()
        for number, (sample, tally) in enumerate(self._targets):
            overlap = Overlap(source, tally.footprint(sample.weights(rng)), self._rows[number])
            found = brackets.task_brackets(overlap, ruler, gaps)
            yield number, None, found
            rows = self._level_rows[number]
            for at, view in zip(self._groups, views, strict=True):
                yield (
                    number,
                    at,
                    view.of_target(overlap, rows, tally.visits, found["policy_divergence"]),
                )


class _View:
    """The sources as a group of levels shows them."""

    def __init__(
        self, levels: Sequence[Level], source: Footprint, visits: Floats, gaps: Gaps
    ) -> None:
        self._policies, self._gaps = np.stack([level.policy for level in levels]), gaps
        self._bank = Bank(levels, source, self._policies[:, : len(source.mass)], gaps.ground)
        self._steps = np.einsum("o,olz->lz", visits, self._bank.codes[: len(visits)])

    def of_sources(self) -> Brackets:
        latent = self._bank.source
        return {
            "rate": closed(latent.rate),
            "relevance": closed(latent.relevance),
            "excess": closed(latent.excess),
            "source_distortion": closed(self._bank.source_distortion),
        }

    def of_target(
        self, overlap: Overlap, rows: Ints, visits: Floats, divergence: Bracket
    ) -> Brackets:
        bank, target = self._bank, overlap.target
        codes = bank.codes[rows]
        latent = bank.latent(target, rows, self._policies[:, rows])
        steps = np.minimum(self._steps, np.einsum("o,olz->lz", visits, codes))
        distortions = bank.distortion_columns(target.mass, target.policy, rows)
        return (
            brackets.latent_brackets(bank, latent, steps, self._gaps, target.discount)
            | {name: closed(values) for name, values in distortions.items()}
            | {"js_bound": brackets.js_bound(overlap, divergence, bank.source_distortion)}
        )
