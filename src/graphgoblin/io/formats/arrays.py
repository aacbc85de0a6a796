"""NumPy's .npy and .npz, and MATLAB's .mat."""

from typing import Any

import numpy as np
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.io import files
from graphgoblin.io.formats.file import File
from graphgoblin.io.limits import check_size
from graphgoblin.io.matrices import Arrays, as_array, is_array

_PARTS = ("data", "indices", "indptr")


def read_npy(file: File) -> Arrays:
    array = np.load(files.binary(file.path), allow_pickle=False)
    return Arrays(file.name, {"matrix": as_array(array)}, first=0)


def read_npz(file: File) -> Arrays:
    with np.load(files.binary(file.path), allow_pickle=False) as archive:
        size = sum(entry.file_size for entry in archive.zip.infolist())
        check_size(file.name, size, "bytes of arrays")
        arrays = {}
        for key in archive:
            try:
                arrays[key] = as_array(archive[key])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                file.log.used(file.name, key, "left out: a pickle, which could run code")
    if {"format", "shape", "data"} <= set(arrays):
        arrays = {"matrix": _whole(sparse.load_npz(files.binary(file.path)))}
    for stem in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
        parts = tuple(arrays.pop(stem + part) for part in _PARTS)
        matrix = sparse.csr_array(parts, shape=tuple(arrays.pop(stem + "shape")))
        arrays[stem.rstrip("_.") or "matrix"] = _whole(matrix)
    return Arrays(file.name, arrays, first=0)


def read_mat(file: File) -> Arrays:
    from scipy.io import loadmat

    try:
        found = loadmat(files.binary(file.path), spmatrix=False, simplify_cells=True)
    except NotImplementedError as error:
        raise InputError(
            f"{file.name} is in MATLAB's v7.3 format. Save it with the flag -v7."
        ) from error
    found |= found.pop("Problem", {})  # As the SuiteSparse collection wraps its matrices.
    for key in [key for key in found if isinstance(found[key], dict | list) and key[0] != "_"]:
        file.log.used(file.name, key, "left out: not an array")
    arrays = {key: _whole(as_array(value)) for key, value in found.items() if is_array(value)}
    return Arrays(file.name, arrays, first=1)


def _whole(matrix: Any) -> Any:
    """SciPy trusts a file's indices unless it is told to check them."""
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix
