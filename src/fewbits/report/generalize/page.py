"""The layout of a generalisation report."""

import numpy as np

from fewbits.report.findings import Findings
from fewbits.report.generalize import figures
from fewbits.report.generalize.answer import answer
from fewbits.report.page import Block, Chart, Page, Section, Table
from fewbits.report.style import panels
from fewbits.report.wording import counted
from fewbits.transfer.generalization.claim import CLAIMED

_SUMMARY = [
    *("draws", "level", "rate", "source_excess", "target_excess", "source_loss"),
    *("gap", "heuristic", "gap_bound", "vacuous"),
]


def build(findings: Findings) -> Page:
    """The report of a generalisation run."""
    sections = [_gaps(findings), _claim(findings), _selection(findings)]
    return Page("Generalising from demonstrations", answer(findings), sections)


def _gaps(findings: Findings) -> Section:
    table, facts = findings.results, findings.facts
    top = int(table["level"].max())
    levels = np.unique([0, (top + 1) // 2, top]).tolist()
    gaps, row = panels(len(levels), share_y=True)
    for ax, level in zip(row, levels, strict=True):
        figures.plot_gaps(table, level, ax, legend=level == top)
        ax.set_title(f"{level / top:.0%} of the lossless rate")
        ax.label_outer()
    losses, (left, right) = panels(2)
    figures.plot_losses(table, prior_loss=facts["prior_loss"], ax=left)
    figures.plot_excess(table, ax=right)
    blocks: list[Block] = [
        "A demonstration is an independent draw of a source, a state that its expert visits, and "
        "the expert's action. The loss is the negative advantage of the learned policy's action, "
        f"divided by the largest possible, {facts['span']:.3g}. An observation that was never "
        "drawn gets a code of its own and the uniform prior.",
        Chart("gaps", gaps, f"Means over {counted(facts['repeats'], 'sample')} of each size."),
        Chart(
            "losses",
            losses,
            "The uncompressed policy. Left: its loss, and the PAC-Bayes limit on it. Right: its "
            "excess information, I(O;Z) - I(Z;A).",
        ),
        Table(
            findings.tables["summary"][_SUMMARY],
            "Means over the samples. vacuous is the share whose bound allows the worst policy's "
            f"loss, {facts['worst_loss']:.3g}.",
        ),
    ]
    return Section("The gap and its bounds", blocks)


def _claim(findings: Findings) -> Section:
    targets, claim = findings.tables["targets"], findings.tables["claim"]
    level = (int(claim["level"].max()) + 1) // 2
    figure, row = panels(len(CLAIMED), share_y=True)
    for ax, metric in zip(row, CLAIMED, strict=True):
        figures.plot_excess_change(targets, metric, level, ax, legend=ax is row[0])
        ax.label_outer()
    rate = claim.loc[claim["level"] == level, "rate"].iloc[0]
    caption = (
        f"The exact bottleneck of the sources at {rate:.2f} bits, on each target, against its "
        "mean on a single source. The paper expects the points to start at 0 and rise to the right."
    )
    listing = (
        "Spearman's correlation of each metric with the size of the change and with the signed "
        "change (rise), with 95% intervals over the targets."
    )
    blocks: list[Block] = [
        Chart("excess_change", figure, caption),
        Table(claim[claim["level"] > 0], listing),
    ]
    return Section("Do the latent metrics predict the change in excess?", blocks)


def _selection(findings: Findings) -> Section:
    regrets, facts = findings.tables["regrets"], findings.facts
    figure, (left, right) = panels(2)
    figures.plot_regrets(regrets, "target_score", left)
    figures.plot_regrets(regrets, "source_loss", right)
    candidates = findings.tables["candidates"][["reads", "level"]].drop_duplicates()
    blocks: list[Block] = [
        f"Each sample gives {len(candidates):,} candidates: bottlenecks at several rates, which "
        f"read one of: {', '.join(candidates['reads'].unique())}. The paper's rule takes the least "
        f"excess among those with {facts['keep']:.0%} of the best relevance. The usual rule takes "
        f"the best likelihood over {facts['folds']:,} folds. The third never compresses.",
        Chart(
            "regrets", figure, "Regret against the best candidate in hindsight; lower is better."
        ),
        Table(regrets, "Means with 95% intervals. The difference is paired by sample."),
    ]
    return Section("Selecting a model", blocks)
