"""The plain sentences that open a transfer report."""

import math

import pandas as pd

from fewbits.report.findings import Findings
from fewbits.report.wording import counted, listed, shares_by_family
from fewbits.transfer import Estimate, Recommendation
from fewbits.transfer.recommendation import NEGLIGIBLE, SAME_SCORE, scored_rows
from fewbits.transfer.table import CAUSES, HELD_OUT, LEAST_SOURCE_SCORE

FEWEST_TO_RANK = 5
"""With fewer successes or failures than this, any metric can look perfect by luck."""


def answer(findings: Findings, choice: Recommendation) -> list[str]:
    """Where the policy transfers, how far to compress it, and why it fails where it does."""
    rows = scored_rows(findings.results, level=choice.level)
    sentences = [
        _where(findings, choice, rows),
        _how_far(findings.tables["levels"], choice),
        _leaner(findings.tables["levels"], choice),
        _against_noise(choice),
        _why(rows[~rows["success"]]),
        _what_to_trust(findings.tables["ranking"], scored_rows(rows, HELD_OUT)["success"]),
        _left_out(findings, len(rows)),
    ]
    return [sentence for sentence in sentences if sentence]


def _where(findings: Findings, choice: Recommendation, rows: pd.DataFrame) -> str:
    trained = f"The policy learned from {counted(findings.facts['sources'], 'source')}"
    if findings.facts["rule"] == "score" and not choice.source_score >= LEAST_SOURCE_SCORE:
        if math.isnan(choice.source_score):
            return (
                f"{trained} cannot be said to transfer: a blind policy is optimal on its sources."
            )
        return (
            f"{trained} transfers to no target at the level with the best mean score, where it "
            f"scores only {choice.source_score:.2f} on the sources themselves. "
            + _other_levels(findings)
        ).strip()
    return (
        f"{trained} transfers to {rows['success'].sum():,} of {counted(len(rows), 'target')}"
        f"{shares_by_family(rows, 'success')}. To transfer is to keep 90% of the "
        f"{findings.facts['rule']} on the sources."
    )


def _other_levels(findings: Findings) -> str:
    levels, successes = (
        findings.tables["levels"],
        findings.results.groupby("level")["success"].sum(),
    )
    if successes.any():
        level, best = int(successes.argmax()), counted(int(successes.max()), "target")
        return f"At {levels['rate'][level]:.2f} bits (level {level}) it transfers to {best}."
    if _reaches_the_end(levels) and levels["source_score"].max() < LEAST_SOURCE_SCORE:
        return "More bits cannot help: the experts are weak, or the observations hide too much."
    return ""


def _reaches_the_end(levels: pd.DataFrame) -> bool:
    """Whether some level keeps all that the observations say about the action."""
    return bool(levels["source_distortion"].min() < 1e-9)


def _how_far(levels: pd.DataFrame, choice: Recommendation) -> str:
    top = levels["rate"].max()
    whole = f"its {top:.2f} bits" if _reaches_the_end(levels) else f"the {top:.2f} bits tried"
    advice = f"Compress it to {choice.rate:.2f} of {whole} (level {choice.level})."
    if choice.rate >= top:
        advice = f"Keep all {whole} (level {choice.level}): no lower rate did as well."
    scale = "A score of 0 is the best blind policy's, and 1 is optimal."
    if not choice.held_out.count:
        return (
            f"{advice} It scores {choice.validation:.2f} on the one target, which also chose the "
            f"level: add targets for a held-out result. {scale}"
        )
    baseline = choice.held_out.value - choice.over_uncompressed.value
    return (
        f"{advice} On {counted(choice.held_out.count, 'held-out target')} it scores "
        f"{choice.held_out:.2f}, against {baseline:.2f} uncompressed and "
        f"{choice.source_score:.2f} on the sources. {scale}"
    )


def _leaner(levels: pd.DataFrame, choice: Recommendation) -> str:
    if choice.lean_level == choice.level or not choice.held_out.count:
        return ""
    return (
        f"If bits are dear, {levels['rate'][choice.lean_level]:.2f} (level {choice.lean_level}) do "
        f"nearly as well, with a held-out score of {choice.lean_held_out.value:.2f}."
    )


def _against_noise(choice: Recommendation) -> str:
    gain, plain = choice.over_noise, choice.over_uncompressed
    if not choice.held_out.count:
        return ""
    if not gain.count:
        return (
            f"Compression {_beats(plain, 'the uncompressed policy')}: the held-out difference is "
            f"{plain:+.3f}. No amount of noise matches this level's score on the sources, so it "
            "has no noise control."
        )
    if max(abs(gain.value), abs(plain.value)) <= SAME_SCORE:
        return "Compression does not beat noise here: this level scores as the uncompressed policy."
    return (
        f"Compression {_beats(gain, 'noise')}. Against uniform noise of equal cost on the sources, "
        f"its held-out score differs by {gain:+.3f}."
    )


def _beats(gain: Estimate, rival: str) -> str:
    if not gain.low > SAME_SCORE:
        return f"does not beat {rival}"
    return f"beats {rival}" + ("" if gain.value >= NEGLIGIBLE else ", but barely")


def _why(failures: pd.DataFrame) -> str:
    if failures.empty:
        return ""
    lost = failures[list(CAUSES)].mean().sort_values(ascending=False)
    reasons = {
        "lost_to_unseen": "observations that no source expert met",
        "lost_to_conflict": "familiar observations where the sources' action is wrong",
        "lost_to_compression": "compression",
    }
    parts = [
        f"{amount:.2f} to {reasons[str(name)]}" for name, amount in lost[lost >= 0.005].items()
    ]
    regained = -lost["lost_to_compression"]
    offset = f" Compression wins back {regained:.2f}." if regained >= 0.005 else ""
    return f"Where it fails, it loses on average {listed(parts)}.{offset}" if parts else ""


def _what_to_trust(ranking: pd.DataFrame, success: "pd.Series[bool]") -> str:
    early = ranking[(ranking["known"] == "before training") & ranking["auc"].notna()]
    if min(success.sum(), (~success).sum()) < FEWEST_TO_RANK:
        return ""
    best = early.iloc[0]
    return (
        f"Of the metrics known before training, {best['metric']} best tells held-out successes "
        f"from failures (AUC {best['auc']:.2f})."
    )


def _left_out(findings: Findings, scored: int) -> str:
    unscored = {
        "source": findings.facts["unscored_sources"],
        "target": findings.results["target"].nunique() - scored,
    }
    parts = [counted(count, noun) for noun, count in unscored.items() if count]
    return f"Not scored, since a blind policy is optimal there: {listed(parts)}." if parts else ""
