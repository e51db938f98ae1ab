"""The layout of a screening report."""

import pandas as pd

from fewbits.report.findings import Findings
from fewbits.report.page import Chart, Page, Section, Table
from fewbits.report.screen.figures import plot_distances, plot_verdicts
from fewbits.report.style import INK, panels
from fewbits.report.wording import counted, shares_by_family
from fewbits.transfer.table import LEAST_SOURCE_SCORE, NO_TWIN


def build(findings: Findings) -> Page:
    """The report of a screening run."""
    table, budget = findings.results, findings.facts["budget"]
    ranked = table.sort_values("repeated_regret", kind="stable")
    sections = [_success(ranked, table), _distortion(ranked, table, budget)]
    return Page("Screening targets before training", _answer(findings), sections)


def _answer(findings: Findings) -> list[str]:
    table, budget = findings.results, findings.facts["budget"]
    count, source = table["verdict"].value_counts(), table.iloc[0]
    likely = table.assign(likely=table["verdict"].isin(["guaranteed", "predicted"]))
    sentences = [
        f"A {source['rate']:.2f}-bit policy from {counted(findings.facts['sources'], 'source')} "
        f"should transfer to {likely['likely'].sum():,} of {counted(len(table), 'target')}"
        f"{shares_by_family(likely, 'likely')}.",
        f"Success is guaranteed by a return bound on {count.get('guaranteed', 0):,}, predicted "
        f"without proof on {count.get('predicted', 0):,}, and unlikely on "
        f"{count.get('unlikely', 0):,}.",
        f"The distortion is proved to stay within {budget:g} bits on "
        f"{counted(table['distortion_proved'].sum(), 'target')}. That is a separate verdict: a "
        "small distortion need not mean success, and a missing proof need not mean failure.",
    ]
    if source["source_score"] < LEAST_SOURCE_SCORE:
        sentences.append(f"The policy scores only {source['source_score']:.2f} on its own sources.")
    if unscored := count.get("no score", 0):
        sentences.append(f"A blind policy is optimal on {counted(unscored, 'target')}.")
    return sentences


def _success(ranked: pd.DataFrame, table: pd.DataFrame) -> Section:
    figure, (left, right) = panels(2)
    plot_verdicts(table, left)
    plot_distances(table, ax=right)
    caption = "Left: verdicts by family. Right: the paper's two distances from the sources."
    shown = [
        "target",
        "name",
        "verdict",
        "repeated_regret",
        "proved_return",
        "optimal_return",
        "regret_bound",
        "drift_bound",
        "paper_return_bound",
    ]
    listing = (
        "Most promising first. proved_return is the least return that the two sound bounds allow. "
        f"drift_bound is missing if {NO_TWIN}. paper_return_bound is the paper's, and is not sound."
    )
    return Section("Success", [Chart("verdicts", figure, caption), Table(ranked[shown], listing)])


def _distortion(ranked: pd.DataFrame, table: pd.DataFrame, budget: float) -> Section:
    figure, (ax,) = panels()
    plot_distances(table, "policy_divergence", "js_bound", ax)
    ax.axhline(min(budget, 1.0), color=INK, linewidth=0.8, linestyle="--")
    caption = (
        "The proved bound on each target's distortion, in bits. The dashed line is the budget."
    )
    shown = [
        "target",
        "name",
        "distortion_proved",
        "js_bound",
        "policy_divergence",
        "transfer_radius",
        "action_js",
        "paper_radius",
        "density_ratio",
    ]
    listing = (
        "The proof holds when policy_divergence is within transfer_radius; a missing radius admits "
        "no divergence. The paper compares action_js with paper_radius, which proves nothing."
    )
    return Section(
        "Distortion", [Chart("distortion", figure, caption), Table(ranked[shown], listing)]
    )
