"""``fewbits transfer``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers


def transfer(
    config: ConfigFile = None,
    out: Out = Path("runs/transfer"),
    levels: Annotated[
        int | None, typer.Option(help="How many levels, even in rate.", show_default="16")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(help="What the code keeps: action, joint or value.", show_default="action"),
    ] = None,
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Which tasks will a policy transfer to, and how far should I compress it?"""
    from fewbits.runs import load_config
    from fewbits.runs import transfer as command

    settings = load_config(command.TransferConfig, config, levels=levels, keep=keep, seed=seed)
    launch(command.transfer, settings, out, force, workers, scheduler)
