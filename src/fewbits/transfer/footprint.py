"""What experts do, as seen through observations: the joint tables that every metric reads."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fewbits.arrays import Floats, Ints
from fewbits.information.measures import entropy
from fewbits.mdp.aggregation import Dynamics, SparseAggregator, dynamics_of
from fewbits.mdp.matrices import Sparse
from fewbits.transfer.experts import Expert

ABSENT = -1
"""The row of an observation that a table lacks. Tables end with a default row for it."""


@dataclass(frozen=True, eq=False, repr=False)
class Footprint:
    """One task, or a pool of tasks, pushed to its O observations. It may be exact or counted.

    Attributes:
        labels: The observations.
        mass: (O,), the expert's occupancy p(o).
        policy: (O, A), the expert's pi(a | o).
        values: (O,), the expert's value.
        dynamics: Rewards (O, A) and transitions (O*A, O).
        discount: The task's, or the mean over a pool.
    """

    labels: tuple[Hashable, ...]
    mass: Floats
    policy: Floats
    values: Floats
    dynamics: Dynamics[Sparse]
    discount: float

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        """The row of each observation."""
        return {label: row for row, label in enumerate(self.labels)}

    @cached_property
    def joint(self) -> Floats:
        """(O, A): p(o, a)."""
        return self.mass[:, None] * self.policy

    @cached_property
    def marginal_action(self) -> Floats:
        """(A,): p(a)."""
        return self.mass @ self.policy

    @cached_property
    def marginal_entropy(self) -> float:
        """H(A)."""
        return float(entropy(self.marginal_action))

    @cached_property
    def action_entropy(self) -> float:
        """H(A | O)."""
        return float(self.mass @ entropy(self.policy))

    @cached_property
    def uncompressed(self) -> Floats:
        """(O + 1, A): the expert, and the marginal action where it has no mass or no row."""
        known = np.where(self.mass[:, None] > 0, self.policy, self.marginal_action)
        return np.vstack([known, self.marginal_action])


def locate(labels: Iterable[Hashable], rows: Mapping[Hashable, int]) -> Ints:
    """The row of each label, or `ABSENT`."""
    return np.array([rows.get(label, ABSENT) for label in labels], dtype=np.int64)


class Pool:
    """Tasks side by side with equal weight, and the channel to the observations that they share."""

    def __init__(self, experts: Sequence[Expert]) -> None:
        self.experts = experts
        emission = experts[0].task.emission
        alone = emission.labels, emission.matrix
        self.labels, self.channel = _shared_channel(experts) if len(experts) > 1 else alone
        self.occupancy = np.concatenate([expert.occupancy for expert in experts]) / len(experts)
        self.dynamics = dynamics_of([expert.task for expert in experts])
        self.aggregator = SparseAggregator(self.channel, self.occupancy)
        self.footprint = Footprint(
            self.labels,
            self.aggregator.mass,
            self.aggregator.mean(np.concatenate([expert.policy for expert in experts])),
            self.aggregator.mean(np.concatenate([expert.values for expert in experts])),
            self.aggregator.push(self.dynamics),
            sum(expert.task.discount for expert in experts) / len(experts),
        )


def _shared_channel(experts: Sequence[Expert]) -> tuple[tuple[Hashable, ...], Sparse]:
    emissions = [expert.task.emission for expert in experts]
    rows: dict[Hashable, int] = {}
    columns = [
        np.array([rows.setdefault(label, len(rows)) for label in e.labels])[e.matrix.indices]
        for e in emissions
    ]
    lengths = np.concatenate([[0], *(np.diff(e.matrix.indptr) for e in emissions)])
    parts = (
        np.concatenate([emission.matrix.data for emission in emissions]),
        np.concatenate(columns).astype(np.int32),
        np.cumsum(lengths).astype(np.int32),
    )
    return tuple(rows), sparse.csr_array(parts, shape=(len(lengths) - 1, len(rows)))
