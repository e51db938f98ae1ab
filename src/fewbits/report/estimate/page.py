"""The layout of a report on logged episodes."""

import numpy as np
import pandas as pd

from fewbits.report.estimate.figures import MAX_ROWS, plot_levels, plot_targets, ranked_targets
from fewbits.report.findings import Findings
from fewbits.report.page import Chart, Page, Section, Table
from fewbits.report.style import panels
from fewbits.report.wording import counted
from fewbits.transfer.rollouts.uncertainty import CAUTIONS, FEW_EPISODES, MUCH_TRUNCATED

_SHOWN = ["estimate", "low", "high", "uncovered", "caution"]


def build(findings: Findings) -> Page:
    """The report of a run on logged episodes."""
    sections = [_before_training(findings)]
    if findings.results["level"].notna().any():
        sections.append(_by_level(findings))
    return Page(
        "Transfer metrics from logged episodes", _answer(findings), [*sections, _trust(findings)]
    )


def _answer(findings: Findings) -> list[str]:
    table, coverage, facts = findings.results, findings.tables["coverage"], findings.facts
    names, rows = ranked_targets(table), _metric(table, "action_js")
    origin = facts["file"] or "The generated example"
    sentences = [
        f"{origin} gave {counted(coverage['episodes'].sum(), 'episode')} of "
        f"{counted(len(facts['sources']), 'source')} and {counted(len(names), 'target')}, "
        f"discounted by {facts['discount']:g}."
    ]
    nearest, farthest = (_stated(rows.loc[[names[end]]], facts["confidence"]) for end in (0, -1))
    if len(names) == 1:
        sentences.append(f"The action divergence from the sources, out of 1 bit, is {nearest}.")
    else:
        sentences.append(
            f"The action divergence from the sources, out of 1 bit, runs from {nearest} "
            f"to {farthest}."
        )
    unseen = _metric(table, "unseen_mass")["estimate"]
    if unseen.max() > 0:
        sentences.append(
            f"As much as {unseen.max():.1%} of a target's time ({unseen.idxmax()}) is spent on "
            "observations that the sources' logs never show. Intervals span all that an expert "
            "could do where it was not seen."
        )
    return sentences + _warnings(table, coverage)


def _warnings(table: pd.DataFrame, coverage: pd.DataFrame) -> list[str]:
    sentences = []
    if np.isinf(_metric(table, "dynamics_distance")["most"]).any():
        sentences.append(
            "The dynamics metrics have no upper limit, since the logs leave actions untried. "
            "--reward-range gives them one."
        )
    if (few := coverage["episodes"].min()) < FEW_EPISODES:
        sentences.append(f"With as few as {counted(few, 'episode')}, intervals may be too narrow.")
    if (cut := coverage["truncated_mass"].max()) > MUCH_TRUNCATED:
        sentences.append(
            f"Up to {cut:.0%} of an occupancy lies past the point where episodes were cut. It is "
            "extrapolated from the logged steps, which is right if observations reveal the state."
        )
    return sentences


def _before_training(findings: Findings) -> Section:
    table = findings.results
    names = ranked_targets(table)
    figure, charts = panels(3, size=(3.0, 1.2 + 0.25 * min(len(names), MAX_ROWS)), share_y=True)
    for ax, metric in zip(charts, ("action_js", "dynamics_distance", "unseen_mass"), strict=True):
        plot_targets(table, metric, ax)
    caption = (
        f"A dot is an estimate, and a line its {_percent(findings.facts['confidence'])} interval; "
        "an arrow has no end. A thick band is the bracket: values that the logs cannot tell apart."
    )
    if len(names) > MAX_ROWS:
        caption += f" {MAX_ROWS} of the {len(names):,} targets are shown, evenly by rank."
    rows = table[table["level"].isna()].set_index("target").loc[names].reset_index()
    listing = Table(rows[["target", "metric", *_SHOWN]], "The nearest target comes first.")
    return Section("Before training", [Chart("targets", figure, caption), listing])


def _by_level(findings: Findings) -> Section:
    table = findings.results
    figure, charts = panels(4, columns=2, size=(4.5, 2.6))
    metrics = ("js_distortion", "lad_expert", "target_excess", "excess")
    for ax, metric in zip(charts, metrics, strict=True):
        plot_levels(table, metric, ax, legend=ax in (charts[0], charts[-1]))
    caption = "Levels are measured on episodes that they were not fitted to. Bands are intervals."
    shown = ["target", "level", "codes", "rate", "js_distortion", "js_bound", "lad", "lad_expert"]
    wide = findings.tables["wide"][[*shown, "latent_bisimulation"]]
    listing = Table(wide, "Estimates only. results.csv has every metric, with its interval.")
    return Section("At each level of compression", [Chart("levels", figure, caption), listing])


def _trust(findings: Findings) -> Section:
    caption = (
        "missing_mass estimates the occupancy on observations that were never logged. "
        "truncated_mass is the most that can lie past the point where episodes were cut."
    )
    raised = set(findings.results["caution"])
    cautions = [
        f"Caution \u201c{name}\u201d: {why}." for name, why in CAUTIONS.items() if name in raised
    ]
    aliasing = (
        "Logs hold observations, not states. If an expert acts on more than was logged, the "
        "distortions and js_bound run lower than an exact study's, and the dynamics metrics are "
        "confounded. js_bound is an estimate of a bound here, and guarantees nothing."
    )
    coverage = Table(findings.tables["coverage"], caption)
    return Section("What the logs cover", [coverage, *cautions, aliasing])


def _metric(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    return table[table["metric"] == metric].set_index("target")


def _stated(rows: pd.DataFrame, confidence: float) -> str:
    name, row = rows.index[0], rows.iloc[0]
    if np.isnan(row["low"]):
        return f"{row['estimate']:.3f} for {name}"
    interval = f"{_percent(confidence)} interval {row['low']:.3f} to {row['high']:.3f}"
    return f"{row['estimate']:.3f} for {name} ({interval})"


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
