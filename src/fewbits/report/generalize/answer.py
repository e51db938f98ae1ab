"""The sentences that open a generalisation report."""

import pandas as pd

from fewbits.report.findings import Findings
from fewbits.report.wording import counted, listed
from fewbits.transfer.generalization.claim import CLAIMED
from fewbits.transfer.generalization.regrets import BY_EXCESS, BY_LIKELIHOOD, DIFFERENCE


def answer(findings: Findings) -> list[str]:
    """The gap, the bound, the heuristic, the claim on excess, and the rules of selection."""
    table, tables = findings.results, findings.tables
    lossless = tables["summary"][tables["summary"]["level"] == table["level"].max()]
    return [
        _gap(lossless, findings.facts["sources"]),
        _bound(table, lossless, findings.facts["delta"]),
        f"The paper's sqrt(2 I / n) is a heuristic, not a bound. The gap exceeded it for "
        f"{(~table['heuristic_holds']).sum():,} of these {len(table):,} policies.",
        _claim(tables["claim"]),
        _selection(tables["regrets"]),
    ]


def _gap(lossless: pd.DataFrame, sources: int) -> str:
    ends = lossless.iloc[[0, -1]].drop_duplicates("draws")
    gaps = [f"{row.gap:.2g} at {row.draws:,} demonstrations" for row in ends.itertuples()]
    return (
        f"For an uncompressed policy learned from {counted(sources, 'source')}, the mean gap "
        f"between training and true loss is {listed(gaps)}. Its gap to the targets ends at "
        f"{lossless['target_gap'].iloc[-1]:.2g}; no bound here covers that."
    )


def _bound(table: pd.DataFrame, lossless: pd.DataFrame, delta: float) -> str:
    useful = lossless.loc[lossless["beats_prior"] > 0.5, "draws"]
    proof = (
        f"It first proves the uncompressed policy better than a uniform one at {useful.min():,} "
        "demonstrations."
        if len(useful)
        else "At these sizes it cannot prove the uncompressed policy better than a uniform one."
    )
    return (
        f"The PAC-Bayes bound (delta = {delta:g}) held for {table['bound_holds'].sum():,} of "
        f"{len(table):,} learned policies, and was vacuous for {table['vacuous'].sum():,}. {proof}"
    )


def _claim(claim: pd.DataFrame) -> str:
    informative = claim[claim["level"] > 0]
    verdicts = []
    for metric in CLAIMED:
        rows = informative[informative["metric"] == metric].dropna(subset="size")
        verdicts.append(
            f"{rows['size'].min():.2f} to {rows['size'].max():.2f} for {metric} (clearly positive "
            f"at {(rows['size_low'] > 0).sum():,} of {counted(len(rows), 'level')})"
            if len(rows)
            else f"undefined for {metric}"
        )
    return (
        "The paper says that its latent metrics predict how excess information changes on a "
        f"target. The rank correlation with the size of the change is {listed(verdicts)}. The "
        f"excess rises in {informative['share_rising'].mean():.0%} of the cases."
    )


def _selection(regrets: pd.DataFrame) -> str:
    scored = regrets[regrets["outcome"] == "target_score"].dropna(subset="regret")
    rows = scored if len(scored) else regrets[regrets["outcome"] == "source_loss"]
    parts = []
    for draws, group in rows.groupby("draws"):
        regret, low, high = (group.set_index("rule")[name] for name in ("regret", "low", "high"))
        verdict = "worse" if low[DIFFERENCE] > 0 else "no clear difference"
        parts.append(
            f"{regret[BY_EXCESS]:.2g} against {regret[BY_LIKELIHOOD]:.2g} at n = {draws:,} "
            f"({'better' if high[DIFFERENCE] < 0 else verdict})"
        )
    return (
        "Selecting by excess information, against selecting by held-out likelihood, has a regret "
        f"in {rows['outcome'].iloc[0].replace('_', ' ')} of {listed(parts)}."
    )
