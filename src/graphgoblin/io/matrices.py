"""Graphs and features held as arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import Graph, Indices, Vector
from graphgoblin.io import names
from graphgoblin.io.edge_tables import read_edges
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network, is_unweighted
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_column, as_ids
from graphgoblin.wording import listed, option, shown

_ADJACENCY = {"a", "adj", "adjt", "adjacency", "adjmatrix", "network", "graph", "w"}
_EDGES = {"edges", "edgeindex", "edgelist"}
_FEATURES = {"x", "attr", "attrmatrix", "attributes", "feat", "features", "nodefeatures"}
_LABELS = names.LABELS | {"group"}


@dataclass(frozen=True, eq=False)
class Arrays:
    name: str
    named: dict[str, Any]
    first: int | None = None
    """The number that a file's format gives to the first row."""


def is_array(source: Any) -> bool:
    return sparse.issparse(source) or isinstance(source, np.ndarray) or _is_tensor(source)


def _is_tensor(source: Any) -> bool:
    return hasattr(type(source), "to_sparse_coo")


def as_array(source: Any) -> Any:
    """A tensor or an array as NumPy or SciPy can compute with it, and anything else as it is."""
    if _is_tensor(source):
        tensor = source.detach().cpu()
        tensor = tensor.float() if str(tensor.dtype).endswith("float16") else tensor
        if str(tensor.layout) == "torch.strided":
            return tensor.numpy()
        tensor = tensor.to_sparse_coo().coalesce()
        entries = tensor.values().numpy(), tuple(tensor.indices().numpy())
        return sparse.coo_array(entries, tensor.shape)
    if not is_array(source):
        return source
    native = np.float32 if source.dtype.char == "e" else source.dtype.newbyteorder("=")
    return source if source.dtype == native else source.astype(native)


def only_array(arrays: Arrays, role: str) -> Any:
    """The features or the labels in a file of arrays."""
    keys = list(arrays.named)
    key = _pick(keys, _FEATURES if role == "feature" else _LABELS) or _only(keys)
    if key is None:
        raise InputError(f"{arrays.name} has the arrays {listed(keys)}. Save the {role}s alone.")
    return arrays.named[key]


def as_table(arrays: Arrays, options: ReadOptions) -> InputTable | None:
    """A lone array as a table of edges, if each row has two ends and perhaps a weight."""
    key = _only(list(arrays.named))
    if key is None or names.plain(key) in _EDGES or sparse.issparse(array := arrays.named[key]):
        return None
    if array.dtype.names:
        return InputTable.of(
            arrays.name, ((name, as_column(array[name])) for name in array.dtype.names)
        )
    if array.ndim != 2 or options.format == "matrix":
        return None
    if options.format != "edges" and _is_edge_index(array) and array.dtype.kind in "OSU":
        array = array.T
    height, width = array.shape
    if options.format == "edges" or (width in (2, 3) and height != width and height != 2):
        columns = map(as_column, np.asarray(array).T)
        return InputTable.of(arrays.name, enumerate(columns, 1), "unnamed")
    return None


def _is_edge_index(array: Any) -> bool:
    return not sparse.issparse(array) and array.ndim == 2 and len(array) == 2 != array.shape[1]


def from_arrays(arrays: Arrays, options: ReadOptions, log: Log) -> Network:
    """An adjacency or a list of edges, and whatever else has a row for each node."""
    name, rest = arrays.name, dict(arrays.named)
    keys = list(rest)
    square = [key for key in keys if rest[key].ndim == 2 and len({*rest[key].shape}) == 1]
    key = _pick(keys, _EDGES) or _pick(keys, _ADJACENCY) or _only(square) or _only(keys)
    if key is None:
        raise InputError(
            f"Cannot tell which array of {name} is the graph: {listed(keys)}. "
            "Call an adjacency matrix 'A', or a list of edges 'edges'."
        )
    array, directed = rest.pop(key), options.directed
    if "directed" in rest:
        declared = bool(rest.pop("directed").all())
        directed = declared if directed is None else directed
    if names.plain(key) in _EDGES:
        return _from_pairs(array, replace(arrays, named=rest), directed, options, log)
    if options.weight is not None:
        raise InputError(f"The weights in {name} are its entries. Leave out {option('weight')}.")
    if _is_edge_index(array) and options.format != "matrix":
        ends = _node_numbers(array, name)
        check_size(name, size := int(ends.max(initial=0)) + 1, "nodes")
        edges = Edges(ends[0], ends[1], None, directed is not False)
        return Network(name, np.arange(size), edges, ordered=False)
    oblong = array.ndim == 2 and array.shape[0] != array.shape[1]
    told = options.format == "matrix" or (arrays.first is not None and sparse.issparse(array))
    if (options.bipartite and array.ndim == 2 and not rest) or (oblong and told):
        return _two_modes(array, replace(arrays, named=rest), options, log)
    if oblong:
        raise InputError(
            f"An adjacency matrix must be square, but {name} has the shape {array.shape}. If its "
            f"rows and columns are different things, say {option('bipartite')}. If each row is "
            "an edge, say --format edges."
        )
    graph = _graph(array, name, is_unweighted(options, "edge_weight"), directed)
    return _network(graph, replace(arrays, named=rest), options, log)


def _network(graph: Graph, rest: Arrays, options: ReadOptions, log: Log) -> Network:
    if rest.first == 0:
        log.notes.append(f"The nodes of {rest.name} are numbered from 0.")
    masks = {
        key: mask
        for key, array in rest.named.items()
        if (mask := _as_mask(key, array, graph.size, rest.first or 0)) is not None
    }
    for key in masks:
        log.used(rest.name, key, "a mask, for choosing labels")
    others = {key: array for key, array in rest.named.items() if key not in masks}
    attributes, features = _per_node(others, graph.size, rest.name, log)
    for column in attributes.frame.select(pl.col(pl.List(pl.Int64))).columns:
        if column != attributes.find(options.label) and names.plain(column) not in names.LABELS:
            log.used(rest.name, column, "left out: several labels for one node")
            attributes = replace(attributes, frame=attributes.frame.drop(column))
    return Network(
        rest.name,
        np.arange(graph.size),
        graph,
        attributes,
        features,
        ["edge_weight"],
        renumbered=rest.first == 1,
        masks=masks,
        from_arrays=True,
    )


def _as_mask(key: str, array: Any, size: int, first: int) -> Any:
    """The array as a mask with a row for each node, if it is a mask or a list like `idx_train`."""
    words = set(names.words(key))
    if words & {"mask", "masks"} and size in array.shape:
        return array if len(array) == size else array.T
    if words & {"idx", "index"} and words & {"train", "val", "valid", "test"} and array.ndim == 1:
        return np.isin(np.arange(size) + (first and array.min(initial=1) > 0), array)
    return None


def _per_node(arrays: dict[str, Any], size: int, name: str, log: Log) -> tuple[InputTable, Any]:
    """Of the arrays with a row for each node: the others as columns, and the features, if any."""
    rest = {key: array for key, array in arrays.items() if array.shape[:1] == (size,)}
    rest = {key: array for key, array in rest.items() if array.ndim <= 2}
    for key in sorted(arrays.keys() - rest.keys() - {"num_nodes"}):
        log.used(name, key, "left out: not a row for each node")
    # Labels with a column for each class must not pass for features.
    labels = [key for key in rest if names.plain(key) in _LABELS and rest[key].shape[1:] > (1,)]
    columns = [(key, _memberships(rest.pop(key))) for key in labels]
    wide = [key for key, array in rest.items() if sparse.issparse(array) and array.shape[1] > 1]
    features = _pick(list(rest), _FEATURES) or _only(wide)
    for key, array in rest.items():
        if key in wide and key != features:
            log.used(name, key, "left out: a sparse matrix that is not called 'features'")
        elif key != features:
            columns += _columns(key, array.toarray() if sparse.issparse(array) else array)
    return InputTable.of(name, columns), rest.get(features or "")


def _memberships(matrix: Any) -> pl.Series:
    """Each row's class or, if some row has several, its list of them. An empty row is a gap."""
    members = sparse.csr_array(matrix != 0)
    counts = np.diff(members.indptr)
    if counts.max() <= 1:
        return as_ids(as_column(np.where(counts, members @ np.arange(members.shape[1]), np.nan)))
    rows = np.split(members.indices, members.indptr[1:-1])
    return pl.Series([row.tolist() or None for row in rows], dtype=pl.List(pl.Int64))


def _graph(matrix: Any, name: str, unweighted: bool, directed: bool | None) -> Graph:
    _check_matrix(matrix, name)
    try:
        graph = Graph.from_adjacency(matrix != 0 if unweighted else matrix)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from error
    return graph.undirected() if directed is False else graph


def _check_matrix(matrix: Any, name: str) -> None:
    check_size(name, max(matrix.shape, default=0), "nodes")
    check_size(name, getattr(matrix, "nnz", 0), "edges")
    if matrix.dtype.kind not in "biufc":
        raise InputError(
            f"The matrix in {name} holds {matrix.dtype}. Give numbers, or a table of edges."
        )


def _two_modes(matrix: Any, rest: Arrays, options: ReadOptions, log: Log) -> Network:
    name = rest.name
    _check_matrix(matrix, name)
    ids = np.arange(max(matrix.shape))
    modes = ids[: matrix.shape[0]], ids[: matrix.shape[1]]
    edges = entry_edges(matrix, name, ids, modes, False, options, log)
    for key in rest.named:
        log.used(name, key, "left out: beside a two-mode matrix")
    log.notes.append(f"Read {name} as a two-mode matrix.")
    return Network(name, ids, edges, renumbered=rest.first == 1, modes=modes)


def entry_edges(
    matrix: Any,
    name: str,
    ids: Vector,
    nodes: tuple[Indices, Indices],
    directed: bool,
    options: ReadOptions,
    log: Log,
) -> Edges:
    """An edge for each entry. `nodes` are the places in `ids` of the rows and of the columns."""
    entries = sparse.coo_array(matrix)
    ends = [nodes[0][entries.row], nodes[1][entries.col]]
    weight = "weight" if (entries.data != 1).any() else None
    table = InputTable.of(name, [(weight, as_column(entries.data))] if weight else [])
    return read_edges(table, ids, ends, weight, np.array([directed]), options, log)


def _node_numbers(ends: Any, name: str) -> Indices:
    """`ends` as integers, shape (2, edges). MATLAB keeps whole numbers as doubles."""
    whole = ends.dtype.kind in "iu" or (ends.dtype.kind == "f" and (ends % 1 == 0).all())
    if ends.ndim != 2 or len(ends) != 2 or not whole or ends.min(initial=0) < 0:
        raise InputError(f"The edges of {name} must be pairs of node numbers, counted from 0.")
    return np.asarray(ends.astype(np.int64) if ends.dtype.kind == "f" else ends)


def _from_pairs(
    pairs: Any, arrays: Arrays, directed: bool | None, options: ReadOptions, log: Log
) -> Network:
    """A network from `pairs`, which has two rows or two columns, and perhaps one of weights.

    `arrays` are the file's other arrays.
    """
    name, rest = arrays.name, dict(arrays.named)
    pairs = np.atleast_2d(pairs)
    if pairs.shape[1:] == (3,) and len(pairs) != 2:
        pairs, rest["weight"] = pairs[:, :2].T, pairs[:, 2]
    ends = _node_numbers(pairs if len(pairs) == 2 else pairs.T, name)
    key = _pick(list(rest), names.WEIGHTS) if options.weight is None else str(options.weight)
    if key is not None and (key not in rest or rest[key].size != ends.shape[1]):
        raise InputError(
            f"There is no {shown(key)} for each edge in {name}. Check {option('weight')}."
        )
    weights = rest.pop(key).ravel() if key else None
    if key and is_unweighted(options, "edge_weight"):
        weights = None
    if key:
        log.used(name, key, "left out: ignored" if weights is None else "edge weight")
    per_node = _pick(list(rest), _FEATURES) or _pick(list(rest), _LABELS)
    # MATLAB counts from 1, but SciPy may have written the file.
    from_1 = pairs.dtype.kind == "f" or (
        per_node and ends.max(initial=0) == rest[per_node].shape[0]
    )
    if arrays.first == 1 and from_1 and ends.min(initial=1) > 0:
        ends = ends - 1
    else:
        arrays = replace(arrays, first=arrays.first and 0)
    largest = int(ends.max(initial=0))
    size = int(rest.get("num_nodes", rest[per_node].shape[0] if per_node else largest + 1))
    if largest >= size:
        raise InputError(
            f"An edge of {name} ends at node {largest} of {size:,}. Number nodes from 0."
        )
    check_size(name, size, "nodes")
    kinds = rest.pop(str(options.edge_type), None)
    values = np.ones(ends.shape[1], bool) if weights is None else weights
    graph = _graph(sparse.coo_array((values, tuple(ends)), (size, size)), name, False, directed)
    network = _network(graph, replace(arrays, named=rest), options, log)
    if kinds is None:
        return network
    columns = as_column(kinds.ravel()).to_frame(str(options.edge_type))
    return replace(network, edges=Edges(ends[0], ends[1], weights, graph.directed, columns))


def _columns(key: str, array: Any) -> list[tuple[str, pl.Series]]:
    columns = [as_ids(as_column(column)) for column in array.reshape(len(array), -1).T]
    if len(columns) == 1:
        return [(key, columns[0])]
    return [(f"{key}:{place}", column) for place, column in enumerate(columns, 1)]


def _pick(keys: list[str], spellings: set[str]) -> str | None:
    return _only([key for key in keys if names.plain(key) in spellings])


def _only(keys: list[str]) -> str | None:
    return keys[0] if len(keys) == 1 else None
