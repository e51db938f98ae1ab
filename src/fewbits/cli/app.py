"""The ``fewbits`` command. Its modules import the library late, so that help is instant."""

import importlib
import importlib.util
import sys
from typing import Annotated, NoReturn

import typer

import fewbits
from fewbits.errors import FewbitsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for name in (
    "transfer", "screen", "estimate", "generalize", "taskmap", "curve", "frontier", "behavior", "explore", "train", "report"
):  # fmt: skip
    if importlib.util.find_spec(f"fewbits.cli.{name}"):
        app.command()(getattr(importlib.import_module(f"fewbits.cli.{name}"), name))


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
