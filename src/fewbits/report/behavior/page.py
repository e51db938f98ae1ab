"""The report of ``fewbits behavior``."""

import math

import pandas as pd

from fewbits.report.behavior import figures, models
from fewbits.report.findings import Findings
from fewbits.report.page import Block, Chart, Page, Section, Table
from fewbits.report.style import panels, plain
from fewbits.report.wording import counted

MAX_PANELS = 12
ESTIMATOR_NAMES = {"hutter": "Hutter's", "plugin": "the plug-in", "corrected": "the Miller-Madow"}
SHOWN = ["trials", "missed", "complexity", "complexity_low", "complexity_high", "reward"]
SHOWN += ["frontier_reward", "shortfall", "shortfall_optimal", "p_shuffle", "p_optimal"]


def build(findings: Findings) -> Page:
    """The answer, the frontier, and then a section for each thing that the run measured."""
    optional = [("comparisons", _comparisons), ("response_times", _times), ("windows", _windows)]
    sections = [
        _frontier(findings),
        _shortfall(findings),
        *(section(findings) for table, section in optional if table in findings.tables),
        *models.sections(findings),
        _groups(findings),
    ]
    source = findings.facts["source"] or "a simulated example"
    answer = [*_answers(findings), *models.answers(findings), " ".join(findings.facts["notes"])]
    return Page(f"Reward against policy complexity in {source}", answer, sections)


def _answers(findings: Findings) -> list[str]:
    table, facts, points = findings.results, findings.facts, findings.tables["points"]
    subjects = points.drop(columns="condition").groupby("subject").mean()
    mean, alpha = subjects.mean(), 1 - facts["confidence"]
    sentences = [
        f"In {table['trials'].sum():,} trials of {counted(len(subjects), facts['unit'])}, policies "
        f"use {mean['complexity']:.3f} bits and earn {mean['reward']:.3f} a trial. The best "
        f"policies of the same complexity earn {mean['frontier_reward']:.3f}: a shortfall of "
        f"{mean['shortfall']:.3f}."
    ]
    if facts["resamples"]:
        short, informed = ((table[p] <= alpha).sum() for p in ("p_optimal", "p_shuffle"))
        sentences.append(
            f"An optimal agent on the same trials shows a shortfall of "
            f"{mean['shortfall_optimal']:.3f} from sampling alone, which leaves "
            f"{mean['excess_shortfall']:.3f}. Of {counted(len(table), 'group')}, {short:,} fall "
            f"further short than that agent, and {informed:,} use more bits than shuffled choices "
            f"(each at p \N{LESS-THAN OR EQUAL TO} {alpha:.2g})."
        )
    if (
        len(tests := findings.tables.get("comparisons", pd.DataFrame()))
        and tests["second"].nunique() == 1
    ):
        test = tests.iloc[0]
        sentences.append(
            f"From {test['first']} to {test['second']}, complexity changes by "
            f"{test['difference']:+.3f} bits{_interval(test, facts['confidence'])}."
        )
    return sentences


def _frontier(findings: Findings) -> Section:
    points, frontiers = findings.tables["points"], findings.tables["frontiers"]
    conditions = list(points["condition"].unique())
    shown = conditions[:MAX_PANELS]
    columns = 2 if len(shown) == 4 else 3
    figure, grid = panels(len(shown), columns=columns, share_x=True, share_y=True)
    for index, (ax, condition) in enumerate(zip(grid, shown, strict=True)):
        figures.plot_frontier(points, frontiers, condition, ax)
        ax.set_title("" if conditions == ["all"] else plain(condition))
        ax.tick_params(labelbottom=True)
        if index % columns:
            ax.set_ylabel("")
    caption = (
        f"A point is one {findings.facts['unit']}'s mean. The line is the most that a policy of "
        "each complexity can earn, averaged over groups; a band holds the middle 80% of their own "
        "frontiers. Luck, or a frontier above the average, can put a point over the line."
    )
    if len(shown) < len(conditions):
        caption += f" The first {len(shown)} of {len(conditions):,} conditions are drawn."
    means = Table(findings.tables["summary"], f"Means, with {_level(findings)} intervals.")
    return Section("Participants against the frontier", [Chart("frontier", figure, caption), means])


def _shortfall(findings: Findings) -> Section:
    figure, (ax,) = panels(size=(7.0, 3.6))
    figures.plot_shortfall(findings.tables["points"], ax)
    text = "The shortfall is the frontier at a group's own complexity, less the reward it earned."
    if resamples := findings.facts["resamples"]:
        text += (
            " Complexity is overestimated in small samples, so even an optimal agent seems to fall"
            f" short. One replayed each group's states {resamples:,} times; excess_shortfall is the"
            " part that this does not explain."
        )
    chart = Chart("shortfall", figure, "Shortfall against complexity.")
    return Section("How much of the shortfall is real?", [text, chart])


def _comparisons(findings: Findings) -> Section:
    caption = "Second minus first, by t tests across subjects, with Holm's correction for pairs."
    tests = findings.tables["comparisons"].drop(columns=["subjects", "t", "df", "p"])
    return Section("Do the conditions differ?", [Table(tests, caption)])


def _times(findings: Findings) -> Section:
    figure, (ax,) = panels(size=(7.0, 3.6))
    slopes = findings.tables["response_times"].drop(columns=["t", "df"])
    figures.plot_response_times(findings.tables["points"], ax)
    blocks: list[Block] = [
        Chart("response-times", figure, "Mean response time against complexity."),
        Table(slopes, "Slopes, in the table's unit of time per bit."),
    ]
    return Section("Do bits take time?", blocks)


def _windows(findings: Findings) -> Section:
    windows = findings.tables["windows"]
    figure, grid = panels(len(figures.LABELS))
    for ax, measure in zip(grid, figures.LABELS, strict=True):
        figures.plot_windows(windows, measure, ax)
    if windows["in_condition"].nunique() > 1:
        grid[0].legend()
    caption = (
        f"Means over groups in windows of {windows['last_trial'].min():,} trials, with one "
        "standard error. Short windows inflate complexity and shortfall, so compare them only "
        "with each other."
    )
    return Section("How does it change with practice?", [Chart("windows", figure, caption)])


def _groups(findings: Findings) -> Section:
    table, facts = findings.results, findings.facts
    columns = [*facts["by"], *(name for name in SHOWN if name in table)]
    text = (
        f"Complexity is I(state; action) by {ESTIMATOR_NAMES[facts['estimator']]} estimator. "
        "results.csv has every group, with all its columns."
    )
    return Section("Each group", [text, Table(table[columns], "The main columns of results.csv.")])


def _level(findings: Findings) -> str:
    return f"{100 * findings.facts['confidence']:g}%"


def _interval(test: pd.Series, confidence: float) -> str:
    if math.isnan(test["low"]):
        return ""
    return f" ({100 * confidence:g}% interval {test['low']:+.3f} to {test['high']:+.3f})"
