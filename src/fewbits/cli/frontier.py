"""``fewbits frontier``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewbits.cli.options import Force, Out, Scheduler, Seed, Workers

Task = Annotated[
    str | None,
    typer.Argument(
        metavar="[ENV_OR_FILE]",
        help="A Gymnasium id, a text map, an .npz task or a TOML config. "
        "Without one, an example runs.",
        show_default=False,
    ),
]
States = Annotated[
    str | None,
    typer.Option(
        metavar="VARIANT",
        help="How bits are counted: visited, fixed, to_go or information_to_go.",
        show_default="visited",
    ),
]
Levels = list[float] | None


def _level(name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel="Extra levels (each may be repeated)")


def frontier(
    task: Task = None,
    out: Out = Path("runs/frontier"),
    states: States = None,
    points: Annotated[int | None, typer.Option(help="Levels to solve.", show_default="32")] = None,
    horizon: Annotated[int | None, typer.Option(help="Stop after this many steps.")] = None,
    discount: Annotated[float | None, typer.Option(help="Replace the task's discount.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of these options.")] = None,
    seed: Seed = None,
    rates: Annotated[Levels, _level("--rate", "Earn the most within these bits a step.")] = None,
    returns: Annotated[Levels, _level("--return", "Earn this with the fewest bits.")] = None,
    betas: Annotated[Levels, _level("--beta", "Price a nat at 1 / beta of reward.")] = None,
    force: Force = False,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """What can a policy of so many bits earn in this task, and where are the bits spent?"""
    from fewbits.cli.console import launch
    from fewbits.runs import frontier as run
    from fewbits.runs import load_config
    from fewbits.runs.tasks import task_from_argument

    if config is None and task is not None and task.lower().endswith(".toml"):
        config, task = Path(task), None
    settings = load_config(
        run.FrontierConfig,
        config,
        task=None if task is None else task_from_argument(task),
        states=states,
        points=points,
        horizon=horizon,
        discount=discount,
        seed=seed,
        rates=rates or None,
        returns=returns or None,
        betas=betas or None,
    )
    launch(run.frontier, settings, out, force, workers, scheduler)
