"""HTML and SVG, built so that text is escaped unless `tag` itself made it."""

from collections.abc import Iterable, Sequence
from html import escape

from graphgoblin.report.terminal import printable


class Markup(str):
    """Text that is safe to put in a page as it is."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element, named as in CSS: "div.card". Write the attribute stroke-width as stroke_width."""
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(
        f' {key.replace("_", "-")}="{_escaped(value)}"' for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{''.join(map(_escaped, children))}</{name}>")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], left: int) -> Markup:
    """A table whose first `left` columns are text, and the rest figures."""

    def line(cell: str, values: Sequence[object]) -> Markup:
        kinds = [cell] * left + [f"{cell}.figure"] * (len(values) - left)
        return tag("tr", *map(tag, kinds, values))

    return tag("table", line("th", header), *(line("td", row) for row in rows))


def _escaped(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return escape(printable(f"{value:.5g}" if isinstance(value, float) else str(value)))
