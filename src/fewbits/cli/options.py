"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

_RUNNING = "Running"

ConfigFile = Annotated[
    Path | None,
    typer.Argument(help="A TOML config. Without one, a built-in example runs.", show_default=False),
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The run folder to write.")]
Seed = Annotated[int | None, typer.Option(help="The seed of all randomness.", show_default="0")]
Force = Annotated[
    bool,
    typer.Option(
        "--force", help="Replace the run that the folder holds.", rich_help_panel=_RUNNING
    ),
]
Workers = Annotated[
    int, typer.Option(help="The number of local processes.", rich_help_panel=_RUNNING)
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_RUNNING),
]
