"""``fewbits estimate``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewbits.cli.options import Force, Out, Scheduler, Seed, Workers


def _measuring(flag: str, metavar: str, text: str, default: str | bool = False) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, show_default=default, rich_help_panel="Measuring"
    )


def _reading(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading")


Text = str | None
Texts = list[str] | None
Numbers = list[float] | None


def estimate(
    episodes: Annotated[
        Path | None,
        typer.Argument(help="A table with a row for each step. Without one, an example runs."),
    ] = None,
    sources: Annotated[
        Texts,
        typer.Option("--source", metavar="TASK", help="A source, or a pattern; repeat for more."),
    ] = None,
    targets: Annotated[
        Texts,
        typer.Option("--target", metavar="TASK", help="Likewise.", show_default="all the others"),
    ] = None,
    discount: Annotated[
        float | None, typer.Option(help="The tasks' discount.", show_default="0.99")
    ] = None,
    out: Out = Path("runs/estimate"),
    config: Annotated[Path | None, typer.Option(help="A TOML file of these options.")] = None,
    seed: Seed = None,
    reward_range: Annotated[
        tuple[float, float] | None,
        _measuring("--reward-range", "LOW HIGH", "What any step can earn.", "unbounded"),
    ] = None,
    value_range: Annotated[
        tuple[float, float] | None,
        _measuring("--value-range", "LOW HIGH", "What any state can be worth.", "from the rewards"),
    ] = None,
    ground: Annotated[
        Text, _measuring("--ground", "NAME", "Of W1: value, total_variation or jsd.", "value")
    ] = None,
    levels: Annotated[
        int | None, _measuring("--levels", "N", "Levels of compression; 0 fits none.", "5")
    ] = None,
    rates: Annotated[Numbers, _measuring("--rate", "BITS", "A level; repeat for more.")] = None,
    betas: Annotated[Numbers, _measuring("--beta", "BETA", "A level, by its slope.")] = None,
    encoders: Annotated[
        list[Path] | None, _measuring("--encoder", "FILE", "A level: your own encoder's table.")
    ] = None,
    resamples: Annotated[
        int | None, _measuring("--resamples", "N", "Bootstrap draws.", "200")
    ] = None,
    confidence: Annotated[
        float | None, _measuring("--confidence", "P", "Of the intervals.", "0.95")
    ] = None,
    task: Annotated[Text, _reading("The task's name.")] = None,
    episode: Annotated[Text, _reading("Tells a task's episodes apart.")] = None,
    observation: Annotated[Texts, _reading("What was seen; repeat for several columns.")] = None,
    action: Annotated[Text, _reading("What was done.")] = None,
    reward: Annotated[Text, _reading("What that earned.")] = None,
    terminated: Annotated[Text, _reading("Whether the episode truly ended there.")] = None,
    truncated: Annotated[Text, _reading("Whether it was cut there.")] = None,
    step: Annotated[Text, _reading('Orders each episode; "" ignores such a column.')] = None,
    actions: Annotated[
        Texts, _reading("Every action, if the logs lack some; repeat for each.", "LABEL")
    ] = None,
    sheet: Annotated[Text, _reading("The sheet of a workbook.", "NAME")] = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """From logged episodes alone: how far is each target from the sources?"""
    given = dict(locals())
    from fewbits.cli.console import launch
    from fewbits.runs import estimate as command
    from fewbits.runs import load_config

    given["encoders"] = [path.absolute() for path in encoders or ()]
    keys = [name for name in command.EstimateConfig.model_fields if given[name] != []]
    settings = load_config(command.EstimateConfig, config, **{name: given[name] for name in keys})
    launch(command.estimate, settings, out, force, workers, scheduler)
