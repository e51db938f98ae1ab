"""What a report says of fitted models, and of their recovery."""

from fewbits.behavior.recovery import RECOVERED
from fewbits.report.behavior import figures
from fewbits.report.findings import Findings
from fewbits.report.page import Chart, Section, Table
from fewbits.report.style import panels

DECISIVE = 0.95
CONFUSED = 0.5


def answers(findings: Findings) -> list[str]:
    """The winning model, and what recovery shows cannot be trusted."""
    tables, sentences = findings.tables, []
    if len(selection := tables.get("selection", ())) > 1:
        best = tables["selection"].sort_values("protected_exceedance").iloc[-1]
        decisive = best["protected_exceedance"] >= DECISIVE
        verdict = "is the most common" if decisive else "leads, though not decisively"
        sentences.append(
            f"Of {len(selection)} models, {best['model']} {verdict}: it describes "
            f"an estimated {best['frequency']:.0%} of subjects, with a protected exceedance "
            f"probability of {best['protected_exceedance']:.3f}."
        )
    elif len(selection):
        means = tables["parameters"]
        values = ", ".join(map("{} {:.3g}".format, means["parameter"], means["median"]))
        sentences.append(f"The median fit of {means['model'].iloc[0]} has {values}.")
    return sentences + _recovery_answers(findings) if "recovery" in tables else sentences


def sections(findings: Findings) -> list[Section]:
    """The sections on fits and on recovery, for a run that has them."""
    parts = [("fits", _fits), ("recovery", _recovery)]
    return [section(findings) for table, section in parts if table in findings.tables]


def _recovery_answers(findings: Findings) -> list[str]:
    parameters, confusion = findings.tables["recovery"], findings.tables["confusion"]
    lost = parameters[~parameters["recovered"]].groupby("model", sort=False)["parameter"]
    listed = "; ".join(f"{', '.join(names)} in {model}" for model, names in lost)
    sentences = [
        f"This design recovers {parameters['recovered'].sum()} of {len(parameters)} parameters."
        + (f" Do not interpret single subjects' values of: {listed}." if listed else "")
    ]
    own = confusion[confusion["model"] == confusion["selected"]]
    if len(own) > 1:
        weak = own[own["share"] <= CONFUSED]
        listed = ", ".join(map("{} ({:.0%})".format, weak["model"], weak["share"]))
        sentences.append(
            f"BIC selects the true model for {own['share'].mean():.0%} of simulated subjects."
            + (f" It does so no more than half the time for {listed}." if listed else "")
        )
    return sentences


def _fits(findings: Findings) -> Section:
    tables = findings.tables
    selection = tables["selection"]
    alone = (tables["fits"]["agreeing_starts"] == 1).mean()
    blocks: list[str | Chart | Table] = [
        "Each model is fitted to each subject by maximum likelihood, and sees past trials only. "
        f"In {alone:.0%} of the fits, only one start reached the best value; if many, raise "
        "--starts. Each subject's parameters and intervals are in tables/fits.csv."
    ]
    if len(selection) > 1:
        figure, (ax,) = panels(size=(6.0, 0.9 + 0.38 * len(selection)))
        figures.plot_selection(selection, ax)
        caption = "Random-effects selection. Protected exceedance is the probability that a model "
        blocks += [
            Chart("selection", figure, caption + "is the most common, allowing for chance."),
            Table(selection, "Summed BIC, the subjects each model is best for, and the selection."),
        ]
    blocks.append(
        Table(tables["parameters"], "Parameters across subjects, with the mean's interval.")
    )
    return Section("Which model explains the choices?", blocks)


def _recovery(findings: Findings) -> Section:
    parameters, confusion = findings.tables["recovery"], findings.tables["confusion"]
    figure, (ax,) = panels(size=(6.5, 0.8 + 0.19 * len(parameters)))
    figures.plot_recovery(parameters, ax)
    table = findings.tables["recovery_agents"]
    agents, compared = table["agent"].max(), table.loc[table["selected"] != "", "agent"].max()
    blocks: list[str | Chart | Table] = [
        f"{agents} simulated subjects from each model played this design, with parameters drawn "
        "from their usual ranges, and were then fitted like real ones.",
        Chart("recovery", figure, f"A parameter is recovered at a correlation of {RECOVERED}."),
        Table(parameters, "Coverage is how often a subject's 95% interval held the true value."),
    ]
    if (count := confusion["model"].nunique()) > 1:
        figure, (ax,) = panels(size=(3.0 + 0.55 * count, 1.6 + 0.35 * count))
        figures.plot_confusion(confusion, ax)
        caption = f"Model recovery by BIC, for {compared} subjects from each model."
        blocks.append(Chart("confusion", figure, caption))
    return Section("Can this design tell?", blocks)
