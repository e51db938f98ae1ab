"""The agents of `fewbits.explore` as plain NumPy loops. The tests compare regrets with them too."""

import numpy as np

ITERATIONS = 20
"""Blahut-Arimoto steps for each decision: far too few to converge, which favours the baseline."""


def bandit_regret(choose, means, steps, rng):
    """The final regret of a beta-Bernoulli agent, where `choose(wins, losses, rng)` is an arm."""
    wins, losses = np.ones((2, len(means)))
    shortfall, regret = means.max() - means, 0.0
    for _ in range(steps):
        arm = choose(wins, losses, rng)
        (wins if rng.random() < means[arm] else losses)[arm] += 1
        regret += shortfall[arm]
    return regret


def thompson(wins, losses, rng):
    return rng.beta(wins, losses).argmax()


def blasts(wins, losses, rng, beta=1000.0, samples=64, iterations=ITERATIONS):
    # A ratio of gammas is faster than rng.beta on this many draws.
    drawn, against = (rng.standard_gamma(x, size=(samples, len(x))) for x in (wins, losses))
    drawn /= drawn + against
    return _compress((drawn.max(axis=1, keepdims=True) - drawn) ** 2, beta, iterations, rng)


def episodic_regret(task, horizon, episodes, rng, beta=None, samples=1):
    """The final regret of PSRL, or with `beta` of VSRL under the Q* distortion."""
    states, actions = task.rewards.shape
    moves = task.transitions.toarray().reshape(states, actions, states)
    thresholds, every = moves.cumsum(axis=2), np.arange(states)
    best = task.start @ _plan(moves[None], task.rewards[None], horizon)[0, 0].max(axis=1)
    counts = np.full(moves.shape, 1 / states)
    mean, weight, shape, rate = np.ones((4, states, actions))
    regret = 0.0
    for _ in range(episodes):
        drawn = rng.standard_gamma(counts, size=(samples, *counts.shape))
        precision = rng.gamma(shape, 1 / rate, size=(samples, states, actions))
        rewards = mean + rng.standard_normal(precision.shape) / np.sqrt(precision * weight)
        q = _plan(drawn / drawn.sum(axis=3, keepdims=True), rewards, horizon)
        chosen = 0
        if beta is not None:
            flat = q.reshape(samples, -1)
            distortion = np.abs(flat[:, None] - flat).max(axis=2) ** 2
            chosen = _compress(distortion, beta, ITERATIONS, rng)
        policy, values = q[chosen].argmax(axis=2), np.zeros(states)
        for choice in policy[::-1]:
            values = task.rewards[every, choice] + moves[every, choice] @ values
        regret += best - task.start @ values
        state = task.start.cumsum().searchsorted(rng.random())
        for choice in policy:
            pair = state, choice[state]
            state = thresholds[pair].searchsorted(rng.random())
            counts[pair][state] += 1
            surprise = task.rewards[pair] - mean[pair]
            rate[pair] += weight[pair] * surprise**2 / (2 * (weight[pair] + 1))
            weight[pair] += 1
            shape[pair] += 0.5
            mean[pair] += surprise / weight[pair]
    return regret


def _plan(moves, rewards, horizon):
    samples, states, actions = rewards.shape
    q, values = np.empty((samples, horizon, states, actions)), np.zeros((samples, states))
    for step in reversed(range(horizon)):
        q[:, step] = rewards + (moves @ values[:, None, :, None])[..., 0]
        values = q[:, step].max(axis=2)
    return q


def _compress(distortion, beta, iterations, rng):
    affinity = np.exp(-np.minimum(beta * distortion, 100))  # The cap avoids slow denormals.
    marginal = np.full(affinity.shape[1], 1 / affinity.shape[1])
    for _ in range(iterations):
        marginal *= (1 / (affinity @ marginal)) @ affinity / len(affinity)
    row = (marginal * affinity[rng.integers(len(affinity))]).cumsum()
    return row.searchsorted(rng.random() * row[-1])
