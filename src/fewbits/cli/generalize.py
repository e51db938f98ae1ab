"""``fewbits generalize``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers


def generalize(
    config: ConfigFile = None,
    out: Out = Path("runs/generalize"),
    repeats: Annotated[
        int | None, typer.Option(help="How many samples of each size.", show_default="20")
    ] = None,
    delta: Annotated[
        float | None, typer.Option(help="The chance that the bound fails.", show_default="0.05")
    ] = None,
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """How well does a policy learned from n demonstrations generalise?"""
    from fewbits.runs import generalize as command
    from fewbits.runs import load_config

    options = {"repeats": repeats, "delta": delta, "seed": seed}
    settings = load_config(command.GeneralizeConfig, config, **options)
    launch(command.generalize, settings, out, force, workers, scheduler)
