"""The layout of a transfer report."""

import pandas as pd

from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Table
from fewbits.report.style import panels
from fewbits.report.transfer import figures
from fewbits.report.transfer.answer import answer
from fewbits.report.transfer.envelopes import plot_envelope, plot_transfer_frontier
from fewbits.report.transfer.maps import map_sections
from fewbits.transfer import recommend
from fewbits.transfer.recommendation import scored_rows
from fewbits.transfer.table import NO_TWIN

METRICS_DRAWN = (
    *("expected_regret", "action_js", "unseen_mass", "dynamics_distance"),
    *("repeated_regret", "policy_divergence", "js_distortion", "js_bound"),
    *("lad", "lad_expert", "latent_bisimulation", "target_excess"),
)


def build(findings: Findings) -> Page:
    """The report of a transfer run."""
    table = findings.results
    choice = recommend(table)
    level = choice.level
    sections = [
        _curve(findings, level),
        _scores(table, level),
        *_against_plain(findings),
        _targets(table, level),
        _metrics(findings, level),
        *map_sections(findings, level),
        _envelope(findings, level),
        _bounds(table, level),
    ]
    return Page("Zero-shot transfer through a bottleneck", answer(findings, choice), sections)


def _curve(findings: Findings, level: int) -> Section:
    levels = findings.tables["levels"]
    figure, (left, right) = panels(2)
    figures.plot_information_curve(findings.results, level, left)
    figures.plot_scores(findings.results, None, level, right)
    caption = (
        "Left: what each level keeps. Right: what it earns. The line marks the recommended level."
    )
    blocks: list[Block] = [Chart("information-curve", figure, caption)]
    if levels["time_shared"].any():
        blocks.append(
            "The time-shared levels lie on a straight piece of the curve, where many encoders are "
            "equally optimal and beta cannot tell them apart. Each uses the two ends of its piece "
            "in turn. For a deterministic expert, that is just mixing with the marginal action."
        )
    shown = [
        "level",
        "rate",
        "beta",
        "relevance",
        "excess",
        "codes",
        "time_shared",
        "gap",
        "source_score",
        "noise",
    ]
    caption = (
        "gap is a proved bound, in bits, on the distance from the best possible encoder, where one "
        "was found. noise is the chance of a uniform action that costs as much on the sources."
    )
    return Section("The information curve", [*blocks, Table(levels[shown], caption)])


def _scores(table: pd.DataFrame, level: int) -> Section:
    families = scored_rows(table)["family"].unique()[: figures.MAX_FAMILIES]
    figure, panes = panels(
        len(families), columns=3 if len(families) in (3, 5, 6) else 4, share_y=True
    )
    for family, ax in zip(families, panes, strict=True):
        figures.plot_scores(table, family, level, ax, legend=False)
        ax.set_ylabel("score" if ax is panes[0] else "")
    figure.legend(*panes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        "Mean score, with its 95% interval over targets. The noise control is the uncompressed "
        "policy with as much uniform noise as costs the same on the sources. Compression has a "
        "benefit of its own only where it lies above that line."
    )
    return Section("Score against rate", [Chart("scores", figure, caption)])


def _against_plain(findings: Findings) -> list[Section]:
    if "plain" not in findings.tables:
        return []
    keep = findings.facts["keep"]
    figure, (scores, value, bellman) = panels(3)
    rows = []
    for label, table in (("plain", findings.tables["plain"]), (keep, findings.results)):
        curve, choice = figures.by_level(scored_rows(table)), recommend(table)
        scores.plot(curve["rate"], curve["target_score"], "o-", label=label)
        figures.plot_value_errors(table, "value_error", label, value)
        figures.plot_value_errors(table, "bellman_error", label, bellman)
        rows.append((label, choice.rate, choice.source_score, f"{choice.held_out:.3f}"))
    scores.set(xlabel=figures.RATE, ylabel="mean target score")
    scores.legend()
    caption = (
        "Transfer, and the errors of the action values that each code decodes to on the sources."
    )
    best = pd.DataFrame(rows, columns=["bottleneck", "rate", "source_score", "held-out score"])
    blocks: list[Block] = [
        Chart("comparison", figure, caption),
        Table(best, "Each at its recommended level."),
    ]
    return [Section(f"The {keep} bottleneck beside the plain one", blocks)]


def _targets(table: pd.DataFrame, level: int) -> Section:
    families = min(table["family"].nunique(), 2 * figures.MAX_FAMILIES)
    figure, (ax,) = panels(size=(7.0, 1.2 + 0.4 * families))
    figures.plot_losses(table, level, ax)
    caption = (
        "The shortfall from the optimum, 1 - score, split exactly by where the deployed policy "
        "loses it. A bar to the left means that compression gains there."
    )
    rows = table[table["level"] == level].sort_values(
        "target_score", ascending=False, kind="stable"
    )
    shown = ["target", "name", "family", "split", "target_score", "noise_score", "success", "cause"]
    listing = Table(rows[shown], "Targets at the recommended level, best first.")
    return Section("Where it transfers, and why not", [Chart("losses", figure, caption), listing])


def _metrics(findings: Findings, level: int) -> Section:
    figure, panes = panels(len(METRICS_DRAWN), columns=4, size=(2.25, 1.9), share_y=True)
    for index, (metric, ax) in enumerate(zip(METRICS_DRAWN, panes, strict=True)):
        figures.plot_metric(findings.results, metric, level, ax, legend=False)
        ax.set_ylabel("" if index % 4 else "score")
        ax.locator_params(nbins=3)
    figure.legend(*panes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    ranking = (
        "On held-out targets. auc is the chance that a success has a smaller value than a failure, "
        "so 0.5 is a guess. spearman is the rank correlation with the score, so -1 is best."
    )
    blocks: list[Block] = [
        Chart("metrics", figure, "Each point is a target, at the recommended level."),
        Table(findings.tables["ranking"], ranking),
    ]
    return Section("Which metrics predict transfer", blocks)


def _envelope(findings: Findings, level: int) -> Section:
    papers, calibrated = findings.tables["envelope"], findings.tables["calibrated_envelope"]
    figure, (plane, frontier, safe) = panels(3, size=(3.0, 2.9))
    plot_envelope(findings.results, level, plane)
    plot_transfer_frontier(papers, frontier)
    plot_transfer_frontier(calibrated, safe)
    caption = (
        "Left: the paper's envelope at the recommended level. Middle: the same at every level, "
        "the beta-transfer frontier. Right: the calibrated one, a threshold on repeated_regret "
        f"set for a precision of {findings.facts['precision']:.0%}. For independent targets "
        "and a level fixed in advance, it holds that with 90% confidence. It is empty where too "
        "few validation targets can show this."
    )
    both = pd.concat([papers.assign(envelope="paper's"), calibrated.assign(envelope="calibrated")])
    shown = [
        "envelope",
        "inside",
        "successes",
        "precision",
        "precision_low",
        "precision_high",
        "recall",
        "recall_low",
        "recall_high",
    ]
    judged = "At the recommended level, on held-out targets, with exact 95% intervals."
    blocks: list[Block] = [
        Chart("envelope", figure, caption),
        Table(both.loc[both["level"] == level, shown], judged),
    ]
    return Section("The generalisation envelope", blocks)


def _bounds(table: pd.DataFrame, level: int) -> Section:
    rows = table[table["level"] == level]
    regret = (rows["expert_return"] - rows["target_return"]).abs()
    drift = (rows["drift_source_return"] - rows["target_return"]).abs()
    extent = rows["optimal_return"] - rows["worst_return"]
    claims = [
        ("js_bound", "js_distortion", rows["js_distortion"], 1 - 1e-12),
        ("kl_bound", "kl_distortion", rows["kl_distortion"], 1e300),
        ("regret_bound", "the gap to the expert's return", regret, extent),
        ("drift_bound", "the gap to a source's return", drift, extent),
        ("paper_bound", "kl_distortion", rows["kl_distortion"], 1e300),
        ("paper_return_bound", "the gap to the expert's return", regret, extent),
    ]
    summary = pd.DataFrame(
        [
            {
                "column": name,
                "bounds": subject,
                "status": "the paper's, not sound" if name.startswith("paper") else "proved",
                "applies": rows[name].count(),
                "vacuous": (rows[name] > vacuous_above).sum(),
                "violated": (actual > rows[name] * (1 + 1e-9) + 1e-9).sum(),
            }
            for name, subject, actual, vacuous_above in claims
        ]
    )
    caption = (
        f"Counts of targets at the recommended level. drift_bound does not apply if {NO_TWIN}."
    )
    return Section("Guarantees", [Table(summary, caption)])
