"""``fewbits report``."""

from pathlib import Path
from typing import Annotated

import typer

from fewbits.cli.console import print_summary


def report(folder: Annotated[Path, typer.Argument(help="A run folder.")]) -> None:
    """Draw a finished run's report and figures again."""
    from fewbits.runs import redraw

    print_summary(redraw(folder))
