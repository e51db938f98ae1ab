"""The study's table: a row for each target and level, with the verdicts drawn from its numbers."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fewbits.arrays import Bools, Floats, Seed
from fewbits.errors import InputError
from fewbits.mdp import MDP
from fewbits.transfer.deployment import Deployment
from fewbits.transfer.experts import expert_of
from fewbits.transfer.frozen import Frozen

Rule = Literal["score", "return"]
Batch = Sequence[tuple[MDP, Floats | None]]
"""Targets, each with its own expert or None."""

VALIDATION, HELD_OUT = "validation", "held-out"
LEAST_SOURCE_SCORE = 0.5
SHARE_KEPT = 0.9
CAUSES = {
    "lost_to_unseen": "unseen observations",
    "lost_to_conflict": "conflicting actions",
    "lost_to_compression": "compression",
}
NO_TWIN = "no source has this target's states, observation map and discount"

_FIRST = ["target", "name", "family", "split", "level", "beta", "rate", "relevance", "excess"]
_OUTCOME = ["source_score", "target_return", "target_score", "noise_score", "success", "cause"]


def measure(frozen: Frozen, batch: Batch) -> pd.DataFrame:
    """The columns that depend on the target, with L consecutive rows for each."""
    targets = [Deployment(frozen, expert_of(task, policy)).columns() for task, policy in batch]
    n_levels = len(frozen.levels)
    columns = {name: np.array([target[name] for target in targets]) for name in targets[0]}
    return pd.DataFrame(
        {name: v.ravel() if v.ndim == 2 else v.repeat(n_levels) for name, v in columns.items()}
    )


def assemble(
    frozen: Frozen, targets: Sequence[MDP], measured: pd.DataFrame, rule: Rule, rng: Seed
) -> pd.DataFrame:
    """Join the targets' columns to the levels', and add the split and the verdicts."""
    families = [task.family or "targets" for task in targets]
    scored = measured["target_score"].notna().to_numpy()[:: len(frozen.levels)]
    who = pd.DataFrame(
        {
            "target": np.arange(len(targets)),
            "name": [task.name or f"target {index}" for index, task in enumerate(targets)],
            "family": families,
            "split": split_targets(families, scored, rng),
        }
    )
    table = pd.concat([who.merge(pd.DataFrame(frozen.columns), how="cross"), measured], axis=1)
    table["success"] = succeeds(table, "target_return", rule)
    table["cause"] = _causes(table, rule)
    _judge_bounds(table)
    leading = _FIRST + _OUTCOME
    return table[leading + [name for name in table.columns if name not in leading]]


def check_rule(rule: str) -> None:
    """Refuse an unknown rule of success."""
    if rule not in get_args(Rule):
        raise InputError(f"rule must be one of {', '.join(get_args(Rule))}, not {rule!r}")


def succeeds(table: pd.DataFrame, returns: str, rule: Rule) -> "pd.Series[bool]":
    """Whether the returns in a column count as successful transfer. With no score, they do not."""
    scored = table["target_score"].notna()
    if rule == "return":
        return scored & (table[returns] >= SHARE_KEPT * table["source_return"])
    blind = table["blind_return"]
    score = (table[returns] - blind) / (table["optimal_return"] - blind)
    source = table["source_score"]
    return scored & (source >= LEAST_SOURCE_SCORE) & (score >= SHARE_KEPT * source)


def split_targets(families: Sequence[str], scored: Bools, rng: Seed) -> list[str]:
    """Deal each family's targets, in random order, to validation and held-out by turns."""
    shuffled = np.random.default_rng(rng).random(len(families))
    order = np.lexsort((shuffled, np.array(families), ~scored))
    return [(VALIDATION, HELD_OUT)[turn % 2] for turn in np.argsort(order)]


def _causes(table: pd.DataFrame, rule: Rule) -> list[str]:
    largest = np.array(list(CAUSES.values()))[table[list(CAUSES)].to_numpy().argmax(axis=1)]
    weak = ~(table["source_score"] >= LEAST_SOURCE_SCORE) & (rule == "score")
    conditions = [table["target_score"].isna(), table["success"], weak]
    return list(np.select(conditions, ["no score", "", "weak on the sources"], largest))


def _judge_bounds(table: pd.DataFrame) -> None:
    extent = table["optimal_return"] - table["worst_return"]
    table["proved_return"] = np.fmax(
        np.maximum(table["expert_return"] - table["regret_bound"], table["worst_return"]),
        table["drift_source_return"] - table["drift_bound"],
    )
    table["regret_bound_vacuous"] = table["regret_bound"] > extent
    table["drift_bound_vacuous"] = table["drift_bound"] > extent
    table["drift_note"] = np.where(table["drift_source"] < 0, NO_TWIN, "")
