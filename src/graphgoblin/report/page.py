"""The report: one page that needs no script, no other file and no network.

`page.html` shows a `Brief`, and each kind of answer has a template that extends it. The other
modules here give them plain data, so that all markup is in the templates and all text is escaped.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphgoblin import wording
from graphgoblin.report import breakdowns, charts, diagram, figures, listings, picture, summary
from graphgoblin.report.brief import Brief, some
from graphgoblin.report.findings import Findings
from graphgoblin.report.terminal import printable

if TYPE_CHECKING:
    from jinja2 import Environment

PAGE_ENDINGS = (".html", ".htm")


def view(findings: Findings, whole: bool = False) -> str:
    """The `whole` page or, for a notebook, its content, whose styles reach nothing else."""
    kind = "ranking" if findings.positive is not None else type(findings.target).__name__.lower()
    template = f"{kind}.html"
    return rendered(template, summary.summarise(findings), findings=findings, whole=whole)


def rendered(template: str, found: summary.Summary, **values: Any) -> str:
    return _environment().get_template(template).render(values, summary=found, brief=Brief(found))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from graphgoblin.report.bytecode import KeptTemplates

    environment = Environment(
        loader=PackageLoader(__package__),
        bytecode_cache=KeptTemplates(Path(__file__)),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "counted": wording.counted,
        "number": figures.number,
        "percent": figures.percent,
        "share": "{:.0%}".format,
        "short": _short,
        "some": some,
        "count_of": wording.count_of,
        "singular": wording.singular,
    }
    environment.globals |= {
        "breakdowns": breakdowns,
        "charts": charts,
        "diagram": diagram,
        "listings": listings,
        "picture": picture,
        "words": figures,
    }
    return environment


def _short(value: Any, most: int = 60) -> str:
    text = str(value)
    return text if len(text) <= most else text[: most - 1] + "…"


def _printable(value: Any) -> Any:
    return value if hasattr(value, "__html__") else printable(str(value))
