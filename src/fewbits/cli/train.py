"""``fewbits train``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers

_METHOD = "none, ibac, ibac-sni, ceb, q-learning or distill. Repeat it to compare several."
_BETA = "A larger one keeps more bits; inf is no bottleneck. Repeat it for a sweep."


def train(
    config: ConfigFile = None,
    out: Out = Path("runs/train"),
    method: Annotated[list[str] | None, typer.Option(help=_METHOD, show_default="ibac-sni")] = None,
    frames: Annotated[
        float | None, typer.Option(metavar="N", help="For each network.", show_default="3e6")
    ] = None,
    beta: Annotated[list[float] | None, typer.Option(help=_BETA, show_default="1e6")] = None,
    seeds: Annotated[
        int | None, typer.Option(help="How many times to train each network.", show_default="1")
    ] = None,
    together: Annotated[
        int | None,
        typer.Option(help="How many networks to train at once, on a GPU.", show_default="1"),
    ] = None,
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Does a variational bottleneck make a deep agent transfer?"""
    from fewbits.runs import load_config
    from fewbits.runs import train as command

    options = {"methods": method, "frames": frames, "betas": beta, "seeds": seeds}
    settings = load_config(command.TrainConfig, config, **options, together=together, seed=seed)
    launch(command.train, settings, out, force, workers, scheduler)
