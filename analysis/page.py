"""A report: one self-contained HTML page of findings, tables and figures, for any system."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

# Tells a report, which may be written again, from any other file.
SIGNATURE = '<meta name="generator" content="Evolarium">'

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "legend.fontsize": "small",
    "font.size": 9,
    "svg.hashsalt": "evolarium",
}


@dataclass(frozen=True)
class Section:
    """A figure, a table whose first row is its head, or neither, with some text."""

    title: str
    text: str
    figure: Figure | None = None
    table: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Chapter:
    """What one archive shows."""

    title: str
    findings: Sequence[str]
    sections: list[Section] = field(default_factory=list)


def panels(columns: int = 1, rows: int = 1, height: float = 3.0) -> tuple[Figure, Any]:
    """A figure as wide as the page, or two thirds of it for a single panel, and its axes in a flat array."""
    figure = Figure((9 if columns > 1 else 6, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def render(chapters: Sequence[Chapter]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["data_url"] = _data_url
    template = files("evolarium.analysis").joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(chapters=chapters)


def _data_url(figure: Figure) -> str:
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(file, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
