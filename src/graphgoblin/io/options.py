"""What `load` is told."""

from dataclasses import dataclass

from graphgoblin.errors import InputError
from graphgoblin.options import (
    AsOfOptions,
    ForecastOptions,
    GraphOptions,
    NodeOptions,
    QuestionOptions,
    SplitOptions,
    TimeOptions,
)
from graphgoblin.wording import option, shown


@dataclass(frozen=True, kw_only=True)
class ReadOptions(
    AsOfOptions,
    ForecastOptions,
    SplitOptions,
    TimeOptions,
    QuestionOptions,
    GraphOptions,
    NodeOptions,
):
    """How to read the input. A column is named in any letter case, or by its position."""

    has_labels: bool = True
    """False for a question about links."""

    def __post_init__(self) -> None:
        # One column needs no list, and None means the default, as it does for the other options.
        ignore = () if self.ignore is None else self.ignore
        ignore = [ignore] if isinstance(ignore, str | int) else list(ignore)
        object.__setattr__(self, "ignore", ignore)
        if str(self.time).lower() == "false":  # As the command spells it.
            object.__setattr__(self, "time", False)
        if self.on not in ("nodes", "edges", None):
            raise InputError(f"{option('on')} is nodes or edges, not {shown(self.on)}.")
        object.__setattr__(self, "encoding", self.encoding or "utf-8")

    def for_other_files(self) -> "ReadOptions":
        """For a table with a header, which the options that name columns do not speak of."""
        return ReadOptions(encoding=self.encoding, separator=self.separator, header=True)
