"""The report of a frontier run."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fewbits.report.findings import Findings
from fewbits.report.frontier.figures import (
    MAX_BARS,
    plot_actions,
    plot_bits,
    plot_frontier,
    plot_level,
)
from fewbits.report.frontier.levels import Level, curve_of, grid_of, place_numbers
from fewbits.report.page import Chart, Page, Section, Slider, Table
from fewbits.report.style import panels

FRAMES, ASKED_FRAMES = 7, 4
MOST = 0.9

_ACHIEVABLE = "the curve shows what can be earned, and better policies may exist."
_OPTIMAL = "To earn more than a level does, a policy must spend more information an episode."
_METHODS = {
    "visited": (
        "The rate is I(S;A) under the policy's own discounted occupancy. Each level maximises the "
        "return less the episode's information over beta. That problem is not convex, so a level "
        f"is a local optimum: {_ACHIEVABLE}"
    ),
    "fixed": (
        "The rate is I(S;A) under a fixed distribution of states. Each level solves "
        "rate-distortion on its own action values. That makes it a self-consistent point, not the "
        f"constrained optimum: {_ACHIEVABLE}"
    ),
    "to_go": (
        "Each step is charged the divergence of the policy from a fixed prior, and the rate is "
        f"that charge per discounted step. {_OPTIMAL}"
    ),
    "information_to_go": (
        "Each step is charged the divergence of the policy from a fixed prior, and of the next "
        "state from another. The rate is that charge per discounted step: it does not start at 0, "
        f"and can fall as the return rises. {_OPTIMAL}"
    ),
}


def build(run: Findings) -> Page:
    """Return the page: the answer, the frontier, the policies and the table of levels."""
    several = len(curve_of(run)) > 1
    figure, drawn = panels(1 + several)
    plot_frontier(run, drawn[0])
    caption = "What each rate earns."
    if several:
        plot_actions(run, drawn[1])
        caption = "Left: what each rate earns. Right: how often each action is taken there."
    method = f"{_METHODS[run.facts['states']]} The discount is {run.facts['discount']:g}."
    if horizon := run.facts["horizon"]:
        method += f" The horizon is {horizon} steps, and the step counts as part of the state."
    legend = (
        "The length is the expected discounted number of steps. A mixed level blends the two "
        "policies between which the solution jumps. Every policy is in arrays.npz."
    )
    return Page(
        f"Return against bits: {run.facts['task'] or 'your task'}",
        _answer(run),
        [
            Section("The frontier", [Chart("frontier", figure, caption), method]),
            Section("The policy, and where it spends its bits", [_slider(run)]),
            Section("Every level", [Table(_table(run), legend)]),
        ],
    )


def _answer(run: Findings) -> list[str]:
    curve, level = curve_of(run), _enough(run)
    rates, earned = curve["rate"].to_numpy(), curve["expected_return"].to_numpy()
    replies = [_reply(row) for _, row in run.results.drop(curve.index).head(10).iterrows()]
    if earned[-1] <= earned[0]:
        return [
            f"Bits buy nothing here: the cheapest policy, at {_bits(rates[0])} a step, already "
            f"earns the optimal return, {_number(run.facts['optimal_return'])}.",
            *replies,
        ]
    lines = [
        f"The optimal return, {_number(earned[-1])}, takes {_bits(rates[-1])} a step. "
        f"The cheapest policy earns {_number(earned[0])} with {_bits(rates[0])}."
    ]
    if level < len(curve) - 1:
        share = np.floor(100 * (earned[level] - earned[0]) / (earned[-1] - earned[0]))
        lines.append(
            f"With {_bits(rates[level])} a step, a policy earns {_number(earned[level])}, which is "
            f"{share:.0f}% of the difference. {_concentration(run, level)}"
        )
    return lines + replies


def _enough(run: Findings) -> int:
    """The first level that earns most of what bits can buy."""
    earned = curve_of(run)["expected_return"].to_numpy()
    return int(np.argmax(earned >= earned[0] + MOST * (earned[-1] - earned[0])))


def _concentration(run: Findings, level: int) -> str:
    places = place_numbers(run)
    spent = np.sort(np.bincount(places, Level.of(run, level).spent))[::-1].cumsum()
    count, kind = np.searchsorted(spent, spent[-1] / 2) + 1, "cells" if grid_of(run) else "states"
    return f"Half of those bits are spent in {count:,} of the {len(np.unique(places)):,} {kind}."


def _reply(row: "pd.Series[float]") -> str:
    value, earned, rate = row["asked_value"], _number(row["expected_return"]), _bits(row["rate"])
    replies = {
        "beta": f"At beta {value:g}, the policy earns {earned} with {rate} a step.",
        "rate": f"Within {value:g} bits a step, the best policy found earns {earned}.",
        "expected_return": f"The fewest found for a return of {value:g} is {rate} a step.",
    }
    return replies[str(row["asked"])]


def _slider(run: Findings) -> Slider:
    count, start = len(curve_of(run)), _enough(run)
    spaced = np.linspace(0, count - 1, FRAMES - 1).round().astype(int)
    asked = range(count, len(run.results))[:ASKED_FRAMES]
    shown = run.results.loc[sorted({*spaced, start, *asked})].sort_values("expected_return")
    frames = [
        (
            f"{_bits(row['rate'])} a step, return {_number(row['expected_return'])}",
            _frame(run, row["level"]),
        )
        for _, row in shown.iterrows()
    ]
    left = "the policy, fainter where it has less weight"
    if grid_of(run) is None:
        many = run.arrays["weights"].shape[-1] > MAX_BARS
        left = f"the policy in the {MAX_BARS} weightiest states" if many else "the policy"
    caption = (
        f"Left: {left}. Right: each place's weight times the bits that a step there takes. "
        "Over all places, this sums to the rate."
    )
    caption += " The steps are pooled." if run.facts["horizon"] else ""
    return Slider("policies", "Level", frames, caption, list(shown["level"]).index(start))


def _frame(run: Findings, level: int) -> Figure:
    grid = grid_of(run)
    height = 3.0 if grid is None else float(np.clip(3.8 * grid.shape[0] / grid.shape[1], 1.8, 3.8))
    figure, (left, right) = panels(2, size=(4.5, height + 0.3))
    plot_level(run, level, left).set_title("Policy")
    plot_bits(run, level, right).set_title("Where the bits are spent")
    return figure


def _table(run: Findings) -> pd.DataFrame:
    columns = ["level", "beta", "rate", "expected_return", "length", "mixed"]
    table = run.results[columns].assign(rate=run.results["rate"].round(9))
    if len(curve_of(run)) < len(table):
        asked = zip(run.results["asked"], run.results["asked_value"], strict=True)
        table["asked for"] = [f"{name} {value:g}" if name else "" for name, value in asked]
    return table.rename(columns={"rate": "bits a step", "expected_return": "return"})


def _bits(rate: float) -> str:
    text = f"{round(rate, 9):.3g}"
    return f"{text} bit{'' if text == '1' else 's'}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{round(value, 12) + 0.0:.4g}"
