"""Test the transfer paper's three use cases, with each seed as one replicate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from fewbits.transfer import envelope
from fewbits.transfer.intervals import mean_of, rank_correlation
from fewbits.transfer.ranking import auc
from fewbits.transfer.table import LEAST_SOURCE_SCORE

HELD, REVERSED, NOT_SHOWN, UNTESTED = "held", "reversed", "not shown", "untested"
NOISE_CONTROL = "control"
BEATS = "a bottleneck beats "
RANGES = {"AUC": (0.0, 1.0), "Spearman": (-1.0, 1.0)}


@dataclass(frozen=True)
class _Claim:
    """The paper expects `measure` of one seed's rows to exceed `chance`."""

    use_case: str
    text: str
    statistic: str
    chance: float
    measure: Callable[[pd.DataFrame], float]


def use_cases(table: pd.DataFrame) -> pd.DataFrame:
    """Say which of the paper's claims hold, from the stacked `Diagnosis.table` of several seeds.

    The table needs a `seed` column. Only networks that learned their sources count. A claim has
    "held" if its 95% interval over seeds lies above `chance`, and is "reversed" if it lies below.
    """
    learned = table[(table["source_score"] >= LEAST_SOURCE_SCORE) & table["target_score"].notna()]
    seeds = [rows for _, rows in learned.groupby("seed")]
    found = []
    for claim in _claims():
        mean = mean_of([claim.measure(rows) for rows in seeds])
        sides = [mean.count < 2, mean.low > claim.chance, mean.high < claim.chance]
        verdict = str(np.select(sides, [UNTESTED, HELD, REVERSED], NOT_SHOWN))
        labels = claim.use_case, claim.text, claim.statistic, claim.chance
        interval = np.clip([mean.low, mean.high], *RANGES.get(claim.statistic, (-np.inf, np.inf)))
        found.append((*labels, mean.value, *interval, mean.count, verdict))
    columns = "use_case claim statistic chance value low high seeds verdict"
    return pd.DataFrame(found, columns=columns.split())


def _claims() -> list[_Claim]:
    metrics = {
        "1": ("action_js", "dynamics_distance", "paper_bound"),
        "2": ("lad", "lad_expert", "latent_bisimulation"),
    }
    scopes = {"": ["level"], " within a family": ["level", "family"]}
    claims = [
        _Claim(case, f"low {name} marks transfer{scope}", "AUC", 0.5, partial(_auc, name, by))
        for case, names in metrics.items()
        for name in names
        for scope, by in scopes.items()
    ]
    claims.append(
        _Claim("2", "the envelope selects transfer", "precision - base rate", 0, _envelope_gain)
    )
    consequences = {
        "shortfall": "a lower target score",
        "gap": "a wider gap to new layouts",
        "lad": "a higher lad",
        "latent_bisimulation": "a higher latent_bisimulation",
    }
    claims += [
        _Claim("3", f"more excess goes with {text}", "Spearman", 0, partial(_with_excess, name))
        for name, text in consequences.items()
    ]
    controls = {"uncompressed_score": "no bottleneck", "noise_score": "matched noise"}
    return claims + [
        _Claim(NOISE_CONTROL, BEATS + text, "score gain", 0, partial(_gain, name))
        for name, text in controls.items()
    ]


def _auc(metric: str, by: list[str], rows: pd.DataFrame) -> float:
    """A metric that is missing counts as infinite, and rounding errors do not rank targets."""
    ranked = rows.assign(value=rows[metric].fillna(np.inf).round(12))
    areas = [
        auc(*(group["value"].to_numpy()[group["success"] == won] for won in (True, False))).value
        for _, group in ranked.groupby(by)
    ]
    return mean_of(areas).value


def _envelope_gain(rows: pd.DataFrame) -> float:
    judged = envelope(rows)
    return mean_of(judged["precision"] - judged["successes"] / judged["held_out"]).value


def _with_excess(outcome: str, rows: pd.DataFrame) -> float:
    """The rank correlation over one seed's networks, if there are three or more."""
    on_new_layouts = rows["target_score"].where(rows["family"] == "one-room")
    rows = rows.assign(shortfall=-rows["target_score"], gap=rows["source_score"] - on_new_layouts)
    networks = rows.groupby("level")[["excess", outcome]].mean()
    correlation = rank_correlation(networks["excess"], networks[outcome])
    return correlation.value if correlation.count >= 3 else np.nan


def _gain(control: str, rows: pd.DataFrame) -> float:
    compressed = rows[np.isfinite(rows["beta"])]
    return mean_of(compressed["target_score"] - compressed[control]).value
