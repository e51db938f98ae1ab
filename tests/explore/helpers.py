import numpy as np
from scipy import stats

from fewbits import explore

SURPRISE = 1e-3
"""A statistical test fails below this p-value."""

BANDIT_AGENTS = {
    "thompson": explore.Thompson,
    "earliest": explore.SatisficingThompson,
    "uniform": lambda p, **k: explore.SatisficingThompson(p, 0.1, choice="uniform", **k),
    "subsampled": lambda p, **k: explore.SubsampledThompson(p, 4, **k),
    "greedy": explore.Greedy,
    "ucb": explore.Ucb,
    "blasts": lambda p, **k: explore.Blasts(p, horizon=500, **k),
    "blasts rate": lambda p, **k: explore.Blasts(p, rate=0.5, **k),
    "ids": explore.Ids,
    "blaids": lambda p, **k: explore.Blaids(p, distortion=1e-3, **k),
}

POSTERIORS = {
    "beta": lambda: explore.BetaBernoulli(6, (0.5, 2.0)),
    "gaussian": lambda: explore.Gaussian(6, (0.5, 0.3), noise=0.5),
    "linear": lambda: explore.LinearGaussian(np.random.default_rng(0).random((6, 3)), noise=0.5),
}


class Coins:
    """A user's own posterior: beta-Bernoulli in NumPy."""

    def __init__(self, arms):
        self.counts = np.ones((2, arms))

    def sample(self, count, rng):
        return rng.beta(*self.counts, size=(count, self.counts.shape[1]))

    def update(self, arm, reward):
        if reward not in (0, 1):
            raise ValueError("not a coin")
        self.counts[1 - int(reward), arm] += 1


def play_bandit(agent, steps):
    """Arms chosen under rewards that follow a fixed pattern."""
    arms = []
    for _ in range(steps):
        arms.append(agent.act())
        agent.update(arms[-1], (agent.observed * 7 + arms[-1]) % 10 < 2 + arms[-1])
    return arms


def play_mdp(agent, steps, states=4):
    """Actions chosen in a corridor, starting at its left end."""
    state, actions = 0, []
    for _ in range(steps):
        actions.append(agent.act(state))
        reached = min(max(state + 2 * actions[-1] - 1, 0), states - 1)
        agent.update(state, actions[-1], reached / states, reached)
        state = reached
    return actions


def assert_frequencies(choices, probabilities):
    counts = np.bincount(choices, minlength=len(probabilities))
    expected = probabilities / probabilities.sum() * len(choices)
    assert stats.chisquare(counts, expected).pvalue > SURPRISE


def assert_same_mean(first, second):
    assert stats.ttest_ind(first, second, equal_var=False).pvalue > SURPRISE
