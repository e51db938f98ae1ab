"""The problems that a config for ``fewbits explore`` can name."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from fewbits import explore
from fewbits.arrays import Floats
from fewbits.errors import InputError
from fewbits.explore.checks import check_size
from fewbits.explore.posteriors import Conjugate
from fewbits.mdp import MDP
from fewbits.runs.config import Config
from fewbits.runs.task_specs import Count, TaskSpec
from fewbits.tables import read_table

Amount = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class Setting:
    """A problem made concrete: the agents' prior, and each run's true means or MDP."""

    title: str
    prior: Conjugate | explore.DirichletNormalGamma
    truths: Floats | Sequence[MDP]
    from_prior: bool
    horizon: int | None = None
    noise: float = 0.0


class Problem(Config):
    """One `[[problems]]` table.

    `spectrum` lists the distortions at which to run BLASTS or VSRL on the first `spectrum_runs`
    runs. By default they are scaled to the problem, and an empty list skips them.
    """

    episodic: ClassVar[bool] = False

    kind: str
    name: str | None = None
    runs: int = Field(default=20, ge=2, le=1_000_000)
    steps: Count = 1000
    spectrum: tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...] | None = None
    spectrum_runs: int = Field(default=10, ge=2)

    @abstractmethod
    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""

    def _drawn_from(self, prior: Conjugate, title: str, rng: np.random.Generator) -> Setting:
        return Setting(f"{prior.arms:,} {title}", prior, prior.sample(self.runs, rng), True)


class Bernoulli(Problem):
    """Arms whose chances are drawn from a beta `prior`, which the agents know."""

    kind: Literal["bernoulli"] = "bernoulli"
    arms: Count = 100
    prior: tuple[float, float] = (1.0, 1.0)

    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""
        return self._drawn_from(explore.BetaBernoulli(self.arms, self.prior), "Bernoulli arms", rng)


class Gaussian(Problem):
    """Arms whose means are drawn from a normal `prior`, which the agents know."""

    kind: Literal["gaussian"] = "gaussian"
    arms: Count = 100
    prior: tuple[float, float] = (0.0, 1.0)
    noise: float = 1.0

    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""
        prior = explore.Gaussian(self.arms, self.prior, self.noise)
        return self._drawn_from(prior, "Gaussian arms", rng)


class Linear(Problem):
    """Arms with random features of unit length, and standard normal weights drawn for each run."""

    kind: Literal["linear"] = "linear"
    arms: Count = 100
    features: Count = 10
    noise: float = 1.0

    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""
        check_size("arms x features", self.arms, self.features)
        features = rng.standard_normal((self.arms, self.features))
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        prior = explore.LinearGaussian(features, noise=self.noise)
        return self._drawn_from(prior, f"arms with {self.features} features", rng)


class Counts(Problem):
    """Bernoulli arms from a table with a row for each. A run draws `arms` rows, or takes them all.

    An arm's chance is the sum of its `successes` columns, over that of its `trials` columns, or
    over its successes and `failures` together.
    """

    kind: Literal["counts"] = "counts"
    path: Path
    successes: str | tuple[str, ...] = "successes"
    failures: str | tuple[str, ...] | None = None
    trials: str | tuple[str, ...] | None = None
    arms: Count | None = None
    prior: Literal["fitted"] | tuple[float, float] = "fitted"

    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""
        successes, trials = self._read()
        arms = self.arms or len(trials)
        if arms > len(trials):
            raise InputError(f"arms is {arms}, but {self.path.name} has {len(trials)} rows")
        check_size("runs x arms", self.runs, arms)
        chances = successes / trials
        means = np.array([rng.choice(chances, arms, replace=False) for _ in range(self.runs)])
        if self.prior == "fitted":
            prior, source = explore.BetaBernoulli.fit(successes, trials, arms=arms), "fitted "
        else:
            prior, source = explore.BetaBernoulli(arms, self.prior), ""
        belief = f"{source}prior Beta({prior.prior[0]:.3g}, {prior.prior[1]:.3g})"
        return Setting(f"{arms:,} arms from {self.path.name}, {belief}", prior, means, False)

    def _read(self) -> tuple[Floats, Floats]:
        if self.failures and self.trials:
            raise InputError("give failures or trials, not both")
        table = read_table(self.path)

        def total(names: str | tuple[str, ...], key: str) -> Floats:
            counts = np.zeros(len(table))
            for name in [names] if isinstance(names, str) else names:
                values = table.numbers(table.column(name, fix=f"name the columns in '{key}'"))
                for row in np.flatnonzero(values < 0)[:1]:
                    raise InputError(f"{table.where(int(row), name)} is negative; give a count")
                counts += values
            return counts

        successes = total(self.successes, "successes")
        if self.trials or (not self.failures and table.find("trials")):
            trials = total(self.trials or "trials", "trials")
        else:
            trials = successes + total(self.failures or "failures", "failures")
        for row in np.flatnonzero((trials == 0) | (successes > trials))[:1]:
            raise InputError(
                f"{table.where(int(row))} has {successes[row]:g} successes in {trials[row]:g} "
                "trials, which gives no chance of success; correct it or remove the row"
            )
        return successes, trials


class Episodic(Problem):
    """The keys of an MDP. `steps` counts episodes; `information_ratio` is for VSRL's bound."""

    episodic = True

    steps: Count = 500
    horizon: Count = 20
    noise: Amount = 0.0
    concentration: float | None = None
    reward_prior: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    information_ratio: Amount | None = None

    def _repeated(self, task: MDP, horizon: int) -> Setting:
        prior = explore.DirichletNormalGamma.for_task(
            task, concentration=self.concentration, reward_prior=self.reward_prior
        )
        title = f"{task.name or 'MDP'}, {task.n_states:,} states, horizon {horizon}"
        return Setting(title, prior, [task] * self.runs, False, horizon, self.noise)


class RiverSwim(Episodic):
    """See `explore.river_swim`."""

    kind: Literal["river_swim"] = "river_swim"
    states: Count = 6

    def build(self, rng: np.random.Generator) -> Setting:
        """Build the task."""
        return self._repeated(explore.river_swim(self.states), self.horizon)


class DeepSea(Episodic):
    """See `explore.deep_sea`. Its size is its `horizon`."""

    kind: Literal["deep_sea"] = "deep_sea"
    horizon: Count = 5

    def build(self, rng: np.random.Generator) -> Setting:
        """Build the task."""
        return self._repeated(explore.deep_sea(self.horizon, rng), self.horizon)


class ChainProduct(Episodic):
    """See `explore.chain_product`."""

    kind: Literal["chain_product"] = "chain_product"
    horizon: Count = 10
    chains: Count = 3
    length: Count = 3
    bonus: float = 0.01

    def build(self, rng: np.random.Generator) -> Setting:
        """Build the task."""
        task = explore.chain_product(self.chains, self.length, self.bonus)
        return self._repeated(task, self.horizon)


class Task(Episodic):
    """Any one `task` that ``fewbits transfer`` accepts. Agents see states, not observations."""

    kind: Literal["task"] = "task"
    task: TaskSpec

    def build(self, rng: np.random.Generator) -> Setting:
        """Build the task."""
        tasks = self.task.build(rng)
        if len(tasks) != 1:
            raise InputError(f"task gives {len(tasks)} tasks; write a problem for each")
        return self._repeated(tasks[0], self.horizon)


class RandomMdp(Episodic):
    """MDPs drawn from the agents' own prior, so that the regret is Bayesian regret."""

    kind: Literal["random_mdp"] = "random_mdp"
    states: Count = 5
    actions: Count = 3
    horizon: Count = 10
    noise: Amount = 0.1
    reward_prior: tuple[float, float, float, float] = (0.5, 0.5, 100.0, 1.0)

    def build(self, rng: np.random.Generator) -> Setting:
        """Draw the runs' true problems."""
        size = self.states, self.actions
        check_size("runs x states x actions x states", self.runs, *size, self.states)
        prior = explore.DirichletNormalGamma(*size, self.concentration, self.reward_prior)
        tasks = [prior.sample(np.eye(1, self.states)[0], rng) for _ in range(self.runs)]
        title = f"Random MDPs, {self.states:,} states, horizon {self.horizon}"
        return Setting(title, prior, tasks, True, self.horizon, self.noise)


ProblemSpec = Annotated[
    Bernoulli | Gaussian | Linear | Counts | RiverSwim | DeepSea | ChainProduct | Task | RandomMdp,
    Field(discriminator="kind"),
]
