"""The parts that a page is made of. Their text is plain: the template escapes it."""

import functools
import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

_WIDTH_INCHES, _HEIGHT_INCHES, _ROW_INCHES = 4.8, 3.5, 0.15
_STAMPS = {"svg": ["Creator", "Date", "Format", "Type"], "pdf": ["CreationDate"]}


class Text(NamedTuple):
    text: str
    kind: str = "paragraph"  # or "lead", "warning", "code"


class Table(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    is_number: list[bool]
    kind: str = "table"


class Figure(NamedTuple):
    caption: str
    name: str
    draw: Callable[..., Any]
    rows: int
    kind: str = "figure"

    def file(self, ending: str) -> bytes:
        """As SVG or PDF, whose labels stay text."""
        import matplotlib.figure
        import matplotlib.style

        # The salt makes the ids inside the picture repeatable, and apart from other pictures'.
        settings = {"svg.fonttype": "none", "svg.hashsalt": self.caption, "font.size": 9.5}
        settings["pdf.fonttype"] = 42
        rows, written = self.rows, io.BytesIO()
        height = (
            max(1.9, 0.9 + _ROW_INCHES * rows + 0.07 * min(rows, 12)) if rows else _HEIGHT_INCHES
        )
        with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
            # The browser draws the text, with fonts of its own.
            warnings.filterwarnings(
                "ignore", "Glyph .* missing|Matplotlib currently does not support"
            )
            picture = matplotlib.figure.Figure((_WIDTH_INCHES, height), layout="constrained")
            self.draw(ax=picture.subplots())
            picture.savefig(written, format=ending, metadata=dict.fromkeys(_STAMPS[ending]))
        return written.getvalue()

    @property
    def svg(self) -> str:
        """To stand inside a page."""
        opening, _, body = self.file("svg").decode().partition("<svg")[2].partition(">")
        view_box = re.findall(r'viewBox="[^"]*"', opening)[0]
        # Groups are numbered from 1 in every picture, and a page may use an id only once.
        return f"<svg {view_box}>" + re.sub(r'<g id="[^"]*"', "<g", body)


Block = Text | Table | Figure


class Section(NamedTuple):
    title: str
    blocks: list[Block]


def table(caption: str, frame: pd.DataFrame, number_format: str = ".3f") -> Table:
    """The index is shown as the first column."""

    def cell(value: Any) -> str:
        if value is None or value != value:
            return "-"
        return format(value, number_format).rstrip(".") if isinstance(value, float) else str(value)

    headings = [str(frame.index.name or ""), *map(str, frame.columns)]
    rows = [[str(name), *map(cell, values)] for name, *values in frame.astype(object).itertuples()]
    return Table(caption, headings, rows, [False, *(kind.kind in "iuf" for kind in frame.dtypes)])


def figure(caption: str, draw: Callable[..., Any], *arguments: Any, rows: int = 0) -> Figure:
    """`rows` sizes a plot that has a row for each name."""
    return Figure(caption, draw.__name__, functools.partial(draw, *arguments), rows)
