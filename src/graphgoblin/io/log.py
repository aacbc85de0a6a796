"""What the readers have to tell the user."""

from dataclasses import dataclass, field

from graphgoblin.caveats import Concern


@dataclass(frozen=True)
class Column:
    """What became of one column of the input, or of a block of like columns."""

    table: str
    """The file's name, or a phrase such as "the node table"."""
    name: str
    use: str
    """Such as "id", "label", "edge weight", "category (7 values)" or "left out: constant"."""


@dataclass
class Log:
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def used(self, table: str, name: str, use: str) -> None:
        self.columns.append(Column(table, name, use))

    def warn(self, concern: Concern, sentence: str, subject: str = "") -> None:
        self.warnings.append(concern(sentence, subject))
