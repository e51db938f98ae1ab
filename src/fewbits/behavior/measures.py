"""Complexity, reward and shortfall of each group, with their intervals and nulls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fewbits.arrays import Floats, Ints, conditional
from fewbits.behavior.frontier import best_at, trace_frontiers
from fewbits.behavior.trials import Trials
from fewbits.information import estimators

Measures = dict[str, Floats]
Estimator = Literal["hutter", "plugin", "corrected"]
ESTIMATORS: dict[str, Callable[[Ints], Floats]] = {
    "hutter": estimators.hutter_information,
    "plugin": estimators.plugin_information,
    "corrected": estimators.corrected_information,
}
MEASURES = ("complexity", "reward", "frontier_reward", "shortfall")

SMOOTHING = 0.5
"""Trials added to each state before resampling, so that a perfect score has an interval too."""
MATCHING_ROUNDS = 2
MATCHING_REPLAYS = 32
LEAST_RATE = 1e-4
"""At a rate of exactly 0, any mixture of tied actions is optimal; just above it, one is."""
TIE = 1e-9


@dataclass(frozen=True)
class Batch:
    """Some groups, and how to measure them."""

    trials: Trials
    estimator: Estimator
    resamples: int = 0
    confidence: float = 0.95
    rng: np.random.Generator | None = None


def measure(batch: Batch) -> pd.DataFrame:
    """One row for each group of the batch."""
    trials = batch.trials
    counts = trials.counts()
    estimates = {name: estimate(counts) for name, estimate in ESTIMATORS.items()}
    complexity, reward = estimates[batch.estimator], trials.means(trials.rewards)
    frontier = best_at(counts.sum(axis=2), trials.reward_tables, complexity).rewards
    columns = _named(complexity, reward, frontier)
    columns |= {f"complexity_{name}": estimate for name, estimate in estimates.items()}
    if batch.resamples:
        columns |= _uncertainty(batch, counts, columns)
    return pd.DataFrame(columns)


def _named(complexity: Floats, reward: Floats, frontier: Floats) -> Measures:
    return dict(zip(MEASURES, (complexity, reward, frontier, frontier - reward), strict=True))


def _uncertainty(batch: Batch, counts: Ints, observed: Measures) -> Measures:
    """Replay each group's own states under three policies, and measure every replay alike."""
    rng, trials = np.random.default_rng(batch.rng), batch.trials
    visits, estimate = counts.sum(axis=2), ESTIMATORS[batch.estimator]
    frontiers = trace_frontiers(visits, trials.reward_tables)
    luck = np.sqrt(trials.luck() / trials.sizes)[:, None]

    def replay(tables: Ints) -> Measures:
        reward = np.einsum("grsa,gsa->gr", tables, trials.reward_tables) / trials.sizes[:, None]
        reward += luck * rng.standard_normal(reward.shape)
        complexity = estimate(tables)
        return _named(complexity, reward, frontiers.at(complexity))

    offered = (trials.action_slots.codes >= 0) | counts.any(axis=1)
    own = conditional(counts + SMOOTHING * conditional(offered.astype(float))[:, None, :])
    columns = _intervals(batch, observed, replay(_play(visits, own, batch.resamples, rng)))
    agent = _matched_agent(batch, visits, observed["complexity"], rng)
    shuffled = replay(_shuffle(counts, batch.resamples, rng))
    optimal = replay(_play(visits, agent, batch.resamples, rng))
    for null, replays in [("shuffle", shuffled), ("optimal", optimal)]:
        for name, draws in replays.items():
            prefix = f"{name}_{null}"
            columns[prefix] = draws.mean(axis=1)
            columns[f"{prefix}_low"], columns[f"{prefix}_high"] = _limits(draws, batch.confidence)
    # Read off the same interpolated frontier, a replay that equals the data ties with it.
    shortfall = frontiers.at(observed["complexity"][:, None])[:, 0] - observed["reward"]
    return {
        "excess_shortfall": observed["shortfall"] - columns["shortfall_optimal"],
        "p_shuffle": _p_value(observed["complexity"], shuffled["complexity"]),
        "p_optimal": _p_value(shortfall, optimal["shortfall"]),
    } | columns


def _intervals(batch: Batch, observed: Measures, replays: Measures) -> Measures:
    """The replays' spread around each estimate. Their mean would add the estimator's bias twice."""
    trials = batch.trials
    # Resampling within states loses a degree of freedom in each.
    widening = np.sqrt(trials.sizes / np.maximum(trials.sizes - trials.state_slots.sizes, 1))
    payoffs = np.concatenate([trials.rewards, trials.reward_tables.ravel()])
    possible = dict.fromkeys(["reward", "frontier_reward"], (payoffs.min(), payoffs.max()))
    possible["complexity"] = (-np.inf if batch.estimator == "corrected" else 0.0, np.inf)
    columns = {}
    for name, draws in replays.items():
        spread = widening * (_limits(draws, batch.confidence) - draws.mean(axis=1))
        spread = np.array([np.minimum(spread[0], 0.0), np.maximum(spread[1], 0.0)])
        limits = np.clip(observed[name] + spread, *possible.get(name, (-np.inf, np.inf)))
        columns[f"{name}_low"], columns[f"{name}_high"] = limits
    return columns


def _matched_agent(
    batch: Batch, visits: Ints, complexity: Floats, rng: np.random.Generator
) -> Floats:
    """The optimal policy whose complexity, as measured on these visits, is the group's on average.

    One whose true complexity were the group's estimate would be measured higher still, where
    sampling costs less, and an optimal subject would then look worse than this null.
    """
    tables, rates = batch.trials.reward_tables, complexity
    for _ in range(MATCHING_ROUNDS):
        policies = best_at(visits, tables, np.maximum(rates, LEAST_RATE)).policies
        measured = ESTIMATORS[batch.estimator](_play(visits, policies, MATCHING_REPLAYS, rng))
        rates = np.maximum(rates, LEAST_RATE) + complexity - measured.mean(axis=1)
    return best_at(visits, tables, np.maximum(rates, LEAST_RATE)).policies


def _limits(draws: Floats, confidence: float) -> Floats:
    """Plotting positions i / (n + 1) keep the stated level with few draws."""
    tails = (1 - confidence) / 2, (1 + confidence) / 2
    return np.asarray(np.quantile(draws, tails, axis=1, method="weibull"))


def _play(visits: Ints, policies: Floats, replays: int, rng: np.random.Generator) -> Ints:
    """(groups, replays, states, actions): the counts of a policy on the same visits."""
    # With replays innermost, NumPy sets up each state's sampler once.
    policies = conditional(policies, fallback=1 / policies.shape[2])
    drawn = rng.multinomial(visits[:, :, None], policies[:, :, None], size=(*visits.shape, replays))
    return np.ascontiguousarray(drawn.swapaxes(1, 2))


def _shuffle(counts: Ints, replays: int, rng: np.random.Generator) -> Ints:
    """The counts after shuffling actions against states, drawn cell by cell with no trials."""
    groups, states, actions = counts.shape
    tables = np.empty((states, actions, groups, replays), dtype=np.int64)
    urns = np.repeat(counts.sum(axis=1).T[:, :, None], replays, axis=2)
    for state, visits in enumerate(counts.sum(axis=2).T):
        wanted, others = np.repeat(visits[:, None], replays, axis=1), urns.sum(axis=0)
        for action in range(actions - 1):
            others -= urns[action]
            tables[state, action] = rng.hypergeometric(urns[action], others, wanted)
            wanted -= tables[state, action]
        tables[state, -1] = wanted
        urns -= tables[state]
    return np.ascontiguousarray(tables.transpose(2, 3, 0, 1))


def _p_value(observed: Floats, null: Floats) -> Floats:
    return np.asarray((1 + (null >= observed[:, None] - TIE).sum(axis=1)) / (1 + null.shape[1]))
