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

Estimator = Literal["hutter", "plugin", "corrected"]
ESTIMATORS: dict[str, Callable[[Ints], Floats]] = {
    "hutter": estimators.hutter_information,
    "plugin": estimators.plugin_information,
    "corrected": estimators.corrected_information,
}
MEASURES = ("complexity", "reward", "frontier_reward", "shortfall")

SMOOTHING = 0.5
"""Trials added to each state before resampling, so that a perfect score has an interval too."""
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
    optimum = best_at(counts.sum(axis=2).astype(float), trials.reward_tables, complexity)
    values = (complexity, reward, optimum.rewards, optimum.rewards - reward)
    columns = dict(zip(MEASURES, values, strict=True))
    columns |= {f"complexity_{name}": estimate for name, estimate in estimates.items()}
    if batch.resamples:
        columns |= _uncertainty(batch, counts, optimum.policies, columns)
    return pd.DataFrame(columns)


def _uncertainty(
    batch: Batch, counts: Ints, optimal: Floats, observed: dict[str, Floats]
) -> dict[str, Floats]:
    """Replay each group's own states under three policies, and measure every replay alike."""
    rng, trials = np.random.default_rng(batch.rng), batch.trials
    visits = counts.sum(axis=2)
    frontiers = trace_frontiers(visits.astype(float), trials.reward_tables)
    luck = np.sqrt(trials.luck() / trials.sizes)[:, None]
    tails = (1 - batch.confidence) / 2, (1 + batch.confidence) / 2

    def replay(tables: Ints) -> dict[str, Floats]:
        complexity = ESTIMATORS[batch.estimator](tables)
        reward = np.einsum("grsa,gsa->gr", tables, trials.reward_tables) / trials.sizes[:, None]
        reward += luck * rng.standard_normal(reward.shape)
        frontier = frontiers.at(complexity)
        return dict(zip(MEASURES, (complexity, reward, frontier, frontier - reward), strict=True))

    columns = {}
    offered = (trials.action_slots.codes >= 0) | counts.any(axis=1)
    own = conditional(counts + SMOOTHING * conditional(offered.astype(float))[:, None, :])
    for name, draws in replay(_play(visits, own, batch.resamples, rng)).items():
        # Resampling adds the estimator's bias a second time, so only its spread is used.
        spread = np.quantile(draws, tails, axis=1) - draws.mean(axis=1)
        columns[f"{name}_low"], columns[f"{name}_high"] = observed[name] + spread
    nulls = {
        "shuffle": replay(_shuffle(counts, batch.resamples, rng)),
        "optimal": replay(_play(visits, optimal, batch.resamples, rng)),
    }
    for null, replays in nulls.items():
        for name, draws in replays.items():
            columns[f"{name}_{null}"] = draws.mean(axis=1)
            limits = np.quantile(draws, tails, axis=1)
            columns[f"{name}_{null}_low"], columns[f"{name}_{null}_high"] = limits
    return {
        "excess_shortfall": observed["shortfall"] - columns["shortfall_optimal"],
        "p_shuffle": _p_value(observed["complexity"], nulls["shuffle"]["complexity"]),
        "p_optimal": _p_value(observed["shortfall"], nulls["optimal"]["shortfall"]),
    } | columns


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
