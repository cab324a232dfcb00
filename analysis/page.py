"""A report: one self-contained HTML page of findings, tables and figures, for any system."""

import io
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import jinja2
import matplotlib
import numpy as np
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
    # Or the text of an SVG.
    figure: Figure | str | None = None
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


def plain(label: str) -> str:
    """A user's text as a label. Matplotlib would read dollar signs as mathematics, and hide a leading underscore."""
    return " " + label.replace("$", r"\$")


def finish(axes: Any, **labels: Any) -> None:
    """Label a panel, and give it its legend, or say that it is empty."""
    axes.set(**labels)
    points = [line.get_xydata() for line in axes.lines] + [each.get_offsets() for each in axes.collections]
    if not (axes.patches or axes.images or any(np.isfinite(each).all(axis=1).any() for each in points)):
        axes.text(0.5, 0.5, "no data", ha="center", color="#777", transform=axes.transAxes)
    elif axes.get_legend_handles_labels()[0]:
        axes.legend()


def render(chapters: Sequence[Chapter]) -> str:
    return fill(files("evolarium.analysis").joinpath("page.html"), chapters=chapters)


def fill(template: Traversable, **values: Any) -> str:
    """Whatever is put in is escaped."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["data_url"] = lambda figure: f"data:image/svg+xml;base64,{b64encode(image(figure)).decode()}"
    return environment.from_string(template.read_text("utf-8")).render(**values)


def image(figure: Figure | str, kind: str = "svg") -> bytes:
    """The file of a figure, as "svg" or "pdf", with no date in it."""
    if isinstance(figure, str):
        return figure.encode()
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE):
        figure.savefig(file, format=kind, dpi=150, metadata={"Date" if kind == "svg" else "CreationDate": None})
    return file.getvalue()
