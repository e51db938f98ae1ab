"""The source side of a study: frozen policies, and all about them that no target changes."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from fewbits.arrays import Floats, conditional
from fewbits.mdp import MDP, evaluate_unchecked
from fewbits.transfer.bank import Bank, groups_of
from fewbits.transfer.experts import Expert, play
from fewbits.transfer.footprint import Pool, locate
from fewbits.transfer.ground import Ground, Ruler
from fewbits.transfer.levels import Level
from fewbits.transfer.noise import matching_noise, with_noise
from fewbits.transfer.values import value_errors


class Frozen:
    """L levels trained on the pooled sources, each with its noise control.

    Args:
        pool: The sources.
        rows: The row of each observation in the levels' tables. The pool's come first.
        levels: The encoders and policies.
        control: (O + 1, A), the uncompressed policy to which noise is added.
        ground: The ground metric of W1.
        largest: The most observations in any one target, which limits how much is stacked.
    """

    def __init__(
        self,
        pool: Pool,
        rows: Mapping[Hashable, int],
        levels: Sequence[Level],
        control: Floats,
        ground: Ground,
        largest: int,
    ) -> None:
        experts, footprint = pool.experts, pool.footprint
        self.experts, self.footprint, self.rows, self.levels = experts, footprint, rows, levels
        self.control = control
        self.ruler = Ruler(footprint.dynamics, footprint.values, footprint.discount, ground)
        self._rows_of_sources = [locate(expert.task.emission.labels, rows) for expert in experts]
        self.policies = np.stack([level.policy for level in levels])
        self.values = self._values(self.policies)
        self.returns = self._returns(self.values)
        scores = self._mean_score(self.returns)
        self.noise = matching_noise(self._noisy_score, scores)
        deployed = self._deployed()
        groups = groups_of(levels, max(largest, len(footprint.labels)))
        self.banks = [(at, Bank(levels[at], footprint, deployed[at], ground)) for at in groups]
        self.columns = self._level_columns(scores) | value_errors(pool, levels)
        self._twins: dict[Hashable, list[int]] = {}
        for index, expert in enumerate(experts):
            self._twins.setdefault(_frame(expert.task), []).append(index)

    def nearest_twin(self, target: Expert) -> int | None:
        """Among sources on which the drift bound applies, the one whose expert goes most alike."""
        twins = self._twins.get(_frame(target.task))
        if twins is None:
            return None
        occupancies = np.array([self.experts[index].occupancy for index in twins])
        return twins[int(np.abs(occupancies - target.occupancy).sum(axis=1).argmin())]

    def _values(self, policies: Floats) -> list[Floats]:
        return [
            evaluate_unchecked(expert.task, play(expert.task, policies.take(rows, axis=1))).values
            for expert, rows in zip(self.experts, self._rows_of_sources, strict=True)
        ]

    def _returns(self, values: list[Floats]) -> Floats:
        """(K, P): each source's return under each policy."""
        return np.array([v @ e.task.start for v, e in zip(values, self.experts, strict=True)])

    def _mean_score(self, returns: Floats) -> Floats:
        pairs = zip(self.experts, returns, strict=True)
        scores = [expert.score(row) for expert, row in pairs if not np.isnan(expert.headroom)]
        return np.mean(scores, axis=0) if scores else np.full(returns.shape[1], np.nan)

    def _noisy_score(self, noise: Floats) -> Floats:
        return self._mean_score(self._returns(self._values(with_noise(self.control, noise))))

    def _deployed(self) -> Floats:
        """(L, O, A): the policies on the pool's observations, less any unavailable actions."""
        joint = np.zeros((len(self.levels), *self.footprint.policy.shape))
        for expert, rows in zip(self.experts, self._rows_of_sources, strict=True):
            joint[:, rows] += expert.actions_taken(self.policies[:, rows])
        return conditional(joint)

    def _level_columns(self, scores: Floats) -> dict[str, Floats]:
        banks = [bank for _, bank in self.banks]
        return {
            "level": np.arange(len(self.levels)),
            "beta": np.array([level.beta for level in self.levels]),
            "rate": np.concatenate([bank.source.rate for bank in banks]),
            "relevance": np.concatenate([bank.source.relevance for bank in banks]),
            "excess": np.concatenate([bank.source.excess for bank in banks]),
            "source_distortion": np.concatenate([bank.source_distortion for bank in banks]),
            "codes": np.array([len(level.decoder) for level in self.levels]),
            "gap": np.array([level.gap for level in self.levels]),
            "time_shared": np.array([level.time_shared for level in self.levels]),
            "noise": self.noise,
            "source_return": self.returns.mean(axis=0),
            "source_score": scores,
        }


def _frame(task: MDP) -> Hashable:
    """Tasks with equal frames turn a policy on observations into the same policy on states."""
    matrix = task.emission.matrix
    arrays = (matrix.indptr, matrix.indices, matrix.data, task.available)
    return task.discount, task.emission.labels, *(array.tobytes() for array in arrays)
