"""What each rule of selection gives up, against the best candidate in hindsight."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from fewbits.arrays import Floats
from fewbits.mdp import evaluate_unchecked
from fewbits.transfer.experts import play
from fewbits.transfer.generalization.gaps import Samples
from fewbits.transfer.generalization.population import Population, Setting
from fewbits.transfer.generalization.selection import Features, Selector
from fewbits.transfer.intervals import mean_of

BY_EXCESS, BY_LIKELIHOOD, UNCOMPRESSED = RULES = ("excess", "likelihood", "uncompressed")
DIFFERENCE = "excess minus likelihood"
OUTCOMES = {"source_loss": 1, "target_score": -1}
"""Each outcome, with the sign that makes it a cost."""
MAX_PARTS = 6


def parts_of(observations: Sequence[Hashable]) -> Features:
    """If observations are short tuples: each part alone, and all but each part."""
    first = observations[0]
    width = len(first) if isinstance(first, tuple) else 0
    if not 2 <= width <= MAX_PARTS:
        return {}
    subsets = {f"part {part}": [part] for part in range(width)}
    if width > 2:
        subsets |= {f"all but part {i}": [j for j in range(width) if j != i] for i in range(width)}

    def read(label: Hashable, parts: list[int]) -> Hashable:
        whole = isinstance(label, tuple) and len(label) == width
        return tuple(label[part] for part in parts) if whole else label  # type: ignore[index]

    return {name: [read(label, parts) for label in observations] for name, parts in subsets.items()}


def try_selection(setting: Setting, selector: Selector, samples: Samples) -> pd.DataFrame:
    """A row for each repeat and candidate, with its true outcomes and the rules that chose it."""
    tables = []
    policies: list[Floats] = []
    for repeat in samples.repeats:
        rng = samples.rng(repeat)
        found = selector.select(setting.source.draw(samples.draws, rng)[0], rng)
        choices = (found.by_excess, found.by_likelihood, selector.levels - 1)
        flags = {f"by_{r}": found.table.index == at for r, at in zip(RULES, choices, strict=True)}
        tables.append(found.table.assign(repeat=repeat, **flags))
        policies.extend(found.policies)
    table = pd.concat(tables, ignore_index=True).assign(
        draws=samples.draws,
        source_loss=[setting.loss(policy, setting.source.regrets) for policy in policies],
        target_score=_mean_scores(setting.target, np.array(policies)),
    )
    return table[["draws", "repeat", *table.columns.drop(["draws", "repeat"])]]


def regrets_of(candidates: pd.DataFrame) -> pd.DataFrame:
    """Each rule's mean regret over the repeats, and the paired difference of the first two."""
    rows = []
    for draws, tried in candidates.set_index("repeat").groupby("draws"):
        for outcome, sign in OUTCOMES.items():
            cost = sign * tried[outcome]
            best = cost.groupby("repeat").min()
            regrets = {rule: cost[tried[f"by_{rule}"]] - best for rule in RULES}
            regrets[DIFFERENCE] = regrets[BY_EXCESS] - regrets[BY_LIKELIHOOD]
            for rule, values in regrets.items():
                mean = mean_of(values)
                rows.append((draws, outcome, rule, mean.value, mean.low, mean.high))
    return pd.DataFrame(rows, columns=["draws", "outcome", "rule", "regret", "low", "high"])


def _mean_scores(population: Population, policies: Floats) -> Floats:
    scores = [
        expert.score(
            evaluate_unchecked(expert.task, play(expert.task, policies[:, rows])).expected_returns
        )
        for expert, rows in zip(population.experts, population.rows, strict=True)
        if not np.isnan(expert.headroom)
    ]
    return np.mean(scores, axis=0) if scores else np.full(len(policies), np.nan)
