"""The report of ``fewbits curve``."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fewbits.report.curve.figures import MAX_COLUMNS, plot_curve, plot_encoder, plot_split_tree
from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Slider, Table
from fewbits.report.style import panels
from fewbits.report.wording import counted, listed

FRAMES = 3
NOTHING = 1e-12


def build(findings: Findings) -> Page:
    """Lay out the curve, the splits and the encoder."""
    if findings.facts["problem"] == "rate_distortion":
        sections = [_curve(findings), _encoders(findings, "channel")]
        return Page("The rate-distortion curve", _rate_distortion_answer(findings), sections)
    sections = [_curve(findings), _splits(findings), _encoders(findings, "encoder")]
    return Page("The information bottleneck curve", _bottleneck_answer(findings), sections)


def _bottleneck_answer(findings: Findings) -> list[str]:
    facts, results = findings.facts, findings.results
    knee, information = results.iloc[facts["knee"]], facts["information"]
    if information < NOTHING:
        return [facts["reading"], "X says nothing about Y, so one code, and no bits, lose nothing."]
    answer = [
        facts["reading"],
        f"X has {facts['entropy']:.3g} bits, of which {information:.3g} are about Y. "
        f"{knee['rate']:.3g} bits, in {counted(knee['codes'], 'code')}, keep "
        f"{knee['relevance'] / information:.1%} of that (beta {knee['beta']:.4g}).",
    ]
    if facts["cut_short"]:
        answer.append(
            f"The table is large, so the curve stops at {results['rate'].max():.3g} bits. "
            "Ask for more with --rate."
        )
    if shared := int(results["time_shared"].sum()):
        answer.append(
            f"At {shared} of {counted(len(results), 'level')} the curve is straight, so the "
            "encoder there mixes the two ends of that piece."
        )
    return [*answer, _proof(results["gap"], capped=facts["max_codes"] is not None)]


def _proof(gaps: "pd.Series[float]", *, capped: bool) -> str:
    proved, rest = gaps.dropna(), int(gaps.isna().sum())
    optimum = "the global optimum" + (" with any number of codes" if capped else "")
    bound = f"proved to lie within {max(proved.max(), NOTHING):.2g} bits of {optimum}"
    if not rest:
        return f"Every level is {bound}."
    unproved = "the best that a search found, with no proof of a global optimum"
    if proved.empty:
        return f"The levels are {unproved}."
    return f"{len(proved)} of {len(gaps)} levels are {bound}. The rest are {unproved}."


def _rate_distortion_answer(findings: Findings) -> list[str]:
    facts, results = findings.facts, findings.results
    shown = results.loc[[results["rate"].idxmin(), facts["knee"], results["rate"].idxmax()]]
    points = [
        f"{point.distortion:.4g} at {point.rate:.3g} bits"
        for point in shown.drop_duplicates("level").itertuples()
    ]
    return [
        facts["reading"],
        f"The source has {facts['entropy']:.3g} bits. The least distortion is {listed(points)}.",
        _proof(results["gap"], capped=False),
    ]


def _curve(findings: Findings) -> Section:
    figure, (ax,) = panels()
    hard = findings.tables.get("hard")
    plot_curve(findings.results, information=findings.facts.get("information"), hard=hard, ax=ax)
    if findings.facts["problem"] == "rate_distortion":
        caption = "The fewest bits for each distortion. No channel lies below this curve."
    else:
        caption = "The most found about Y for each rate. The curve's slope is 1 / beta."
    blocks: list[Block] = [
        Chart("curve", figure, caption),
        Table(findings.results, "The gap bounds how far a level's objective is from the optimum."),
    ]
    if hard is not None:
        blocks.append(Table(hard, "Hard partitions, whose rate is H(Z), found by local search."))
    return Section("The curve", blocks)


def _splits(findings: Findings) -> Section:
    heading, splits = "Where codes split", findings.tables.get("splits")
    if splits is None:
        return Section(heading, ["The table is too large for a quick tree: call split_tree."])
    if len(splits) == 1:
        return Section(heading, ["One code never splits."])
    figure, (ax,) = panels(size=(7.0, min(1.2 + 0.26 * len(splits), 9.0)))
    plot_split_tree(splits, ax=ax)
    caption = (
        "The first codes to appear as beta grows, each marked with its critical beta. On the right "
        "are its likeliest Y and its share of the mass. A cross marks a code that vanishes."
    )
    caption += f" Each is placed to {100 * findings.facts['split_tol']:g}% of beta - 1."
    if findings.facts["max_codes"]:
        caption += " The tree has no cap on its codes."
    return Section(heading, [Chart("splits", figure, caption)])


def _encoders(findings: Findings, name: str) -> Section:
    """Show the knee, and a few other stored levels spread along the curve."""
    results, knee = findings.results, findings.facts["knee"]
    stored = [n for n in results.sort_values("rate")["level"] if f"{name}_{n}" in findings.arrays]
    spread = {stored[round(at * (len(stored) - 1))] for at in np.linspace(0.15, 0.85, FRAMES)}
    levels = [n for n in stored if n == knee or n in spread]
    height = 1.9 + 0.12 * min(results["codes"][levels].max(), MAX_COLUMNS)
    frames = [
        (f"{results['rate'][n]:.3g} bits (level {n})", _draw_encoder(findings, name, n, height))
        for n in levels
    ]
    caption = f"The chance of each code, given each input. tables/{name}.csv holds level {knee}."
    if name == "encoder":
        caption += " Beside each code is its likeliest Y."
    return Section(f"The {name}", [Slider(name, "Rate", frames, caption, levels.index(knee))])


def _draw_encoder(findings: Findings, name: str, level: int, height: float) -> Figure:
    arrays = findings.arrays
    columns = arrays["column_labels"].tolist()
    if name == "encoder":
        typical = arrays[f"decoder_{level}"].argmax(axis=1) if f"decoder_{level}" in arrays else []
        columns = [f"z{code}: {columns[y]}" for code, y in enumerate(typical)] or None
    figure, (ax,) = panels(size=(7.5, height))
    rows = arrays["row_labels"].tolist()
    plot_encoder(
        arrays[f"{name}_{level}"], source=arrays["source"], rows=rows, columns=columns, ax=ax
    )
    return figure
