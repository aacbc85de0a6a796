"""An explanation, as plain records in the user's names."""

from dataclasses import dataclass
from math import floor, log10
from typing import Any, NamedTuple

from graphgoblin.views.description import Kind
from graphgoblin.wording import counted, shown

_LINES = 5
_SOURCES_A_LINE = 3


class Source(NamedTuple):
    """Another node, and how far it moved the score."""

    node: Any
    name: str | None
    label: Any
    """Its known answer, or None."""
    size: float
    type: str | None = None
    """None for the type whose nodes are predicted."""


class Reason(NamedTuple):
    text: str
    """Such as "its 'age' is high"."""
    size: float
    """What it adds to the score."""
    kind: Kind
    column: str | None = None
    part: str | None = None
    """The word, or the place in an array, where the column has many."""
    path: str | None = None
    """Such as "author → paper → conference"."""
    sources: tuple[Source, ...] = ()
    """The nodes with the largest shares of `size`."""


@dataclass(frozen=True)
class Explanation:
    """score = baseline + the sum of the reasons' sizes."""

    node: Any
    name: str | None
    answer: Any
    """The class or tag that is explained. None for a number."""
    prediction: float
    """Its probability, or the number."""
    score: float
    """The log odds of `answer`, or the number."""
    baseline: float
    reasons: tuple[Reason, ...]
    """The largest first, whatever the sign."""
    neighbours: tuple[Source, ...] = ()
    """The other nodes that moved the score most, over all reasons."""
    note: str = ""
    """What sets this node apart, such as that its label is known."""

    def to_dict(self) -> dict[str, Any]:
        """The same as nested dictionaries and lists, which is what `--json` prints."""

        def plain(sources: tuple[Source, ...]) -> list[dict[str, Any]]:
            return [source._asdict() for source in sources]

        reasons = [each._asdict() | {"sources": plain(each.sources)} for each in self.reasons]
        return vars(self) | {"reasons": reasons, "neighbours": plain(self.neighbours)}

    def __str__(self) -> str:
        if self.answer is None:
            scale = max((abs(each.size) for each in self.reasons), default=0) or 1
            style = f",.{max(3 - floor(log10(scale)), 0)}f"
            verdict = f"{self.score:{style}}"
        else:
            style = ".2f"
            verdict = f"{shown(self.answer)} at {self.prediction:#.3g}, log odds {self.score:+.2f}"
        rows = [(each.size, _with_sources(each, style)) for each in self.reasons[:_LINES]]
        if rest := self.reasons[_LINES:]:
            rows.append((sum(each.size for each in rest), counted(len(rest), "more reason")))
        rows.append((self.baseline, "baseline"))
        sizes = [f"{size:+{style}}" for size, _ in rows]
        width = max(map(len, sizes))
        lines = [f"  {size:>{width}}  {row[1]}" for size, row in zip(sizes, rows, strict=True)]
        return "\n".join([f"Node {_called(self)}: {verdict}", *lines, self.note]).rstrip()


def _with_sources(reason: Reason, style: str) -> str:
    def spelt(source: Source) -> str:
        if reason.kind != "labels" or source.label is None:
            return _called(source)
        is_number = isinstance(source.label, float)
        return f"{_called(source)} = {f'{source.label:,.6g}' if is_number else shown(source.label)}"

    agreeing = [each for each in reason.sources if each.size * reason.size > 0]
    sources = [f"{spelt(each)} {each.size:+{style}}" for each in agreeing[:_SOURCES_A_LINE]]
    return f"{reason.text}: {', '.join(sources)}" if sources else reason.text


def _called(record: Source | Explanation) -> str:
    return shown(record.node) + ("" if record.name is None else f" ({shown(record.name)})")
