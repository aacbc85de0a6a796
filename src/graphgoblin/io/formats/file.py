"""What a reader is given."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from graphgoblin.io import files
from graphgoblin.io.log import Log
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Role


@dataclass(frozen=True)
class File:
    path: Path
    role: Role
    options: ReadOptions
    log: Log
    sheet: str | None = None

    @property
    def name(self) -> str:
        return self.path.name

    def text(self, unit: str = "bytes of text") -> str:
        return files.read_text(self.path, self.options.encoding, unit)

    def lines(self, comment: str | tuple[str, ...] = ()) -> list[str]:
        """The lines that are neither empty nor comments, without the spaces around them."""
        lines = map(str.strip, self.text("bytes of markup").split("\n"))
        return [line for line in lines if line and not line.startswith(comment)]

    def xml(self) -> ElementTree.Element:
        """The root, with no namespace in any tag: tools spell one namespace in many ways."""
        root = ElementTree.fromstring(files.read_bytes(self.path, "bytes of markup").lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        return root
