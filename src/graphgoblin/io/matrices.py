"""Graphs and features held as arrays: SciPy, PyG, Matrix Market, .npy, .npz and .mat."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph
from graphgoblin.io import files, names
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log, listed, option, shown
from graphgoblin.io.network import Network, is_unweighted
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import Table
from graphgoblin.io.values import as_column, as_ids

ENDINGS = (".mtx", ".mm", ".npy", ".npz", ".mat")

_ADJACENCY = {"a", "adj", "adjt", "adjacency", "adjmatrix", "network", "graph", "w"}
_EDGES = {"edges", "edgeindex", "edgelist"}
_FEATURES = {"x", "attr", "attrmatrix", "attributes", "feat", "features", "nodefeatures"}
_LABELS = names.LABELS | {"group"}
_PARTS = ("data", "indices", "indptr")

Arrays = dict[str, Any]


def is_array(source: Any) -> bool:
    return sparse.issparse(source) or isinstance(source, np.ndarray) or _is_tensor(source)


def _is_tensor(source: Any) -> bool:
    return hasattr(type(source), "to_sparse_coo")


def as_array(source: Any) -> Any:
    """A torch tensor as a NumPy or SciPy array, and anything else as it is."""
    if not _is_tensor(source):
        return source
    tensor = source.detach().cpu()
    if str(tensor.layout) == "torch.strided":
        return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array(
        (tensor.values().numpy(), tuple(tensor.indices().numpy())), tensor.shape
    )


def read_arrays(path: Path) -> Arrays:
    with files.reading(path):
        source = files.binary(path)
        match files.ending(path):
            case ".npy":
                return {"matrix": np.load(source, allow_pickle=False)}
            case ".npz":
                return _read_npz(source, path.name)
            case ".mat":
                return _read_mat(source, path.name)
        from scipy.io import mminfo, mmread

        content = files.read_bytes(path).removeprefix(b"\xef\xbb\xbf")
        check_size(path.name, mminfo(io.BytesIO(content))[2], "edges")
        return {"matrix": mmread(io.BytesIO(content), spmatrix=False)}


def _read_npz(source: Any, name: str) -> Arrays:
    with np.load(source, allow_pickle=False) as archive:
        check_size(
            name, sum(entry.file_size for entry in archive.zip.infolist()), "bytes of arrays"
        )
        # An array of objects is a pickle, which is never opened.
        safe = [key for key in archive if b"'|O'" not in _start(archive.zip, f"{key}.npy")]
        arrays = {key: archive[key] for key in safe}
    if {"format", "shape", "data"} <= set(arrays):
        if hasattr(source, "seek"):
            source.seek(0)
        return {"matrix": _whole(sparse.load_npz(source))}
    for stem in [key.removesuffix("indptr") for key in arrays if key.endswith("indptr")]:
        parts = tuple(arrays.pop(stem + part) for part in _PARTS)
        matrix = sparse.csr_array(parts, shape=tuple(arrays.pop(stem + "shape")))
        arrays[stem.rstrip("_.") or "matrix"] = _whole(matrix)
    return arrays


def _start(archive: Any, member: str) -> bytes:
    with archive.open(member) as file:
        return bytes(file.read(64))


def _whole(matrix: Any) -> Any:
    """SciPy trusts a file's indices unless it is told to check them."""
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix


def _read_mat(source: Any, name: str) -> Arrays:
    from scipy.io import loadmat

    try:
        found = loadmat(source, spmatrix=False, simplify_cells=True)
    except NotImplementedError as error:
        raise InputError(
            f"{name} is in MATLAB's v7.3 format. Save it with the flag -v7."
        ) from error
    found |= found.pop("Problem", {})  # As the SuiteSparse collection wraps its matrices.
    return {key: _whole(value) for key, value in found.items() if is_array(value)}


def only_array(arrays: Arrays, name: str, role: str) -> Any:
    """The features or the labels in a file of arrays."""
    key = _pick(arrays, _FEATURES if role == "feature" else names.LABELS) or _only(list(arrays))
    if key is None:
        raise InputError(f"{name} has the arrays {listed(list(arrays))}. Save the {role}s alone.")
    return arrays[key]


def from_pyg(data: Any, options: ReadOptions, log: Log) -> Network:
    if hasattr(data, "node_types") or not {"edge_index", "adj_t"} & set(data.keys()):
        raise InputError("The graph must be a Data with edges. Convert it with to_homogeneous().")
    wanted = {"edge_index", "adj_t", "edge_weight", "x", "y", options.weight, options.label}
    arrays = {key: as_array(value) for key, value in data.to_dict().items() if key in wanted}
    arrays = {key: value if is_array(value) else np.array(value) for key, value in arrays.items()}
    if "train_mask" in data and options.label is not None:
        log.notes.append(f"All of {shown(options.label)} is taken as known: masks are not read.")
    if "adj_t" in arrays:
        arrays["adj_t"] = arrays["adj_t"].T
    return from_arrays(arrays | {"num_nodes": np.array(data.num_nodes)}, "the graph", options, log)


def from_arrays(arrays: Arrays, name: str, options: ReadOptions, log: Log) -> Network:
    """An adjacency or a list of edges, and whatever else has a row for each node."""
    square = [key for key, array in arrays.items() if array.ndim == 2 and len({*array.shape}) == 1]
    key = _pick(arrays, _EDGES) or _pick(arrays, _ADJACENCY) or _only(square) or _only(list(arrays))
    if key is None:
        raise InputError(
            f"Cannot tell which array of {name} is the graph: {listed(list(arrays))}. "
            "Call an adjacency matrix 'A', or a list of edges 'edges'."
        )
    rest = {other: array for other, array in arrays.items() if other != key}
    if options.weight is not None and names.plain(key) not in _EDGES:
        raise InputError(f"The weights in {name} are its entries. Leave out {option('weight')}.")
    unweighted = is_unweighted(options, "edge_weight")
    directed = options.directed
    if directed is None and "directed" in rest:
        directed = bool(rest["directed"].all())
    matrix = (
        _from_pairs(arrays[key], rest, name, options, unweighted)
        if names.plain(key) in _EDGES
        else arrays[key]
    )
    graph = _graph(matrix, name, unweighted)
    graph = graph.undirected() if directed is False else graph
    attributes, features = _per_node(rest, graph.size, name, log)
    return Network(name, np.arange(graph.size), graph, attributes, features, ["edge_weight"])


def _per_node(arrays: Arrays, size: int, name: str, log: Log) -> tuple[Table, Any]:
    """The arrays with a row for each node, as columns, but for the features if there are any."""
    rest = {
        key: array
        for key, array in arrays.items()
        if array.shape[:1] == (size,) and array.ndim <= 2 and "mask" not in names.words(key)
    }
    # Labels with a column for each class must not pass for features.
    for key in [key for key in rest if names.plain(key) in _LABELS and rest[key].shape[1:] > (1,)]:
        members = sparse.csr_array(rest.pop(key) != 0)
        if (counts := members.sum(axis=1)).max() > 1:
            log.used(name, key, "left out: several labels for one node")
        else:
            rest[key] = np.where(counts, members @ np.arange(members.shape[1]), np.nan)
    wide = [key for key, array in rest.items() if sparse.issparse(array) and array.shape[1] > 1]
    features = _pick(rest, _FEATURES) or _only(wide)
    columns = [
        column
        for key, array in rest.items()
        if key != features and not sparse.issparse(array)
        for column in _columns(key, array)
    ]
    return Table.of(name, columns), rest.get(features or "")


def _graph(matrix: Any, name: str, unweighted: bool) -> Graph:
    check_size(name, max(matrix.shape, default=0), "nodes")
    check_size(name, getattr(matrix, "nnz", 0), "edges")
    if matrix.dtype.kind not in "biufc":
        raise InputError(
            f"The matrix in {name} holds {matrix.dtype}. Give numbers, or a table of edges."
        )
    try:
        return Graph.from_adjacency(matrix != 0 if unweighted else matrix)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from error


def _from_pairs(pairs: Any, rest: Arrays, name: str, options: ReadOptions, unweighted: bool) -> Any:
    """The adjacency of a (2, edges) or (edges, 2) array. Its weights are taken out of `rest`."""
    ends = pairs if pairs.shape[:1] == (2,) else pairs.T
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu" or ends.min(initial=0) < 0:
        raise InputError(f"The edges of {name} must be pairs of node numbers, counted from 0.")
    key = _pick(rest, names.WEIGHTS) if options.weight is None else str(options.weight)
    if key is not None and (key not in rest or rest[key].size != ends.shape[1]):
        raise InputError(
            f"There is no {shown(key)} for each edge in {name}. Check {option('weight')}."
        )
    weights = rest.pop(key).ravel() if key else None
    per_node = _pick(rest, _FEATURES) or _pick(rest, names.LABELS)
    size = int(
        rest.get("num_nodes", rest[per_node].shape[0] if per_node else int(ends.max(initial=0)) + 1)
    )
    if ends.max(initial=0) >= size:
        raise InputError(
            f"An edge of {name} ends at node {ends.max()} of {size:,}. Number nodes from 0."
        )
    values = np.ones(ends.shape[1], bool) if weights is None or unweighted else weights
    return sparse.coo_array((values, tuple(ends)), shape=(size, size))


def _columns(key: str, array: Any) -> list[tuple[str, pl.Series]]:
    # MATLAB keeps whole numbers as floats.
    columns = [as_ids(as_column(column)) for column in array.reshape(len(array), -1).T]
    if len(columns) == 1:
        return [(key, columns[0])]
    return [(f"{key}:{place}", column) for place, column in enumerate(columns, 1)]


def _pick(arrays: Arrays, spellings: set[str]) -> str | None:
    return _only([key for key in arrays if names.plain(key) in spellings])


def _only(keys: list[str]) -> str | None:
    return keys[0] if len(keys) == 1 else None
