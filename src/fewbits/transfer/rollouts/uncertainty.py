"""From bootstrap draws to corrected estimates, intervals, and a caution where those are weak."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from fewbits.arrays import Floats
from fewbits.transfer.levels import Level

ROOT_BIAS = 1 / (np.sqrt(2) - 1)
"""Near 0 a distance's bias shrinks as 1 / sqrt(n), and is this many times the bootstrap's."""
FEW_EPISODES = 30
MUCH_TRUNCATED = 0.05
ROUNDING = 1e-9

SHARES = (
    *("action_js", "policy_divergence", "unseen_mass"),
    *("lad", "lad_expert", "js_distortion", "js_bound"),
)
"""The metrics that cannot exceed 1."""
INFORMATIONS = ("rate", "relevance", "excess", "target_rate", "target_relevance", "target_excess")
MOVED_BY_RARE_EVENTS = {*SHARES, *INFORMATIONS, "kl_distortion", "source_distortion"} - {"lad"}
"""The metrics to which an episode unlike any logged would add about its own chance."""
MAXIMA = ("density_ratio", "latent_bisimulation", "latent_bisimulation_mean")

CAUTIONS = {
    "few episodes": f"a side has under {FEW_EPISODES} episodes, so the interval may be too narrow",
    "bracketed": "the logs leave some mass uncovered, so trust the interval, not the estimate",
    "no spread": "resampling changed nothing, so the interval knows of no rare event",
    "maximum": "a maximum turns on rare events, so the estimate runs high and coverage is unsure",
    "near 0": "the value may be 0, where the estimate runs high and the interval is only rough",
}


def summarise(rows: pd.DataFrame, found: Floats, draws: Floats, confidence: float) -> pd.DataFrame:
    """The estimate, interval and bracket of each row.

    Args:
        rows: Each row's `metric`, and the `episodes` of its smaller side.
        found: (rows, 4), each `Bracket` on the logs as they are.
        draws: (draws, rows, 3), its first three fields under each draw.
        confidence: The intervals' coverage.
    """
    metric, episodes = rows["metric"], rows["episodes"].to_numpy()
    ratios, shares = metric.eq("density_ratio").to_numpy(), metric.isin(SHARES).to_numpy()
    plain, draws = found[:, :3].copy(), draws.copy()
    plain[ratios], draws[:, ratios] = np.log(plain[ratios]), np.log(draws[:, ratios])
    with np.errstate(invalid="ignore"):
        shifts = np.nan_to_num(draws - plain, nan=0.0, posinf=0.0, neginf=0.0)
    bias, spread = shifts.mean(axis=0), shifts.std(axis=0, ddof=1)
    reach = _quantile(episodes, len(draws), confidence)[:, None] * spread
    corrected, further = plain - bias, plain - ROOT_BIAS * bias
    value, least, most = corrected.T
    low = (np.minimum(corrected, further) - reach)[:, 1]
    high = (np.maximum(corrected, further) + reach)[:, 2]
    # A kind of episode that none of n showed can still have this chance.
    unlogged = -np.log1p(-confidence) / episodes
    high = np.where(metric == "unseen_mass", high + unlogged, high)
    high = np.where(metric.isin(MOVED_BY_RARE_EVENTS), np.maximum(high, unlogged), high)
    high[ratios] = np.inf  # If the sources never go where that episode does.
    least, most = np.fmin(least, value), np.fmax(most, value)
    ends = np.stack([value, np.minimum(low, least), np.maximum(high, most), least, most], axis=1)
    ends = np.clip(ends, 0.0, np.where(shares, 1.0, np.inf)[:, None])
    ends[ends < 1e-14] = 0.0
    flags = [
        episodes < FEW_EPISODES,
        found[:, 3] > 0,
        (spread[:, 0] < ROUNDING) & (ends[:, 0] > ROUNDING),
        metric.isin(MAXIMA),
        ends[:, 1] < ROUNDING,
    ]
    with np.errstate(over="ignore"):
        ends[ratios] = np.exp(ends[ratios])
    table = pd.DataFrame(ends, columns=["estimate", "low", "high", "least", "most"])
    caution = np.select(flags, list(CAUTIONS), "")
    return table.assign(uncovered=found[:, 3], uncorrected=found[:, 0], caution=caution)


def with_known_limits(table: pd.DataFrame, levels: Sequence[Level]) -> pd.DataFrame:
    """Set the upper limits that follow from a level itself, whatever the logs."""
    metric, level, high = table["metric"], table["level"], table["high"]
    # One code holds no information.
    blind = [number for number, each in enumerate(levels) if len(each.decoder) == 1]
    high = high.mask(level.isin(blind) & metric.isin(INFORMATIONS), table["most"])
    # If a decoder rules an action out, one step too rare to be logged makes a KL infinite.
    brittle = [number for number, each in enumerate(levels) if not each.decoder.all()]
    divergences = metric.isin(["kl_distortion", "source_distortion"])
    return table.assign(high=high.mask(level.isin(brittle) & divergences, np.inf))


def _quantile(episodes: Floats, n_draws: int, confidence: float) -> Floats:
    """Student's, for a spread that is noisy from few episodes and from few draws. NaN for one."""
    with np.errstate(divide="ignore"):
        freedom = 1 / (1 / (episodes - 1) + 1 / (n_draws - 1))
    freedom = np.where(episodes > 1, freedom, np.nan)
    return np.asarray(special.stdtrit(freedom, (1 + confidence) / 2), dtype=np.float64)
