"""The ``fewbits`` command. Its modules import the library late, so that help is instant."""

import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

import fewbits
from fewbits.cli.behavior import behavior
from fewbits.cli.curve import curve
from fewbits.cli.estimate import estimate
from fewbits.cli.explore import explore
from fewbits.cli.frontier import frontier
from fewbits.cli.generalize import generalize
from fewbits.cli.report import report
from fewbits.cli.screen import screen
from fewbits.cli.taskmap import taskmap
from fewbits.cli.train import train
from fewbits.cli.transfer import transfer
from fewbits.errors import FewbitsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _add(panel: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(command)


_add("Transfer", transfer, screen, estimate, generalize, taskmap, train)
_add("Compression, planning and learning", curve, frontier, behavior, explore)
_add("Run folders", report)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fewbits {fewbits.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Decision making on a budget of bits. Start with: fewbits transfer"""


def main() -> None:
    """Run the command line. An error that the user can act on is one line, with no traceback."""
    try:
        app()
    except FewbitsError as error:
        _fail(str(error), status=2)
    except OSError as error:
        _fail(f"{error}. Finished work is kept: fix this, then repeat the command.", status=1)


def _fail(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
