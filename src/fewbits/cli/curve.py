"""``fewbits curve``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fewbits.cli.options import Force, Out

Text = str | None
Numbers = list[float] | None
Switch = bool | None


def _reading(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading")


def _solving(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Solving")


def curve(
    table: Annotated[
        Path | None,
        typer.Argument(
            help="A joint table, samples, or distortions. Without one, an example runs."
        ),
    ] = None,
    out: Out = Path("runs/curve"),
    config: Annotated[Path | None, typer.Option(help="A TOML file of these options.")] = None,
    read_as: Annotated[Text, _reading("joint, samples or distortion.", metavar="KIND")] = None,
    x: Annotated[Text, _reading("The samples to compress.", metavar="COLUMN")] = None,
    y: Annotated[Text, _reading("The samples to keep information about.", metavar="COLUMN")] = None,
    weight: Annotated[
        Text, _reading("Counts of samples, or the source of a distortion.", metavar="COLUMN")
    ] = None,
    source: Annotated[Path | None, _reading("The source of a distortion.", metavar="FILE")] = None,
    header: Annotated[Switch, _reading("Whether the first row holds names.")] = None,
    row_labels: Annotated[Switch, _reading("Whether the first column holds names.")] = None,
    sheet: Annotated[Text, _reading("The sheet of a workbook.", metavar="NAME")] = None,
    levels: Annotated[int | None, _solving("Points even in rate (16).", metavar="N")] = None,
    betas: Annotated[Numbers, _solving("Solve at this beta; repeat for more.", "--beta")] = None,
    rates: Annotated[Numbers, _solving("Or at this rate, in bits.", "--rate")] = None,
    distortions: Annotated[Numbers, _solving("Or at this distortion.", "--distortion")] = None,
    max_codes: Annotated[int | None, _solving("The most codes to use.", metavar="N")] = None,
    hard: Annotated[Switch, _solving("Add the deterministic bottleneck.", "--hard")] = None,
    certify: Annotated[
        Switch, _solving("Prove global optimality (tried briefly for up to 4 outputs).")
    ] = None,
    force: Force = False,
) -> None:
    """What is the exact rate-distortion or bottleneck curve of this table?"""
    arguments = dict(locals())
    from fewbits.cli.console import launch
    from fewbits.runs.config import load_config
    from fewbits.runs.curve import CurveConfig, curve

    options = {name: arguments[name] for name in CurveConfig.model_fields if arguments[name] != []}
    launch(curve, load_config(CurveConfig, config, **options), out, force, 1, None)
