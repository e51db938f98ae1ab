"""What the solvers return. Every information quantity is in bits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, TypeVar, overload

import numpy as np

from fewbits.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class RateDistortion:
    """A point of the rate-distortion curve, with its `channel` (X, Z) and `marginal` (Z,).

    No channel has ``rate + beta * distortion / ln 2`` lower than this one's by more than `gap`.
    So `rate` is within `gap` of R(`distortion`).
    """

    channel: Floats = field(repr=False)
    marginal: Floats = field(repr=False)
    rate: float
    distortion: float
    beta: float
    gap: float


@dataclass(frozen=True, eq=False)
class RateDistortionBatch:
    """The fields of `RateDistortion` for N problems, each with a first axis of length N."""

    channel: Floats
    marginal: Floats
    rate: Floats
    distortion: Floats
    beta: Floats
    gap: Floats

    def __len__(self) -> int:
        return len(self.rate)

    def __getitem__(self, n: int) -> RateDistortion:
        numbers = (self.rate, self.distortion, self.beta, self.gap)
        return RateDistortion(self.channel[n], self.marginal[n], *(float(v[n]) for v in numbers))

    def __repr__(self) -> str:
        return f"RateDistortionBatch({len(self)} problems, largest gap {self.gap.max():.2g})"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each problem."""
        import pandas as pd

        names = ("rate", "distortion", "beta", "gap")
        return pd.DataFrame({name: getattr(self, name) for name in names})


@dataclass(frozen=True, eq=False)
class Capacity:
    """The best `source` (X,) for a channel. The capacity is from `rate` to ``rate + gap``."""

    source: Floats = field(repr=False)
    marginal: Floats = field(repr=False)
    rate: float
    gap: float


@dataclass(frozen=True, eq=False)
class Bottleneck:
    """An `encoder` p(z|x) (X, Z), with its `decoder` p(y|z) (Z, Y) and `marginal` p(z).

    `rate` is I(X;Z), `relevance` is I(Z;Y), `excess` is their difference, and `distortion` is
    ``E KL(p(y|x) || p(y|z)) = I(X;Y) - I(Z;Y)``. No encoder has ``rate - beta * relevance`` lower
    than this one's by more than `gap`, which is None where nothing was proved. A `time_shared`
    point mixes the two ends of a straight piece of the curve, on disjoint codes.
    """

    encoder: Floats = field(repr=False)
    decoder: Floats = field(repr=False)
    marginal: Floats = field(repr=False)
    beta: float
    rate: float
    relevance: float
    excess: float
    distortion: float
    codes: int
    gap: float | None = None
    time_shared: bool = False


Point = TypeVar("Point", RateDistortion, Bottleneck)


@dataclass(frozen=True, eq=False)
class Curve(Sequence[Point]):
    """A sequence of solved points."""

    points: tuple[Point, ...]

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, index: int) -> Point: ...
    @overload
    def __getitem__(self, index: slice) -> "Curve[Point]": ...
    def __getitem__(self, index: int | slice) -> "Point | Curve[Point]":
        return Curve(self.points[index]) if isinstance(index, slice) else self.points[index]

    def __repr__(self) -> str:
        rates = [point.rate for point in self.points] or [np.nan]
        return f"Curve({len(self)} points, from {min(rates):.4g} to {max(rates):.4g} bits)"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each point. A gap that was not proved is NaN."""
        import pandas as pd

        rows = [{f.name: getattr(p, f.name) for f in fields(p) if f.repr} for p in self.points]
        return pd.DataFrame(rows).astype({"gap": float} if rows else {})
