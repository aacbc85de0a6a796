"""Delta Lake: a folder of Parquet parts, whose log says which of them are the table today."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from graphgoblin.errors import InputError

_LOG = "_delta_log"


def is_delta(folder: Path) -> bool:
    return (folder / _LOG).is_dir()


def delta_parts(folder: Path) -> list[Path]:
    """The files that were added and not removed since, relative to the folder."""
    live: dict[str, Any] = {}
    settings: dict[str, str] = {}
    for action in _actions(folder):
        if added := action.get("add"):
            live[added["path"]] = added.get("deletionVector")
        # A file is removed, and added again, when some of its rows are marked as deleted.
        if (gone := action.get("remove")) and live.get(gone["path"]) == gone.get("deletionVector"):
            live.pop(gone["path"], None)
        if described := action.get("metaData"):
            pairs = described.get("configuration") or {}  # A checkpoint has a list of them.
            settings = pairs if isinstance(pairs, dict) else dict(one.values() for one in pairs)
    parts = sorted(Path(unquote(path)) for path in live)
    if any(live.values()) or settings.get("delta.columnMapping.mode", "none") != "none":
        raise _refusal(folder, "deletion vectors or renamed columns")
    if not parts or any(
        part.anchor or ".." in part.parts or ":" in part.parts[0] for part in parts
    ):
        raise _refusal(folder, "no files of its own")
    return parts


def _actions(folder: Path) -> Iterator[dict[str, Any]]:
    """The log's actions: those of the last checkpoint, and of each commit after it."""
    checkpoints = sorted((folder / _LOG).glob("*.checkpoint.*parquet"))
    version = int(checkpoints[-1].name[:20]) if checkpoints else -1
    for path in checkpoints:
        if int(path.name[:20]) == version:
            rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            wanted = pl.selectors.by_name("add", "metaData", "sidecar", require_all=False)
            for action in rows.select(wanted).collect().iter_rows(named=True):
                if action.get("sidecar"):
                    raise _refusal(folder, "a checkpoint in sidecar files")
                yield action
    for path in sorted((folder / _LOG).glob("[0-9]" * 20 + ".json")):
        if int(path.stem) > version:
            if int(path.stem) != (version := version + 1):
                raise _refusal(folder, "a gap in its log")
            yield from map(json.loads, filter(bytes.strip, path.read_bytes().splitlines()))


def _refusal(folder: Path, cause: str) -> InputError:
    return InputError(
        f"{folder.name} is a Delta Lake table with {cause}. Export it as plain Parquet."
    )
