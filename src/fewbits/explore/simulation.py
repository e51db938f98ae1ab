"""Many runs of a bandit agent, on rewards that are the same for every agent."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewbits.arrays import Floats, Seed, as_count, as_floats, as_number
from fewbits.errors import InputError
from fewbits.explore.agent import Agent
from fewbits.explore.bandit import COIN_FLIPS, Trace
from fewbits.explore.checks import LARGEST, broadcast, check_size
from fewbits.explore.posteriors import BetaBernoulli, Gaussian, LinearGaussian
from fewbits.explore.streams import spawn, split
from fewbits.progress import Progress, silent

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Learning:
    """How an agent fared. Each array is (runs, steps); an episodic agent's step is an episode.

    Attributes:
        regret: The expected reward lost so far, against the best that the true problem allows.
        rewards: What the agent received.
        rate: The bits of its target at each step; None unless the agent compresses one.
        distortion: The target's expected distortion, likewise.
    """

    regret: Floats
    rewards: Floats
    rate: Floats | None
    distortion: Floats | None

    def to_frame(self) -> "pd.DataFrame":
        """A row for each step: the means over runs, and a 95% interval for the mean regret."""
        import pandas as pd

        mean, margin = mean_and_margin(self.regret)
        table = pd.DataFrame({"step": np.arange(1, len(mean) + 1), "regret": mean})
        table = table.assign(low=mean - margin, high=mean + margin)
        if self.rate is not None and self.distortion is not None:
            return table.assign(rate=self.rate.mean(0), distortion=self.distortion.mean(0))
        return table

    def __repr__(self) -> str:
        (runs, steps), (mean, margin) = self.regret.shape, mean_and_margin(self.regret[:, -1])
        interval = f" +- {margin:.3g}" if runs > 1 else ""
        return f"{type(self).__name__}({runs:,} runs of {steps:,}, regret {mean:.4g}{interval})"


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Learning):
    """`Learning` on a bandit, with the `arms` that were played."""

    arms: NDArray[np.int32]


def simulate(
    agent: Agent,
    means: ArrayLike,
    steps: int,
    *,
    noise: float | None = None,
    rng: Seed = None,
    progress: Progress = silent,
) -> Simulation:
    """Run a copy of the agent on each bandit, and measure its regret. The agent is not changed.

    Args:
        agent: Each run starts from what it now believes.
        means: (runs, arms), or (arms,) for one run: each arm's true mean reward.
        steps: The length of a run, which is also the horizon of an agent that was given none.
        noise: The standard deviation of normal rewards. By default it is a Gaussian posterior's
            own, and with any other posterior rewards are 0 or 1.
        rng: Seeds the agent's choices and the rewards. With one seed, the n-th pull of an arm in
            a run pays the same for every agent.
        progress: Told of each finished run.
    """
    if not isinstance(agent, Agent):
        raise InputError(f"agent must be a bandit agent, such as Thompson(...), not {agent!r}")
    steps = as_count(steps, "steps")
    truth = _as_means(means, agent.arms)
    noise = _as_noise(noise, agent, truth)
    shape = len(truth), steps
    check_size("runs x steps", *shape)
    arms, rewards, regret = np.empty(shape, np.int32), np.empty(shape), np.empty(shape)
    rate, distortion = np.zeros((2, len(truth), steps if agent.compresses else 0))
    for run, (own, nature) in enumerate(spawn(rng, len(truth), 2)):
        bandit = truth[run], noise, split(nature, agent.arms)
        trace = Trace(arms[run], rewards[run], rate[run], distortion[run])
        agent.fork(own, steps).play(bandit, trace)
        np.cumsum((truth[run].max() - truth[run]).take(arms[run]), out=regret[run])
        progress("Simulating", run + 1, len(truth))
    if agent.compresses:
        return Simulation(regret, rewards, rate, distortion, arms)
    return Simulation(regret, rewards, None, None, arms)


def mean_and_margin(values: Floats) -> tuple[Floats, Floats]:
    """The mean over the first axis, and half the width of Student's 95% interval for it."""
    from scipy.special import stdtrit

    runs, mean = len(values), values.mean(axis=0)
    if runs < 2:
        return mean, mean * np.nan
    return mean, stdtrit(runs - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(runs)


def _as_means(means: ArrayLike, arms: int) -> Floats:
    truth = np.atleast_2d(as_floats(means, "means"))
    if truth.shape[1:] != (arms,):
        raise InputError(f"means has shape {truth.shape}; give (runs, {arms}) for this agent")
    return broadcast(truth, "means", truth.shape)


def _as_noise(noise: float | None, agent: Agent, truth: Floats) -> float:
    if noise is not None:
        if isinstance(agent.posterior, BetaBernoulli):
            raise InputError("noise makes rewards other than 0 or 1; use a Gaussian posterior")
        return as_number(noise, "noise", low=0, high=LARGEST)
    if isinstance(agent.posterior, Gaussian | LinearGaussian):
        return agent.posterior.noise
    for run, arm in np.argwhere((truth < 0) | (truth > 1))[:1]:
        raise InputError(
            f"means[{run}, {arm}] is {truth[run, arm]:g}, which is no chance of a reward of 1; "
            "for normal rewards use a Gaussian posterior, or give noise= with your own"
        )
    return COIN_FLIPS
