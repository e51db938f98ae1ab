"""Turn a page into one self-contained HTML file and a PDF for each figure."""

import base64
import io
import math
import warnings
from numbers import Integral, Real
from typing import Any

import jinja2
import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from fewbits.report.page import Block, Chart, Page, Slider, Table
from fewbits.report.style import house_style

MAX_TABLE_ROWS = 200


def render(page: Page, footer: str) -> dict[str, bytes]:
    """Return ``report.html`` and ``figures/*.pdf``, by their paths in a run folder."""
    files: dict[str, bytes] = {}
    with house_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Browsers bring their own fonts.
        sections = [
            (section.heading, [_view(block, files) for block in section.blocks])
            for section in page.sections
        ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fewbits.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(page=page, sections=sections, footer=footer)
    return files | {"report.html": html.encode()}


def _view(block: Block, files: dict[str, bytes]) -> dict[str, Any]:
    """What the template needs to show a block. A figure's PDF is added to `files`."""
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, Table):
        shown = block.frame.head(MAX_TABLE_ROWS)
        return {
            "kind": "table",
            "block": block,
            "numeric": [dtype.kind in "iuf" for dtype in shown.dtypes],
            "rows": [list(map(_cell, row)) for row in shown.itertuples(index=False)],
        }
    frames = [("", block.figure)] if isinstance(block, Chart) else block.frames
    images = [(label, _svg_uri(figure)) for label, figure in frames]
    files[f"figures/{block.name}.pdf"] = _pdf([figure for _, figure in frames])
    kind = "slider" if isinstance(block, Slider) else "chart"
    return {"kind": kind, "block": block, "images": images}


def _svg_uri(figure: Figure) -> str:
    # Laying out once here saves the two extra drawing passes that each save would make.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _pdf(figures: list[Figure]) -> bytes:
    pdf = io.BytesIO()
    with PdfPages(pdf, metadata={"CreationDate": None}) as pages:
        for figure in figures:
            pages.savefig(figure)
    return pdf.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    if math.isnan(number):
        return "\N{EN DASH}"
    if math.isinf(number):
        return f"{number}".replace("inf", "\N{INFINITY}")
    if number != 0 and not 1e-3 <= abs(number) < 1e7:
        return f"{number:.1e}"
    return f"{number:,.1f}" if abs(number) >= 100 else f"{number + 0.0:.3f}"
