"""The report of ``fewbits explore``: who lost least on each problem, and how sure that is."""

from typing import Any

import pandas as pd

from fewbits.explore.simulation import mean_and_margin
from fewbits.report.explore.figures import plot_rate, plot_regret, plot_spectrum, rows_of
from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Table
from fewbits.report.style import panels

_METHOD = (
    "Regret is the expected reward lost against the best arm or policy of the true problem. Agents "
    "meet the same problems and the same random rewards, so ratios are paired by run. Intervals "
    "are at 95%, and are not adjusted for the number of agents.",
    "An agent's target is what it sets out to learn. Its rate is the bits still needed to identify "
    "that target, and cannot exceed the logarithm of the agent's number of samples. At 0 bits the "
    "agent has stopped exploring.",
    "The bounds are on Bayesian regret: the mean over problems drawn from the agent's prior, with "
    "rewards in [0, 1]. Those of BLASTS and VSRL also need a fixed distortion D, and their rate is "
    "estimated from samples. A bound is vacuous if it exceeds the largest possible regret.",
)


def build(findings: Findings) -> Page:
    """The page for a run's findings."""
    problems = list(enumerate(findings.facts["problems"]))
    return Page(
        "What should the agent learn?",
        [_answer(findings, number, problem["name"]) for number, problem in problems],
        [
            *(Section(problem["name"], _blocks(findings, number)) for number, problem in problems),
            Section("How to read this", _METHOD),
        ],
    )


def _answer(findings: Findings, problem: int, name: str) -> str:
    rows = rows_of(findings, "results", problem, spectrum=False)
    first, best = rows.iloc[0], rows.iloc[int(rows["regret"].argmin())]
    regret = f"{_interval(best, 'regret', 'low', 'high')} over {best['runs']:,} runs"
    if len(rows) == 1:
        return f"{name}: {best['agent']} had a regret of {regret}."
    answer = f"{name}: {best['agent']} had the least regret, {regret}."
    if best["agent"] != first["agent"]:
        answer += f" That is {best['ratio']:.2f} times the regret of {first['agent']}."
    close = [rows.at[index, "agent"] for index in rows.index if _is_close(findings, index, best)]
    if close:
        answer += f" These runs cannot tell it from {'; '.join(map(str, close))}."
    return answer


def _is_close(findings: Findings, index: int, best: "pd.Series[Any]") -> bool:
    excess = findings.arrays[f"regret_{index}"] - findings.arrays[f"regret_{best.name}"]
    mean, margin = mean_and_margin(excess)
    return index != best.name and bool(mean <= margin)


def _blocks(findings: Findings, problem: int) -> list[Block]:
    listed = rows_of(findings, "results", problem, spectrum=False)
    spectrum = rows_of(findings, "results", problem, spectrum=True)
    everyone = pd.concat([listed, spectrum])
    plots = [(plot_regret, "mean regret, with 95% intervals")]
    if everyone["first_rate"].notna().any():
        plots.append((plot_rate, "the bits that each target still needs"))
    if len(spectrum):
        runs = spectrum["runs"].iloc[0]
        plots.append((plot_spectrum, f"final regret at each distortion, on the first {runs} runs"))
    width, height = (6.0, 4.5, 3.4)[len(plots) - 1], 3.2 + 0.15 * len(everyone)
    figure, grid = panels(len(plots), size=(width, height))
    for (plot, _), ax in zip(plots, grid, strict=True):
        plot(findings, problem, ax)
    caption = f"{findings.facts['problems'][problem]['title']}: {'; '.join(c for _, c in plots)}."
    blocks: list[Block] = [Chart(f"problem-{problem + 1}", figure, caption), _regrets(everyone)]
    bounded = everyone[everyone["bound"].notna()]
    return [*blocks, _bounds(bounded) if len(bounded) else "No bound applies to these agents here."]


def _regrets(rows: pd.DataFrame) -> Table:
    first = rows["agent"].iloc[0]
    table = [
        {
            "Agent": row["agent"],
            "Runs": row["runs"],
            "Regret": _interval(row, "regret", "low", "high"),
            "Ratio": _interval(row, "ratio", "ratio_low", "ratio_high") if index else "1",
            "Bits at the start": round(row["first_rate"], 3),
            "Bits at the end": round(row["last_rate"], 3),
        }
        for index, (_, row) in enumerate(rows.iterrows())
    ]
    return Table(pd.DataFrame(table), f"Final regret, and its ratio to {first}'s on the same runs.")


def _bounds(rows: pd.DataFrame) -> Table:
    verdict = (rows["regret"] <= rows["bound"]).map({True: "under", False: "OVER"})
    table = {
        "Agent": rows["agent"],
        "Regret": rows["regret"].map(_number),
        "Bound": rows["bound"].map(_number),
        "Regret is": verdict + rows["bound_vacuous"].map({True: " (vacuous)", False: ""}),
        "Basis": rows["bound_basis"],
    }
    return Table(pd.DataFrame(table), "Each regret bound, beside the measured regret.")


def _interval(row: "pd.Series[Any]", mean: str, low: str, high: str) -> str:
    if pd.isna(row[mean]):
        return ""
    return f"{_number(row[mean])} ({_number(max(row[low], 0))} to {_number(row[high])})"


def _number(value: float) -> str:
    if 0 < value < 0.1:
        return f"{value:.2g}"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
