"""One HTML file with its charts drawn in, which needs no script, network or other file."""

import base64
import re
from collections.abc import Sequence
from typing import Any

import jinja2
import polars as pl
import vl_convert

from voxpop.display import tables
from voxpop.display.charts import Spec
from voxpop.display.sections import Section
from voxpop.notes import Note

# A page shows this many rows of a table, and folds away up to this many more.
SHOWN_ROWS, MOST_ROWS = 20, 300
MOST_LETTERS, MOST_NOTES = 300, 200


def render(title: str, sections: Sequence[Section], notes: Sequence[Note]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("voxpop.display"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image": _image, "columns": _columns}
    return environment.get_template("page.html").render(
        title=title,
        sections=sections,
        notes=notes,
        shown_rows=SHOWN_ROWS,
        most_rows=MOST_ROWS,
        most_letters=MOST_LETTERS,
        most_notes=MOST_NOTES,
    )


def _image(chart: Spec) -> str:
    """As an image, a chart cannot run anything, whatever its labels hold."""
    svg = vl_convert.vegalite_to_svg(_printable(chart), allowed_base_urls=[])
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _printable(part: Any) -> Any:
    """Without the characters that XML forbids, on which vl-convert aborts the process.

    Emoji go too, since Vega may cut one in half to shorten a label, and then fail on it.
    """
    if isinstance(part, dict):
        return {key: _printable(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_printable(value) for value in part]
    return re.sub(r"[\x00-\x1f\ufffe-\U0010ffff]", " ", part) if isinstance(part, str) else part


def _columns(table: pl.DataFrame) -> list[tables.Column]:
    return tables.columns(table.head(MOST_ROWS))
