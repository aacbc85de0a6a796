"""A small reader for each format. It parses, and believes what the file declares.

A reader gives an `InputTable`, `Arrays`, `AttributedGraph` or, if that is more direct, a `Network`.
"""

from graphgoblin.io.formats.choice import FORMATS, Content, read_file
from graphgoblin.io.formats.file import File

__all__ = ["FORMATS", "Content", "File", "read_file"]
