"""Output files, which appear whole or not at all and never in place of a user's own."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from secrets import token_hex

from graphgoblin.errors import InputError
from graphgoblin.runtime.interrupts import unwinding_at_termination
from graphgoblin.runtime.replacing import is_replaceable


def check_outputs(outputs: Iterable[tuple[Path, Collection[str]]], inputs: Iterable[Path]) -> None:
    """Refuse at once what `write_together` should not or could not write: (path, its endings)."""
    inputs, taken = [path for path in inputs if path.exists()], set()
    for path, endings in outputs:
        if path.suffix.lower() not in endings:
            raise InputError(f"Cannot write {path}: its name must end in {' or '.join(endings)}.")
        with _blaming(path), folder_beside(path):
            if path.resolve() in taken:
                raise InputError(f"{path} is named for two outputs. Give each a name of its own.")
            taken.add(path.resolve())
            if not path.exists():
                continue
            if any(map(path.samefile, inputs)):
                raise InputError(f"{path} is also an input, and would be lost. Use another name.")
            if not path.is_file() or not os.access(path, os.W_OK):
                raise InputError(f"Cannot replace {path}: not a writable file. Use another name.")
            if not is_replaceable(path):
                raise InputError(
                    f"{path} holds what graphgoblin did not write, which would be lost. Use "
                    "another name, or remove the file first."
                )


def write_together(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Have each writer fill a draft, and move the drafts into place once all are complete."""
    with ExitStack() as folders:
        drafts = {}
        for path, write in writers.items():
            with _blaming(path):
                drafts[path] = folders.enter_context(folder_beside(path)) / path.name
                write(drafts[path])
                if path.exists():
                    shutil.copymode(path, drafts[path])
        for path, draft in drafts.items():
            with _blaming(path):
                draft.replace(path.resolve())


@contextmanager
def folder_beside(path: Path) -> Iterator[Path]:
    """A temporary one on the same file system as `path`, so that moving out of it is atomic."""
    folder = path.resolve().parent / f".graphgoblin-{token_hex(8)}"
    with unwinding_at_termination():
        try:
            # On Windows, files inherit mode 0o700's owner-only rights, and keep them when moved.
            folder.mkdir(0o777 if os.name == "nt" else 0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check that its folder exists "
            "and has room, and that no other program has the file open."
        ) from None
