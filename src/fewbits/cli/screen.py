"""``fewbits screen``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers


def screen(
    config: ConfigFile = None,
    out: Out = Path("runs/screen"),
    budget: Annotated[
        float | None, typer.Option(help="The distortion budget, in bits.", show_default="0.1")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(help="The policy's bits.", show_default="uncompressed")
    ] = None,
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Before training: which targets are within reach of the sources?"""
    from fewbits.runs import load_config
    from fewbits.runs import screen as command

    settings = load_config(command.ScreenConfig, config, budget=budget, rate=rate, seed=seed)
    launch(command.screen, settings, out, force, workers, scheduler)
