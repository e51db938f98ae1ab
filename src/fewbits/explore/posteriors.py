"""What a bandit agent believes about its arms' mean rewards."""

from typing import Any, ClassVar, Protocol, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fewbits.arrays import Floats, Seed, as_count, as_floats
from fewbits.errors import InputError
from fewbits.explore import beliefs, fitting
from fewbits.explore.checks import as_index, as_positive, as_reward, broadcast, check_size
from fewbits.explore.saving import Saved
from fewbits.explore.streams import spawn

MAX_ARMS = 10_000_000
Pair = tuple[ArrayLike, ArrayLike]
_NO_WEIGHTS = np.zeros((0, 0))


class Posterior(Protocol):
    """All that an agent needs of a posterior of your own."""

    def sample(self, count: int, rng: np.random.Generator, /) -> ArrayLike:
        """Return (count, arms): independent draws of every arm's mean reward."""

    def update(self, arm: int, reward: float, /) -> None:
        """Condition on one reward, or raise and stay unchanged."""


class Conjugate(Saved):
    """What the built-in posteriors share. `noise` is 0 unless rewards are normal."""

    family: ClassVar[int]
    table: Floats
    weights: Floats = _NO_WEIGHTS
    noise: float = 0.0

    @property
    def arms(self) -> int:
        """The number of arms."""
        return len(self.table)

    @property
    def belief(self) -> beliefs.Belief:
        """The posterior as kernels take it."""
        return self.family, self.table, self.weights, self.noise

    def mean(self) -> Floats:
        """Each arm's expected reward."""
        means = np.empty(self.arms)
        beliefs.expect(self.belief, means)
        return means

    def sample(self, count: int = 1, rng: Seed = None) -> Floats:
        """Return (count, arms): independent draws of every arm's mean reward."""
        check_size("count x arms", as_count(count, "count"), self.arms)
        samples = np.empty((count, self.arms))
        beliefs.draw(self.belief, np.ones(self.arms, np.bool_), spawn(rng), samples)
        return samples

    def update(self, arm: int, reward: float) -> None:
        """Condition on one reward."""
        arm, reward = as_index(arm, "arm", self.arms), as_reward(reward, "reward")
        self.check(reward, "reward")
        beliefs.observe(self.belief, arm, reward)

    def check(self, reward: float, name: str) -> None:
        """Refuse a finite reward that this model cannot produce."""

    def copy(self) -> Self:
        """An independent posterior with the same beliefs."""
        clone = self.twin()
        clone.table = self.table.copy()
        return clone

    def _append(self, rows: Floats) -> range:
        as_count(self.arms + len(rows), "the number of arms", high=MAX_ARMS)
        self.table = np.vstack([self.table, rows])
        return range(self.arms - len(rows), self.arms)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(arms={self.arms})"


class _Independent(Conjugate):
    """Each arm has two parameters of its own. `prior` is their median at the start."""

    state = ("prior", "noise")

    def __init__(self, arms: int, prior: Pair) -> None:
        self.table = self._rows(as_count(arms, "arms", high=MAX_ARMS), prior)
        self.prior = np.median(self.table, axis=0)

    def add_arms(self, count: int = 1, prior: Pair | None = None) -> range:
        """Add arms, by default with the prior of the first ones, and return their numbers."""
        count = as_count(count, "count", high=MAX_ARMS)
        return self._append(self._rows(count, self.prior if prior is None else prior))

    def settings(self) -> dict[str, Any]:
        return {"arms": self.arms, "prior": self.table.T}

    def _rows(self, count: int, prior: Any) -> Floats:
        try:
            first, second = prior
        except (TypeError, ValueError):
            raise InputError(f"prior must be a pair, not {prior!r}") from None
        first = broadcast(first, "prior[0]", (count,), positive=self.family == beliefs.BERNOULLI)
        return np.column_stack([first, broadcast(second, "prior[1]", (count,), positive=True)])


class BetaBernoulli(_Independent):
    """Rewards of 0 or 1, with an independent beta belief about each arm's chance of a 1.

    Args:
        arms: The number of arms.
        prior: Pseudo-counts (successes, failures), each a number or one for each arm.
    """

    family = beliefs.BERNOULLI

    def __init__(self, arms: int, prior: Pair = (1.0, 1.0)) -> None:
        super().__init__(arms, prior)

    @classmethod
    def fit(cls, successes: ArrayLike, trials: ArrayLike, *, arms: int | None = None) -> Self:
        """New arms, with the prior under which the counts of past arms are most likely."""
        prior = fitting.beta_prior(successes, trials)
        return cls(np.size(successes) if arms is None else arms, prior)

    def check(self, reward: float, name: str) -> None:
        """Refuse anything but 0 and 1."""
        if reward != 0 and reward != 1:
            raise InputError(
                f"{name} is {reward:g}, but BetaBernoulli takes only 0 or 1; "
                "use a Gaussian posterior for other rewards"
            )


class Gaussian(_Independent):
    """Normal rewards of known noise, with an independent normal belief about each arm's mean.

    Args:
        arms: The number of arms.
        prior: (mean, standard deviation) of an arm's mean, each a number or one for each arm.
        noise: The standard deviation of a reward about its arm's mean.
    """

    family = beliefs.GAUSSIAN

    def __init__(self, arms: int, prior: Pair = (0.0, 1.0), noise: float = 1.0) -> None:
        super().__init__(arms, prior)
        self.noise = as_positive(noise, "noise")

    @classmethod
    def fit(
        cls, means: ArrayLike, trials: ArrayLike, *, noise: float, arms: int | None = None
    ) -> Self:
        """New arms, with the prior under which the average rewards of past arms are most likely."""
        prior = fitting.normal_prior(means, trials, noise)
        return cls(np.size(means) if arms is None else arms, prior, noise)


class LinearGaussian(Conjugate):
    """Normal rewards about `features @ weights`, with a normal belief about the weights.

    Args:
        features: (arms, d).
        prior: (mean, spread) of the weights. The mean is a number or (d,). The spread is a
            standard deviation, one for each weight, or a covariance matrix (d, d).
        noise: The standard deviation of a reward about its arm's mean.
    """

    family = beliefs.LINEAR
    state = ("weights",)

    def __init__(self, features: ArrayLike, prior: Pair = (0.0, 1.0), noise: float = 1.0) -> None:
        self.table = as_floats(features, "features", ndim=2).copy()
        size = self.table.shape[1]
        check_size("features x features", size, size)
        if not isinstance(prior, tuple | list) or len(prior) != 2:
            raise InputError(f"prior must be a pair (mean, spread), not {prior!r}")
        mean = broadcast(prior[0], "prior[0]", (size,))
        self.weights = np.ascontiguousarray(np.vstack([_square_root(prior[1], size), mean]))
        self.noise = as_positive(noise, "noise")

    @classmethod
    def fit(
        cls,
        past_features: ArrayLike,
        means: ArrayLike,
        trials: ArrayLike,
        *,
        features: ArrayLike,
        noise: float,
    ) -> Self:
        """New arms, believing what the average rewards of past arms imply about the weights."""
        return cls(features, fitting.linear_prior(past_features, means, trials, noise), noise)

    def add_arms(self, features: ArrayLike) -> range:
        """Add an arm for each row of `features`, and return their numbers."""
        rows = np.atleast_2d(as_floats(features, "features"))
        if rows.shape[1:] != self.table.shape[1:]:
            raise InputError(f"features has shape {rows.shape}; give {self.table.shape[1]} columns")
        return self._append(rows)

    def settings(self) -> dict[str, Any]:
        """Arguments that build a posterior of this shape. `weights` holds what it has learnt."""
        return {"features": self.table, "noise": self.noise}


def is_built_in(posterior: object) -> TypeGuard[Conjugate]:
    """Whether kernels can stand in for the posterior's methods, which a subclass may replace."""
    return type(posterior) in (BetaBernoulli, Gaussian, LinearGaussian)


def _square_root(spread: ArrayLike, size: int) -> Floats:
    values = as_floats(spread, "prior[1]")
    if values.ndim < 2:
        return np.diag(broadcast(values, "prior[1]", (size,), positive=True))
    if values.shape == (size, size) and abs(values - values.T).max() <= 1e-8 * abs(values).max():
        variances, directions = np.linalg.eigh(values)
        if variances[0] >= -1e-10 * variances[-1]:
            return np.asarray((directions * np.sqrt(variances.clip(0))).T)
    raise InputError(f"prior[1] must be a symmetric, positive semi-definite {size} x {size} matrix")
