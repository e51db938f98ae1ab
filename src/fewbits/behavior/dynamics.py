"""The models' trial-by-trial dynamics. One loop both scores choices and simulates them.

A trial's policy is set before its action is read or drawn, so a model sees past trials only.
"""

import math
from typing import NamedTuple

import numpy as np

from fewbits.arrays import Floats, Ints
from fewbits.jit import kernel

STATIC, DELTA, FIXED, CAPACITY, ASPIRATION = range(5)
PARAMETERS = (
    *("beta", "perseveration", "learning_rate", "actor_rate", "critic_rate", "prior_rate"),
    *("beta_rate", "capacity", "aspiration", "rt_base", "rt_cost", "rt_entropy", "rt_noise"),
)
PARAMETER_COUNT = len(PARAMETERS)

BETA_RANGE = (0.1, 30.0)
MEMORY = 5
"""Perseveration follows the actions of this many past trials, plus one count for each action."""
AVERAGING = 0.01
"""The rate of the running means of cost and reward, which start at 0."""
FLOOR = 1e-12
LN2 = math.log(2.0)
LOG_ROOT_TAU = math.log(math.tau) / 2


class Blocks(NamedTuple):
    """One subject's answered trials. Learning starts afresh in each block.

    Block b has the trials `bounds[b]:bounds[b + 1]`, `options[b]` actions, and the expected
    rewards `tables[b]`. An unknown response time is NaN.
    """

    bounds: Ints
    options: Ints
    tables: Floats
    states: Ints
    actions: Ints
    rewards: Floats
    log_times: Floats


class Chance(NamedTuple):
    """A simulation's draws for each trial: a uniform, a normal, and every action's reward."""

    picks: Floats
    jitters: Floats
    outcomes: Floats


NO_CHANCE = Chance(np.empty(0), np.empty(0), np.empty((0, 0)))


@kernel
def play(rule: int, values: Floats, blocks: Blocks, chance: Chance) -> float:
    """Return the log likelihood of `blocks`, first overwriting its trials if `chance` has draws.

    Every policy is proportional to `weight(a) * exp(beta * preference(s, a))`, and its cost is
    `log policy(a) - log prior(a)`. In the actor-critic the weight is the learned prior. Otherwise
    the prior is the share of recent actions, and the weight is that to the power `perseveration`.
    """
    first_beta, perseveration, learning_rate = values[0], values[1], values[2]
    actor_rate, critic_rate, prior_rate = values[3], values[4], values[5]
    beta_rate, capacity, aspiration = values[6], values[7] * LN2, values[8]
    base, per_cost, per_entropy, noise = values[9], values[10] / LN2, values[11] / LN2, values[12]
    bounds, options, tables, states, actions, rewards, log_times = blocks
    picks, jitters, outcomes = chance
    simulating, timed, critic = len(picks) > 0, noise > 0, rule >= FIXED
    _, state_count, width = tables.shape
    preferences, worth = np.empty((state_count, width)), np.empty(state_count)
    policy, weights, recent = np.empty(width), np.empty(width), np.empty(width, np.int64)
    powers = np.empty(MEMORY + 1)
    for count in range(MEMORY + 1):
        powers[count] = (count + 1.0) ** perseveration
    log_noise = math.log(noise) + LOG_ROOT_TAU if timed else 0.0
    total = 0.0
    for block in range(len(options)):
        first, offered = bounds[block], options[block]
        beta, mean_cost, mean_reward = first_beta, 0.0, 0.0
        for a in range(offered):
            weights[a], recent[a] = 1.0 / offered if critic else 1.0, 0
            for s in range(state_count):
                preferences[s, a] = tables[block, s, a] if rule == STATIC else 0.0
                worth[s] = 0.0
        for t in range(first, bounds[block + 1]):
            s = states[t]
            top = preferences[s, 0]
            for a in range(1, offered):
                top = max(top, preferences[s, a])
            mass = 0.0
            for a in range(offered):
                policy[a] = weights[a] * math.exp(beta * (preferences[s, a] - top))
                mass += policy[a]
            scale = 1.0 / mass
            for a in range(offered):
                policy[a] *= scale

            if simulating:
                actions[t], left = offered - 1, picks[t]
                for a in range(offered):
                    left -= policy[a]
                    if left < 0:
                        actions[t] = a
                        break
                rewards[t] = outcomes[t, actions[t]]
            action, reward = actions[t], rewards[t]
            cost = beta * (preferences[s, action] - top) - math.log(mass)
            log_policy = cost + math.log(weights[action])
            total += log_policy

            if timed:
                if not critic:
                    seen = min(t - first, MEMORY) + offered
                    cost = log_policy - math.log((recent[action] + 1.0) / seen)
                entropy = 0.0
                for a in range(offered):
                    entropy -= policy[a] * math.log(max(policy[a], 1e-300))
                log_time = math.log(base + per_cost * abs(cost) + per_entropy * entropy)
                if simulating:
                    log_times[t] = log_time + noise * jitters[t]
                if not math.isnan(log_times[t]):
                    total -= ((log_times[t] - log_time) / noise) ** 2 / 2 + log_noise + log_times[t]

            if critic:
                surprise = beta * reward - cost - worth[s]
                worth[s] += critic_rate * surprise
                push = actor_rate * surprise * beta
                preferences[s, action] += push
                for a in range(offered):
                    preferences[s, a] -= push * policy[a]
                    weights[a] = max(weights[a] + prior_rate * (policy[a] - weights[a]), FLOOR)
                if rule != FIXED:
                    mean_cost += AVERAGING * (cost - mean_cost)
                    mean_reward += AVERAGING * (reward - mean_reward)
                    room = capacity - mean_cost if rule == CAPACITY else aspiration - mean_reward
                    beta = min(max(beta + beta_rate * room, BETA_RANGE[0]), BETA_RANGE[1])
            else:
                preferences[s, action] += learning_rate * (reward - preferences[s, action])
                if t - first >= MEMORY:
                    oldest = actions[t - MEMORY]
                    recent[oldest] -= 1
                    weights[oldest] = powers[recent[oldest]]
                recent[action] += 1
                weights[action] = powers[recent[action]]
    return total


@kernel
def losses(
    rule: int, slots: Ints, scales: Floats, units: Floats, blocks: Blocks, chance: Chance
) -> Floats:
    """Minus the log likelihood at each row of `units`, places on the model's fitting scale."""
    values, result = np.zeros(PARAMETER_COUNT), np.empty(len(units))
    for row in range(len(units)):
        for i in range(len(slots)):
            low, high, bend = scales[0, i], scales[1, i], scales[2, i]
            share = math.expm1(bend * units[row, i]) / math.expm1(bend)
            values[slots[i]] = low + (high - low) * share
        loss = -play(rule, values, blocks, chance)
        result[row] = loss if loss < 1e30 else 1e30  # A runaway actor gives inf or NaN.
    return result
