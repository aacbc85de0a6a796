"""An explanation, as plain records in the user's names."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from graphgoblin.wording import counted, shown

Kind = Literal["own", "neighbours", "labels", "predictions", "structure", "other"]
"""The node's own columns; those of other nodes or of edges; known labels; what an earlier round
predicted; the edges alone; or what is too small to list or cannot be named."""

_LINES = 5
_SOURCES_A_LINE = 3


class Source(NamedTuple):
    """Another node, and how far it moved the score."""

    node: Any
    name: str | None
    label: Any
    """Its known answer, or None."""
    size: float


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

    def __str__(self) -> str:
        if self.answer is None:
            style, verdict = ",.5g", f"{self.score:,.5g}"
        else:
            style = ".2f"
            verdict = f"{shown(self.answer)} at {self.prediction:.3f}, log odds {self.score:+.2f}"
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
        label = source.label if reason.kind == "labels" else None
        return f"{_called(source)}{'' if label is None else f' = {shown(label)}'}"

    sources = [f"{spelt(each)} {each.size:+{style}}" for each in reason.sources[:_SOURCES_A_LINE]]
    return f"{reason.text}: {', '.join(sources)}" if sources else reason.text


def _called(record: Source | Explanation) -> str:
    return shown(record.node) + ("" if record.name is None else f" ({shown(record.name)})")
