"""What the readers have to tell the user."""

from dataclasses import dataclass, field

from graphgoblin.io.dataset import Column
from graphgoblin.wording import counted, listed, option, shown

__all__ = ["Log", "counted", "listed", "option", "shown"]


@dataclass
class Log:
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def used(self, table: str, name: str, use: str) -> None:
        self.columns.append(Column(table, name, use))
