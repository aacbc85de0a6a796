"""A folder of predictions, whose parts the workers write. It appears whole or not at all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.io.writing import TABLE_ENDINGS, write_table
from graphgoblin.runtime.drafts import folder_beside

_PARTS = "predictions-*.parquet"


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse at once what `drafting` should not or could not write."""
    if folder.suffix.lower() in TABLE_ENDINGS and not folder.is_dir():
        raise InputError(f"{folder} names a file. Name a folder, or use `result.save`.")
    place = folder.resolve()
    for path in map(Path.resolve, inputs):
        if place.is_relative_to(path) or path.is_relative_to(place):
            raise InputError(f"{folder} overlaps the input {path}. Use another name.")
    with _blaming(folder), folder_beside(folder):
        if folder.exists() and not (
            folder.is_dir() and all(each.match(_PARTS) for each in folder.iterdir())
        ):
            raise InputError(
                f"Cannot replace {folder}, which is not a folder of predictions alone. "
                "Use another name."
            )


@contextmanager
def drafting(folder: Path | None, count: int) -> Iterator[Sequence[Path | None]]:
    """A file for each part. If the body ends well, they replace all that is in the `folder`."""
    if folder is None:
        yield [None] * count
        return
    with _blaming(folder), folder_beside(folder) as beside:
        # Workers may run under another account. So anyone may write in the draft who knows its
        # name, which cannot be listed or guessed.
        (draft := beside / token_hex(16)).mkdir()
        usual = draft.stat().st_mode
        beside.chmod(0o711)
        draft.chmod(usual | 0o777)
        yield [draft / _PARTS.replace("*", f"{part:05}") for part in range(count)]
        draft.chmod(usual)
        check_folder(folder, [])  # It may have been filled meanwhile.
        if (place := folder.resolve()).exists():
            place.rename(beside / "old")
        draft.rename(place)


def write_part(table: pl.DataFrame, file: Path) -> None:
    with _blaming(file.parent.parent.parent, "from a worker, in "):
        write_table(table, file)


@contextmanager
def _blaming(path: Path, where: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {where}{path}: {error.strerror or error}. Name a folder that has room, "
            "and that all machines can write at the same path."
        ) from None
