"""The page of a training run: did the networks learn, did they transfer, and why."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fewbits.deep.validation import BEATS, HELD, NOISE_CONTROL, NOT_SHOWN, REVERSED, UNTESTED
from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Slider, Table
from fewbits.report.style import panels
from fewbits.report.train.figures import (
    by_family,
    name_of,
    plot_history,
    plot_information_plane,
    plot_latent,
    plot_success,
    variants,
)
from fewbits.report.transfer import plot_envelope
from fewbits.report.wording import counted, listed
from fewbits.transfer import Estimate
from fewbits.transfer.table import LEAST_SOURCE_SCORE

MAX_DRAWN = 8
WIDE = (8.0, 3.6)
PATHOLOGIES = ("overestimation", "churn", "dormant")
USE_CASES = {
    "1": "Use case 1 (metrics before training)",
    "2": "Use case 2 (metrics of the code)",
    "3": "Use case 3 (excess information)",
}
OUTCOMES = {
    HELD: "held",
    REVERSED: "went the other way",
    NOT_SHOWN: "could not be told from chance",
}


def build(findings: Findings) -> Page:
    """The report of a training run."""
    sections = [_transfer(findings), _learning(findings), _codes(findings), _use_cases(findings)]
    return Page("Does a bottleneck make a deep agent transfer?", [*_answer(findings)], sections)


def _answer(findings: Findings) -> Iterator[str]:
    kinds = [rows for _, _, rows in variants(findings.results)]
    best = max(kinds, key=lambda rows: rows["training_success"].mean())
    table, frames = by_family(best), findings.tables["history"]["frames"].max()
    unseen = table.to_dict("index")["one-room"]
    solved = Estimate(unseen["success"], unseen["low"], unseen["high"], len(best))
    chosen = f", the best of {len(kinds)} settings on the training levels," * (len(kinds) > 1)
    others = [f"{family} {share:.1%}" for family, share in table["success"][1:].items()]
    yield (
        f"After {frames:,} frames, the agent ({name_of(best)}){chosen} solves {solved:.2%} of "
        f"unseen one-room levels; random actions solve {unseen['uniform_success']:.1%}. "
        f"On the other families: {listed(others)}."
    )
    networks = findings.tables["networks"]
    code = networks[networks["network"].isin(best["network"])].mean(numeric_only=True)
    bound = f" The variational bound puts the rate at {code['variational_rate']:,.1f} bits."
    yield (
        f"Its code keeps {code['rate']:.2f} bits about the observation, of which "
        f"{code['relevance']:.2f} bear on the expert's action. An optimal encoder would need "
        f"{code['optimal_rate']:.2f}.{bound if np.isfinite(code['variational_rate']) else ''}"
    )
    yield from _verdicts(findings.tables["use_cases"])


def _verdicts(claims: pd.DataFrame) -> Iterator[str]:
    tested = claims[claims["verdict"] != UNTESTED]
    if tested.empty:
        yield (
            "To test whether the bottleneck helps, train several betas and seeds until they learn: "
            "--beta 1e3 --beta 1e6 --beta inf --seeds 3."
        )
    for method, rows in tested.groupby("method", sort=False):
        sentences = [f"For {method}:"]
        for case, own in rows.groupby("use_case"):
            if case == NOISE_CONTROL:
                sentences += [_control(claim) for _, claim in own.iterrows()]
                continue
            counts = own["verdict"].value_counts()
            parts = [f"{counts[key]} {text}" for key, text in OUTCOMES.items() if key in counts]
            sentences.append(
                f"{USE_CASES[str(case)]}: of {counted(len(own), 'claim')}, {listed(parts)}."
            )
        yield " ".join(sentences)


def _control(claim: pd.Series) -> str:
    gain = Estimate(*claim[["value", "low", "high", "seeds"]])
    rival = claim["claim"].removeprefix(BEATS)
    return f"Against {rival}, a bottleneck changes the mean target score by {gain:+.3f}."


def _transfer(findings: Findings) -> Section:
    results = findings.results
    means = {name: by_family(rows)["success"] for _, name, rows in variants(results)}
    over = "seeds" if results["seed"].nunique() > 1 else "levels"
    caption = (
        f"The exact chance of reaching the goal within 60 steps, with 95% intervals over {over}. "
        "Inverted levels look like training levels, but pay at the cell opposite the green square."
    )
    table = pd.DataFrame(means).T.rename_axis(columns=None).reset_index(names="network")
    chart = Chart("success", _figure(lambda ax: plot_success(results, ax)), caption)
    return Section("Transfer", [chart, Table(table, "Mean success on each family.")])


def _learning(findings: Findings) -> Section:
    history = findings.tables["history"]
    columns = [
        name for name in ("success", "loss", "penalised_bits") if history[name].notna().any()
    ]
    if (history["current_beta"] != history["beta"]).any():
        columns.append("current_beta")
    caption = "During training: the mean over seeds, and their range."
    blocks: list[Block] = [Chart("learning", _histories(history, columns), caption)]
    if "churn" in history:
        caption = (
            "Q-learning on fixed states: the greedy value less the exact optimal value, the share "
            "of greedy actions that one iteration changes, and the share of dormant channels."
        )
        logged = history[history["churn"].notna()]
        blocks.append(Chart("pathologies", _histories(logged, list(PATHOLOGIES)), caption))
    return Section("Learning", blocks)


def _histories(history: pd.DataFrame, columns: list[str]) -> Figure:
    figure, grid = panels(len(columns), columns=4)
    for ax, column in zip(grid, columns, strict=True):
        plot_history(history, column, ax, legend=False)
        if column in ("penalised_bits", "current_beta"):
            ax.set_yscale("log")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _codes(findings: Findings) -> Section:
    networks, latent = findings.tables["networks"], findings.tables["latent"]
    plane = _figure(lambda ax: plot_information_plane(networks, findings.tables["curve"], ax))
    caption = (
        "Each network's code on the sources, beside the best that any encoder can do. The line "
        "from a network to its tick is what the variational bound gives away."
    )
    frames = _frames(latent, plot_latent)
    columns = ["rate_lower", "rate", "rate_upper", "variational_rate", "relevance", "optimal_rate"]
    means = {name: rows[columns].mean() for _, name, rows in variants(networks)}
    return Section(
        "What the codes keep",
        [
            Chart("information_plane", plane, caption),
            Table(pd.DataFrame(means).T.reset_index(names="network"), "Bits, averaged over seeds."),
            Slider("latent", "Network", frames, "The first seed's codes, by the expert's action."),
        ],
    )


def _use_cases(findings: Findings) -> Section:
    table, claims = findings.tables["transfer"], findings.tables["use_cases"]
    learned = table[table["source_score"] >= LEAST_SOURCE_SCORE]
    caption = (
        "A claim has held if its 95% interval over seeds lies above chance. A target counts as a "
        "transfer if the network keeps 90% of its score on the sources."
    )
    blocks: list[Block] = [Table(claims, caption)]
    frames = _frames(learned, lambda rows, ax: plot_envelope(rows, rows["level"].iloc[0], ax))
    if frames:
        caption = "The first seed's envelope, fitted on half of the targets, over the other half."
        blocks.append(Slider("envelope", "Network", frames, caption))
    return Section("The paper's use cases", blocks)


def _frames(
    table: pd.DataFrame, plot: Callable[[pd.DataFrame, Axes], object]
) -> list[tuple[str, Figure]]:
    """A figure for each of the first seed's networks."""
    drawn = islice(variants(table[table["seed"] == 0]), MAX_DRAWN)
    return [(name, _figure(partial(plot, rows))) for _, name, rows in drawn]


def _figure(plot: Callable[[Axes], object]) -> Figure:
    figure, (ax,) = panels(size=WIDE)
    plot(ax)
    return figure
