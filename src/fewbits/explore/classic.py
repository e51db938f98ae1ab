"""Thompson sampling, its satisficing form, and the baselines to compare any agent with."""

import math
from typing import Any

import numpy as np

from fewbits.arrays import Bools, Floats, Seed, as_count, as_number
from fewbits.errors import InputError
from fewbits.explore import scoring
from fewbits.explore.agent import Agent
from fewbits.explore.bandit import Bandit, Trace
from fewbits.explore.checks import LARGEST, broadcast
from fewbits.explore.posteriors import Gaussian, LinearGaussian, Posterior, is_built_in
from fewbits.explore.streams import word

_SCORES_AT_ONCE = 1_000_000
_SAMPLES_FOR_MEAN = 256


class _Scorer(Agent):
    """Scores the arms, by one posterior sample unless told otherwise, and plays one of the best."""

    rule: scoring.Rule = (scoring.SAMPLE, 0.0, 0.0, False)

    def play(self, bandit: Bandit, trace: Trace) -> None:
        if not is_built_in(self.posterior):
            super().play(bandit, trace)
            return
        mask = self._considered(self._everything)
        history = self.tally, self.observed, self.stream
        scoring.play(self.rule, self.posterior.belief, mask, *history, bandit, *trace[:2])
        self.observed += len(trace.arms)

    def _choose(self, mask: Bools) -> int:
        mask = self._considered(mask)
        scores, work = self._scores(1, mask)[0], np.empty(len(mask), np.int64)
        return scoring.pick(self.rule, scores, mask, self.tally, self.stream, work)

    def _policy(self, mask: Bools, draws: int) -> Floats:
        mask, shares = self._considered(mask), np.zeros(len(mask))
        draws = draws if self.rule[0] == scoring.SAMPLE else 1
        block = 1 + _SCORES_AT_ONCE // len(mask)
        for done in range(0, draws, block):
            scores = self._scores(min(block, draws - done), mask)
            scoring.add_shares(self.rule, scores, mask, self.tally, shares)
        return shares / draws

    def _scores(self, count: int, mask: Bools) -> Floats:
        return self._sample(count, mask)

    def _considered(self, mask: Bools) -> Bools:
        return mask


class Thompson(_Scorer):
    """Plays each arm with the probability that it is the best: the best arm of one sample.

    Args:
        posterior: A built-in posterior, or any object with `sample` and `update`.
        rng: The seed of the agent's choices.
    """


class SatisficingThompson(_Scorer):
    """Plays an arm within `tolerance` of the best in one posterior sample.

    Args:
        tolerance: The shortfall in mean reward that is good enough.
        choice: "earliest" plays the first such arm that was ever tried, and the sample's best if
            there is none (Russo and Van Roy). "uniform" plays any of them with equal chance.
    """

    def __init__(
        self,
        posterior: Posterior,
        tolerance: float = 0.05,
        *,
        choice: str = "earliest",
        rng: Seed = None,
    ) -> None:
        super().__init__(posterior, rng=rng)
        if choice not in ("earliest", "uniform"):
            raise InputError(f"choice must be 'earliest' or 'uniform', not {choice!r}")
        slack = as_number(tolerance, "tolerance", low=0, high=LARGEST)
        self.rule = (scoring.SAMPLE, 0.0, slack, choice == "earliest")

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"tolerance": self.rule[2], "choice": "earliest" if self.rule[3] else "uniform"}


class SubsampledThompson(_Scorer):
    """Thompson sampling on a random few of the arms, the same few throughout.

    Args:
        size: How many. The default is the square root of the horizon.
        horizon: The number of steps in all. `simulate` supplies it. Without one, the default size
            starts at 10 and grows with the square root of the rewards seen.
    """

    state = (*Agent.state, "ranks")

    def __init__(
        self,
        posterior: Posterior,
        size: int | None = None,
        *,
        horizon: int | None = None,
        rng: Seed = None,
    ) -> None:
        self.ranks = np.zeros(0)
        super().__init__(posterior, rng=rng)
        self.size = None if size is None else as_count(size, "size")
        self.horizon = None if horizon is None else as_count(horizon, "horizon")

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"size": self.size, "horizon": self.horizon}

    def _considered(self, mask: Bools) -> Bools:
        size = self.size or round(math.sqrt(self.horizon or max(self.observed, 100)))
        if size >= np.count_nonzero(mask):
            return mask
        last = np.partition(self.ranks[mask], size - 1)[size - 1]
        return np.asarray(mask & (self.ranks <= last))

    def _count_arms(self) -> None:
        super()._count_arms()
        fresh = np.random.SFC64(word(self.stream)).random_raw(self.arms - len(self.ranks))
        self.ranks = np.concatenate([self.ranks, fresh])

    def _restart(self, steps: int) -> None:
        self.horizon = self.horizon or self.observed + steps
        if self.observed == 0:
            self.ranks = np.zeros(0)
            self._count_arms()


class Greedy(_Scorer):
    """Plays the arm of highest posterior mean, breaking ties at random."""

    rule = (scoring.MEAN, 0.0, 0.0, False)

    def _scores(self, count: int, mask: Bools) -> Floats:
        if hasattr(self.posterior, "mean") and callable(self.posterior.mean):
            return broadcast(self.posterior.mean(), "posterior.mean()", mask.shape)[None]
        return np.array([self._sample(_SAMPLES_FOR_MEAN, mask).mean(axis=0)])


class Ucb(_Scorer):
    """UCB1: tries every arm, then plays the highest `average + width * sqrt(2 ln t / pulls)`.

    Args:
        width: By default 1, which suits rewards in [0, 1], or twice a Gaussian posterior's noise.
    """

    def __init__(
        self, posterior: Posterior, width: float | None = None, *, rng: Seed = None
    ) -> None:
        super().__init__(posterior, rng=rng)
        if width is None:
            width = 2 * posterior.noise if isinstance(posterior, Gaussian | LinearGaussian) else 1.0
        self.rule = (scoring.OPTIMISM, as_number(width, "width", low=0, high=LARGEST), 0.0, False)

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"width": self.rule[1]}

    def _scores(self, count: int, mask: Bools) -> Floats:
        scores = np.empty((1, len(mask)))
        scoring.optimism(self.tally, self.observed, self.rule[1], scores[0])
        return scores
