"""An explanation, as plain records in the user's names."""

from dataclasses import dataclass
from math import floor, log10
from typing import Any, NamedTuple

from graphgoblin.views.description import Kind
from graphgoblin.wording import counted, series, shown

_LINES = 6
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
    """Such as "its 'age' is 43, where 38 is usual"."""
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
    noun: str = "node"
    """What the table calls one of its rows."""

    def to_dict(self) -> dict[str, Any]:
        """The same as nested dictionaries and lists, which is what `--json` prints."""

        def plain(sources: tuple[Source, ...]) -> list[dict[str, Any]]:
            return [source._asdict() for source in sources]

        reasons = [each._asdict() | {"sources": plain(each.sources)} for each in self.reasons]
        return vars(self) | {"reasons": reasons, "neighbours": plain(self.neighbours)}

    def __str__(self) -> str:
        style = ".2f"
        if self.answer is None:
            scale = max((abs(each.size) for each in self.reasons), default=0) or 1
            style = f",.{max(3 - floor(log10(scale)), 0)}f"
        named = [each for each in self.reasons if each.kind != "other"]
        rows = [(each.size, self._line(each)) for each in named[:_LINES]]
        if len(self.reasons) > len(rows):
            more = f"{counted(len(named) - _LINES, 'more reason')} and " * (len(named) > _LINES)
            rest = self.score - self.baseline - sum(size for size, _ in rows)
            rows.append((rest, f"{more}everything else"))
        rows.append((self.baseline, "baseline"))
        sizes = [f"{size:+{style}}" for size, _ in rows]
        width = max(map(len, sizes))
        lines = [f"  {size:>{width}}  {row[1]}" for size, row in zip(sizes, rows, strict=True)]
        return "\n".join([self._title(style), *lines, self.note]).rstrip()

    def _title(self, style: str) -> str:
        name = "" if self.name is None else f" ({shown(self.name)})"
        start = f"{self.noun.capitalize()} {shown(self.node)}{name}"
        if self.answer is None:
            return f"{start}: {self.score:{style}}"
        return f"{start}: {shown(self.answer)}, {self._chance}"

    @property
    def _chance(self) -> str:
        return f"with probability {self.prediction:#.3g} (log odds {self.score:+.2f})"

    def _line(self, reason: Reason) -> str:
        """With the rows that pushed most that way, unless it names them or counts just one."""
        agreeing = [each for each in reason.sources if each.size * reason.size > 0]
        called = [shown(each.name or each.node) for each in agreeing[:_SOURCES_A_LINE]]
        if len(reason.sources) < 2 or not called or reason.kind == "structure":
            return reason.text
        return f"{reason.text} (most of all {series(called)})"
