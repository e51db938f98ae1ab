"""The layout of a task map's report."""

import pandas as pd

from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Table
from fewbits.report.style import panels
from fewbits.report.taskmap.figures import plot_grades, plot_matrix
from fewbits.report.wording import MAX_LISTED, counted, listed
from fewbits.transfer.intervals import Estimate, rank_correlation
from fewbits.transfer.recommendation import NEGLIGIBLE
from fewbits.transfer.table import SHARE_KEPT
from fewbits.transfer.taskmap.atlas import RANDOM_SETS

DRAWN = ("action_js", "dynamics_distance")
RANKED = (*DRAWN, "density_ratio", "unseen_mass")
MAX_RANKED_PAIRS = 100_000


def build(findings: Findings) -> Page:
    """The report of a task map."""
    pairs = findings.results
    across = pairs[pairs["source"] != pairs["target"]].dropna(subset="score")
    answer = [_transfer(findings, across), *_cover(findings), _grades(findings)]
    sections = [_matrix(findings, across), _sources(findings), _benchmark(findings)]
    return Page("A map of transfer between tasks", answer, sections)


def _transfer(findings: Findings, across: pd.DataFrame) -> str:
    tasks, rate = findings.tables["tasks"], findings.facts["rate"]
    unscored = tasks["as_target"].isna().sum()
    return (
        f"Among {len(tasks):,} tasks, a policy{'' if rate is None else f' of {rate:g} bits'} "
        f"trained on one scores {across['score'].mean():.2f} on another, on average. It reaches "
        f"{SHARE_KEPT:g} in {(across['score'] >= SHARE_KEPT).sum():,} of "
        f"{counted(len(across), 'pair')}."
        + (f" A blind policy is optimal on {counted(unscored, 'task')}." if unscored else "")
    )


def _cover(findings: Findings) -> list[str]:
    cover, names = findings.facts["cover"], findings.tables["cover"]["name"].tolist()
    proof = "That choice is exact: no other does better."
    if cover["method"] != "exact":
        proof = f"That choice is greedy; no other can pass {cover['ceiling']:.3f}."
    return [
        f"With {counted(len(names), 'source')}"
        f"{f' ({listed(names)})' if len(names) <= MAX_LISTED else ''}, and each task using the "
        f"best of their policies, the mean score is {cover['score']:.3f}. {proof}",
        f"Pooled into one policy they score {cover['pooled']:.3f}. Random sets of that size score "
        f"{cover['random_pooled']:.3f} pooled, and {cover['random_better']:.0%} of {RANDOM_SETS} "
        "beat the chosen set.",
    ]


def _grades(findings: Findings) -> str:
    grades, facts = findings.tables["grades"], findings.facts
    scores = listed([f"{score:.2f}" for score in grades["score"]])
    correlation = Estimate(**facts["correlation"])
    apart = grades["high"].to_numpy()[1:] < grades["low"].to_numpy()[:-1]
    if len(grades) == 1:
        check = f"The other tasks are all equal in {facts['by']}, so they form one grade."
    elif grades["score"].max() - grades["score"].min() < NEGLIGIBLE:
        check = f"The pooled sources score {scores} on the other tasks' grades, so none is harder."
    else:
        check = (
            f"The other tasks fall into {len(grades)} grades of {facts['by']}, on which the pooled "
            f"sources score {scores}. So the grades {'do' if facts['ordered'] else 'do not'} order "
            f"the transfer achieved; the rank correlation is {correlation:.2f}. The "
            f"grades' intervals are apart at {apart.sum()} of {counted(len(apart), 'step')} down."
        )
    if facts["files"]:
        return f"{check} To run this benchmark, give benchmark.toml to fewbits transfer."
    return (
        f"{check} No benchmark.toml was written, since a generated contextual task or a renamed "
        "MiniGrid layout cannot be written down alone."
    )


def _matrix(findings: Findings, across: pd.DataFrame) -> Section:
    tasks, order = findings.tables["tasks"], findings.arrays["order"]
    chosen = findings.facts["cover"]["sources"]
    scores, (ax,) = panels(size=(7.5, 6.6))
    plot_matrix(findings.arrays["score"], order, tasks, chosen=chosen, ax=ax)
    distances, row = panels(len(DRAWN), size=(4.5, 3.7))
    for ax, name in zip(row, DRAWN, strict=True):
        matrix = findings.results[name].to_numpy().reshape(len(order), -1)
        plot_matrix(matrix, order, label=name, ax=ax)
    some = across.sample(min(len(across), MAX_RANKED_PAIRS), random_state=0)
    correlations = [rank_correlation(some[name], some["score"]).value for name in RANKED]
    ranking = pd.DataFrame({"metric": RANKED, "spearman": correlations})
    blocks: list[Block] = [
        Chart(
            "scores",
            scores,
            "Each row is one source's policy, scored exactly on every task: 1 is optimal and 0 is "
            "the best blind policy. Alike tasks lie together. Arrows mark the chosen sources.",
        ),
        Chart(
            "distances", distances, "The paper's two distances, in the same order. Grey: undefined."
        ),
        Table(
            ranking.sort_values("spearman"),
            f"Rank correlations with the score, over {len(some):,} pairs; -1 is best.",
        ),
    ]
    return Section("All pairs", blocks)


def _sources(findings: Findings) -> Section:
    caption = "Each source, the number of tasks for which it is the best, and its mean score there."
    return Section("The best sources", [Table(findings.tables["cover"], caption)])


def _benchmark(findings: Findings) -> Section:
    figure, (ax,) = panels()
    plot_grades(findings.tables["benchmark"], ax)
    caption = (
        "A transfer study from the pooled sources, at the level that it recommends. Each dot is a "
        "target; the line joins the grades' means, with 95% intervals."
    )
    listing = f"easiest and hardest are each grade's least and greatest {findings.facts['by']}."
    blocks: list[Block] = [
        Chart("grades", figure, caption),
        Table(findings.tables["grades"], listing),
    ]
    return Section("A graded benchmark", blocks)
