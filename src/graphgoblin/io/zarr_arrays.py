"""Features in a Zarr array."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Matrix
from graphgoblin.io import files
from graphgoblin.io.limits import check_memory, check_size
from graphgoblin.runtime.extra import require


def zarr_path(source: Any) -> Path | None:
    """The folder that `source` names, if it is or lies in one that ends in .zarr."""
    path = files.as_path(source)
    named = path and any(part.lower().endswith(".zarr") for part in path.parts)
    return path.absolute() if path and named and path.is_dir() else None


def open_zarr(path: Path) -> Any:
    require(f"Reading {path.name}", "Zarr", "dask", "zarr")
    import zarr

    with files.reading(path):
        array = zarr.open(path, mode="r")
    if not isinstance(array, zarr.Array) or array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path.name} is not a matrix of numbers. Give an array with a row for each node or, "
            f"if it is a group, the array in it, as in {path.name}/x."
        )
    return array


def whole_zarr(path: Path) -> Matrix:
    """Read the whole array into memory, for a run without a cluster."""
    array = open_zarr(path)
    check_memory(path.name, array.nbytes, "Spread it over a Dask cluster")
    check_size(path.name, array.size, "feature values")
    with files.reading(path):
        return np.asarray(array[:])
