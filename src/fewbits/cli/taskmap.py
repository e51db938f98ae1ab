"""``fewbits taskmap``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers


def taskmap(
    config: ConfigFile = None,
    out: Out = Path("runs/taskmap"),
    k: Annotated[
        int | None,
        typer.Option("--k", "-k", help="How many sources to choose.", show_default="up to 8"),
    ] = None,
    grades: Annotated[
        int | None, typer.Option(help="How many grades the benchmark has.", show_default="4")
    ] = None,
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Which of these tasks transfer to which, and which few should I train on?"""
    from fewbits.runs import load_config
    from fewbits.runs import taskmap as command

    settings = load_config(command.TaskMapConfig, config, k=k, grades=grades, seed=seed)
    launch(command.taskmap, settings, out, force, workers, scheduler)
