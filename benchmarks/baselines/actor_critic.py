"""The cost-sensitive actor-critic as it is usually written: a NumPy loop over trials, and SciPy."""

import numpy as np
from scipy import optimize

BOUNDS = {"beta": (0.1, 30), "actor_rate": (0, 1), "critic_rate": (0, 1), "prior_rate": (0, 1)}


def log_likelihood(
    blocks, beta, actor_rate, critic_rate, prior_rate, beta_rate=0, capacity=None, aspiration=None
):
    """`blocks` lists (states, actions, rewards, number of actions). Capacity is in bits."""
    total, first_beta = 0.0, beta
    for states, actions, rewards, options in blocks:
        theta, values = np.zeros((states.max() + 1, options)), np.zeros(states.max() + 1)
        prior, onehot = np.full(options, 1 / options), np.eye(options)
        beta, mean_cost, mean_reward = first_beta, 0.0, 0.0
        for state, action, reward in zip(states, actions, rewards, strict=True):
            log_prior = np.log(np.maximum(prior, 1e-12))
            logits = beta * theta[state] + log_prior
            logits -= logits.max()
            log_policy = logits - np.log(np.exp(logits).sum())
            policy = np.exp(log_policy)
            total += log_policy[action]
            cost = log_policy[action] - log_prior[action]
            error = beta * reward - cost - values[state]
            theta[state] += actor_rate * error * beta * (onehot[action] - policy)
            values[state] += critic_rate * error
            prior += prior_rate * (policy - prior)
            if beta_rate:
                mean_cost += 0.01 * (cost - mean_cost)
                mean_reward += 0.01 * (reward - mean_reward)
                room = (
                    aspiration - mean_reward
                    if capacity is None
                    else capacity * np.log(2) - mean_cost
                )
                beta = min(max(beta + beta_rate * room, 0.1), 30)
    return total


def fit(blocks, starts, rng):
    """The best log likelihood that L-BFGS-B reaches from random, plausible starts."""

    def loss(values):
        with np.errstate(all="ignore"):
            return np.nan_to_num(-log_likelihood(blocks, *values), nan=1e30, posinf=1e30)

    origins = rng.uniform([1, 0.01, 0.02, 0], [4, 0.2, 0.5, 0.1], (starts, 4))
    bounds = list(BOUNDS.values())
    return -min(optimize.minimize(loss, x, method="L-BFGS-B", bounds=bounds).fun for x in origins)


def blocks_of(trials, by):
    """One subject's answered trials, from a table whose states and actions count from 0."""
    options = trials["action"].max() + 1
    return [
        (*(block[name].to_numpy() for name in ("state", "action", "reward")), options)
        for _, block in trials.groupby(by)
    ]
