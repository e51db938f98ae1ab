"""What capacity-limited planning returns. Every information quantity is in bits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from fewbits.arrays import Floats
from fewbits.information.measures import LN2
from fewbits.policies.setting import Point, Setting, Variant

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class CompressedPolicy:
    """A policy of limited rate. With a horizon, the state axis S becomes (H, S).

    Attributes:
        policy: (S, A), the chance of each action.
        marginal: (A,), how often each action is taken, under `weights`.
        weights: (S,), the distribution behind `rate`: the fixed one, or else the occupancy.
        bits: (S,), what a step in each state costs. `rate` is their mean under `weights`.
        information_to_go: (S,), the expected discounted sum of `bits` from each state on.
        values: (S,), the expected discounted return from each state.
        rate: Bits a step.
        expected_return: The value at the start.
        beta: The slope: a nat is worth 1 / beta of reward.
        length: The expected discounted length of an episode.
        states: The variant that was solved.
        mixed: Whether it blends the two solutions between which the frontier jumps at this beta.
    """

    policy: Floats = field(repr=False)
    marginal: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    bits: Floats = field(repr=False)
    information_to_go: Floats = field(repr=False)
    values: Floats = field(repr=False)
    rate: float
    expected_return: float
    beta: float
    length: float
    states: Variant
    mixed: bool

    @classmethod
    def of(cls, setting: Setting, point: Point) -> "CompressedPolicy":
        """Present a solved point."""
        shape = setting.shape
        return cls(
            policy=point.policy.reshape(*shape, -1),
            marginal=point.weights @ point.policy,
            weights=point.weights.reshape(shape),
            bits=np.maximum(point.costs / LN2, 0.0).reshape(shape),
            information_to_go=np.maximum(point.information / LN2, 0.0).reshape(shape),
            values=(setting.optimal.values + point.advantage).reshape(shape),
            rate=point.rate,
            expected_return=point.expected_return,
            beta=point.beta,
            length=float(point.visits.sum()),
            states=setting.variant,
            mixed=point.mixed,
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each state, and with a horizon for each step."""
        import pandas as pd

        places = np.indices(self.bits.shape)
        columns: dict[str, Any] = dict(zip(("step", "state")[-len(places) :], places, strict=True))
        columns |= {"weight": self.weights, "value": self.values, "bits": self.bits}
        columns["information_to_go"] = self.information_to_go
        columns |= {f"action_{a}": self.policy[..., a] for a in range(len(self.marginal))}
        return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


@dataclass(frozen=True, eq=False)
class Frontier(Sequence[CompressedPolicy]):
    """A sequence of compressed policies for one task, and the return that no policy exceeds."""

    points: tuple[CompressedPolicy, ...]
    optimal_return: float

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, index: int) -> CompressedPolicy: ...
    @overload
    def __getitem__(self, index: slice) -> "Frontier": ...
    def __getitem__(self, index: int | slice) -> "CompressedPolicy | Frontier":
        if isinstance(index, slice):
            return Frontier(self.points[index], self.optimal_return)
        return self.points[index]

    def __repr__(self) -> str:
        most = max((point.rate for point in self.points), default=0.0)
        return f"Frontier({len(self)} points, up to {most:.4g} bits a step)"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each point."""
        import pandas as pd

        names = ("states", "beta", "rate", "expected_return", "length", "mixed")
        return pd.DataFrame({name: [getattr(point, name) for point in self] for name in names})
