"""``fewbits explore``."""

from pathlib import Path

from fewbits.cli.console import launch
from fewbits.cli.options import ConfigFile, Force, Out, Scheduler, Seed, Workers


def explore(
    config: ConfigFile = None,
    out: Out = Path("runs/explore"),
    seed: Seed = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """What should an agent learn when it has no time to learn everything?"""
    from fewbits.runs import explore as command
    from fewbits.runs import load_config

    settings = load_config(command.ExploreConfig, config, seed=seed)
    launch(command.explore, settings, out, force, workers, scheduler)
