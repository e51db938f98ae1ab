"""``fewbits behavior``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewbits.cli.options import Force, Out, Scheduler, Seed, Workers


def _option(panel: str, text: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=default, rich_help_panel=panel)


def _column(text: str) -> Any:
    return _option("Reading", text, "COLUMN")


Trials = Annotated[
    Path | None,
    typer.Argument(help="A table with a row for each trial. Without one, an example runs."),
]
Text = str | None
Texts = list[str] | None
Count = int | None


def behavior(
    trials: Trials = None,
    by: Annotated[
        Texts,
        typer.Option(
            metavar="COLUMN",
            help="Measure each value separately; repeat for several columns.",
            show_default="subject, session, task, condition, block",
        ),
    ] = None,
    compare: Annotated[
        Texts, typer.Option(metavar="COLUMN", help="Test the differences between its values.")
    ] = None,
    out: Out = Path("runs/behavior"),
    config: Annotated[Path | None, typer.Option(help="A TOML file of these options.")] = None,
    seed: Seed = None,
    subject: Annotated[Text, _column("Who played.")] = None,
    state: Annotated[Text, _column("What was shown.")] = None,
    action: Annotated[Text, _column("What was chosen.")] = None,
    reward: Annotated[Text, _column("What was earned.")] = None,
    correct_action: Annotated[Text, _column("What should have been chosen.")] = None,
    rt: Annotated[Text, _column("The response time, in any unit.")] = None,
    reward_table: Annotated[
        Path | None, _option("Reading", "Expected rewards by state and action.", "FILE")
    ] = None,
    misses: Annotated[
        Text,
        _option("Reading", "Drop missed trials, or keep them as an action.", "drop|keep", "drop"),
    ] = None,
    missed: Annotated[
        Texts, _option("Reading", "An action that means no response.", "LABEL", "-1, NA, None")
    ] = None,
    min_trials: Annotated[Count, _option("Reading", "Leave out smaller groups.", "N")] = None,
    sheet: Annotated[Text, _option("Reading", "The sheet of a workbook.", "NAME")] = None,
    estimator: Annotated[
        Text, _option("Measuring", "Of complexity: hutter, plugin or corrected.", "NAME", "hutter")
    ] = None,
    resamples: Annotated[
        Count, _option("Measuring", "For intervals and nulls; 0 skips them.", "N", "200 to 1000")
    ] = None,
    confidence: Annotated[float | None, _option("Measuring", "Of intervals.", "P", "0.95")] = None,
    window: Annotated[Count, _option("Measuring", "Add sliding windows of N trials.", "N")] = None,
    step: Annotated[Count, _option("Measuring", "Between windows.", "N", "half a window")] = None,
    fit: Annotated[
        Texts,
        _option(
            "Models",
            "Fit all, or any of: static, static_perseveration, delta, delta_perseveration, "
            "actor_critic, actor_critic_capacity, actor_critic_aspiration.",
            "MODEL",
        ),
    ] = None,
    fit_rt: Annotated[
        bool, typer.Option("--fit-rt", help="Model response times too.", rich_help_panel="Models")
    ] = False,
    starts: Annotated[Count, _option("Models", "Climbs for each fit.", "N", "5")] = None,
    recover: Annotated[
        bool,
        typer.Option(
            "--recover", help="Run parameter and model recovery.", rich_help_panel="Models"
        ),
    ] = False,
    agents: Annotated[Count, _option("Models", "Simulated from each model.", "N", "200")] = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """How close are my participants to the reward-complexity frontier?"""
    arguments = dict(locals())
    from fewbits.cli.console import launch
    from fewbits.runs.behavior import BehaviorConfig, behavior
    from fewbits.runs.config import load_config

    # An option that was not given must not override the config file.
    given = {name: arguments[name] for name in BehaviorConfig.model_fields}
    options = {name: value for name, value in given.items() if value is not False and value != []}
    launch(behavior, load_config(BehaviorConfig, config, **options), out, force, workers, scheduler)
