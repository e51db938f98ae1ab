"""The parts of a report. Every string is plain text: the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    """A figure, also saved as ``figures/NAME.pdf``. The name is ours, never a user's text."""

    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Slider:
    """Labelled figures shown one at a time, and saved as the pages of ``figures/NAME.pdf``."""

    name: str
    control: str
    frames: Sequence[tuple[str, Figure]]
    caption: str
    start: int = 0


@dataclass(frozen=True)
class Table:
    """A table, without its index. A long one is cut, and the report says so."""

    frame: pd.DataFrame
    caption: str


Block = str | Chart | Slider | Table


@dataclass(frozen=True)
class Section:
    """A heading, then paragraphs, figures and tables in order."""

    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A report. The answer opens it, a sentence or two an item, and is printed in the terminal."""

    title: str
    answer: Sequence[str]
    sections: Sequence[Section]
