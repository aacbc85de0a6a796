"""Compiled templates, kept beside their sources: compiling them takes longer than a small fit."""

import zlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class KeptTemplates(jinja2.FileSystemBytecodeCache):
    """Where the install is read-only or its disk is full, each run compiles them again."""

    def __init__(self, settings: Path) -> None:
        """Jinja watches only each template's source, so the module with its `settings` is named."""
        stamp = f"{jinja2.__version__}-{zlib.crc32(settings.read_bytes()):08x}"
        super().__init__(str(settings.parent / "__pycache__"), f"%s.{stamp}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)
