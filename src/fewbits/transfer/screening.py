"""Screening targets before training: distances, bounds, and two verdicts for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewbits.arrays import as_number
from fewbits.mdp import MDP
from fewbits.progress import Progress, silent
from fewbits.transfer import bounds
from fewbits.transfer.ground import Ground
from fewbits.transfer.studies import Mapper, Policies, study
from fewbits.transfer.table import Rule, succeeds

VERDICTS = ("guaranteed", "predicted", "unlikely", "no score")

_COLUMNS = [
    *("target", "name", "family", "distortion_proved", "verdict", "repeated_regret"),
    "expected_regret",
    *("policy_divergence", "transfer_radius", "js_bound", "kl_bound"),
    *("action_js", "paper_radius", "paper_bound", "density_ratio", "unseen_mass"),
    *("dynamics_distance", "shared_mass", "paper_return_bound"),
    *("regret_bound", "regret_bound_vacuous"),
    *("drift_bound", "drift_bound_vacuous", "drift_source", "drift_note"),
    *("proved_return", "optimal_return", "blind_return", "worst_return"),
    *("rate", "source_distortion", "source_score"),
]


@dataclass(frozen=True, eq=False, repr=False)
class Screening:
    """The result of `screen`: a `table` with a row for each target, and the `budget` used."""

    table: pd.DataFrame
    budget: float

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self.table

    def __repr__(self) -> str:
        counts = self.table["verdict"].value_counts()
        return f"Screening({', '.join(f'{counts[v]} {v}' for v in VERDICTS if v in counts)})"


def screen(
    sources: MDP | Sequence[MDP],
    targets: MDP | Sequence[MDP],
    budget: float = 0.1,
    *,
    rate: float | None = None,
    experts: tuple[Policies, Policies] | None = None,
    ground: Ground = "value",
    rule: Rule = "score",
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> Screening:
    """Say which targets are worth training for, from the tasks and their experts.

    Each target gets two verdicts. `distortion_proved` holds if its JSD distortion stays within
    `budget` bits for every encoder whose source distortion is at most the bottleneck's at `rate`.
    `verdict` is "guaranteed" if a return bound proves that the bottleneck's policy succeeds,
    "predicted" if `repeated_regret` says so, and otherwise "unlikely".

    `rate` is in bits; by default nothing is compressed. The other arguments are those of `study`.
    """
    budget = as_number(budget, "budget", low=0)
    rates = [np.inf if rate is None else as_number(rate, "rate", low=0)]
    table = study(
        sources,
        targets,
        None,
        experts,
        rates=rates,
        ground=ground,
        rule=rule,
        progress=progress,
        mapper=mapper,
    ).table
    shifted, ratio, distortion = (
        table[name].to_numpy()
        for name in ("shifted_distortion", "density_ratio", "source_distortion")
    )
    table["transfer_radius"] = bounds.transfer_radius(budget, shifted)
    table["paper_radius"] = bounds.paper_radius(budget, ratio, distortion)
    table["distortion_proved"] = table["js_bound"] <= budget
    headroom = table["optimal_return"] - table["blind_return"]
    table["predicted_return"] = table["optimal_return"] - table["repeated_regret"] * headroom
    passes = [succeeds(table, returns, rule) for returns in ("proved_return", "predicted_return")]
    table["verdict"] = np.select(
        [*passes, table["target_score"].notna()], VERDICTS[:3], VERDICTS[3]
    )
    return Screening(table[_COLUMNS], budget)
