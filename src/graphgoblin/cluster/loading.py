"""From whatever the user has to a `Dataset` whose graph and features are on the workers.

The driver puts thin stand-ins through the ordinary `load`: a graph's ids without its edges, and
a table's ids and labels without its features. So rows are joined to nodes by the same rules, and
with the same refusals, as on one machine.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin import io
from graphgoblin.cluster import features as spread
from graphgoblin.cluster.backend import Spread, holding
from graphgoblin.cluster.edges import EdgeTable
from graphgoblin.cluster.layout import Layout, Rows
from graphgoblin.cluster.parts import Parquet, Part, Tile, tiles
from graphgoblin.cluster.workers import Workers
from graphgoblin.encoders import ColumnEncoder
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Indices, Task
from graphgoblin.io import files, names, zarr_arrays
from graphgoblin.io.edge_tables import from_edge_table
from graphgoblin.io.edgeless import NO_EDGES
from graphgoblin.io.labels import KnownLabels, called_label
from graphgoblin.io.leaks import warn_of_leaks
from graphgoblin.io.limits import check_size
from graphgoblin.io.log import Log
from graphgoblin.io.network import Edges, Network
from graphgoblin.io.schema import Schema
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import as_ids, places_in
from graphgoblin.runtime.progress import report
from graphgoblin.targets import Classes, Numbers
from graphgoblin.wording import counted, listed, shown

_SAMPLED_VALUES, _FEWEST_SAMPLED = 2**22, 2000
_MOST_KEYS = 8
_LONGEST_ID = 64
_GRAPH_ON_THE_DRIVER = "The graph stayed on this machine, and the workers held only features. "
_TO_SPREAD_IT = "To spread it too, give edges without types as Parquet, with whole numbers for ids."
_FOR_VIEWS = "Your own operators need it whole, and so may a model that was fitted on one machine."


@dataclass(frozen=True, eq=False)
class _Deferred:
    """A table or an array whose features the workers are to read."""

    name: str
    stand_in: Any
    parts: list[Part] | list[Tile]
    empty: Any
    """Those features' columns, without a row."""
    row_bytes: float


def load(
    client: Any,
    graph: Any,
    labels: Any,
    features: Any,
    options: io.ReadOptions,
    encoding: io.Encoding | None,
    whole_graph: bool = False,
) -> io.Dataset:
    """As `io.load`. The driver reads what the workers cannot, and a graph that is to stay whole."""
    workers, log = Workers(client), Log()
    if isinstance(labels, str) and options.label is None and not files.names_file(labels):
        labels, options = None, replace(options, label=labels)
    edges, deferred = None, {}
    if _is_plain(graph, options, encoding):
        if not whole_graph and (table := Parquet.named_by(graph)):
            edges, graph = _edges(table, workers, options, log) or (None, graph)
        for role, source in (("node", options.nodes), ("feature", features)):
            if found := _deferred(source, options, encoding):
                deferred[role] = found
    elif path := zarr_arrays.zarr_path(features):
        features = zarr_arrays.whole_zarr(path)

    thin = {role: each.stand_in for role, each in deferred.items()}
    theirs = [each for each in encoding.columns if _reads(each, deferred)] if encoding else []
    ours = encoding and encoding.with_columns(
        tuple(each for each in encoding.columns if each not in theirs)
    )
    told, options = Log(), replace(options, nodes=thin.get("node", options.nodes))
    given = io.read(graph, labels, thin.get("feature", features), options, told, ours)
    dataset = io.encode(io.assign_roles(given, told, ours), options.text_model, told, ours)
    row_ids: dict[str, Any] = {role: rows.ids for role, rows in given.nodes.tables.items()}
    row_ids |= {"feature": given.nodes.array.ids} if given.nodes.array else {}
    task = dataset.task
    row_bytes = _row_bytes(task.features) + sum(each.row_bytes for each in deferred.values())
    layout = Layout(workers, task.graph.size, row_bytes)
    held: dict[str, Any] = {"graph": task.graph, "features": task.features}
    if edges:
        report("sending each edge to its ends' workers")
        held["graph"] = edges.shuffle(layout, graph.ids, places_in(dataset.nodes, graph.ids))
    else:
        log.notes.append(_GRAPH_ON_THE_DRIVER + (_FOR_VIEWS if whole_graph else _TO_SPREAD_IT))
    dataset = _without_stand_ins(dataset, deferred)
    if deferred:
        report("sending each node's features to its worker")
        dataset, held["features"] = _with_features(
            dataset, layout, deferred, row_ids, encoding, log
        )
    return replace(
        dataset,
        task=holding(dataset.task, **held, spread=Spread(layout, **held)),
        columns=(*log.columns, *dataset.columns),
        notes=(*log.notes, *dataset.notes),
        warnings=(*dataset.warnings, *log.warnings),
    )


def _is_plain(graph: Any, options: io.ReadOptions, encoding: io.Encoding | None) -> bool:
    """Types, coordinates and sentence embeddings need all rows in one place."""
    special = [options.bipartite, options.node_type, options.edge_type, options.coordinates]
    special += [options.text_model, options.format]
    special += [encoding.schema != Schema(), encoding.text_model] if encoding else []
    special += [plan.kind for plan in encoding.relations] if encoding else []
    related = isinstance(io.as_tables(graph, label=options.label), io.Tables)
    return not (any(special) or related or hasattr(graph, "node_types"))


def _edges(
    table: Parquet, workers: Workers, options: io.ReadOptions, log: Log
) -> tuple[EdgeTable, Network] | None:
    """None unless the ends are whole numbers. The first rows tell which columns are which."""
    told = Log()
    network = from_edge_table(InputTable(table.name, table.head), options, told)
    found = cast(Edges, network.edges)
    ends, uses = list(found.end_names), {column.use for column in told.columns}
    if "edge direction" in uses or not all(table.head[end].dtype.is_integer() for end in ends):
        return None
    check_size(table.name, table.height, "edges")
    parts = table.parts([*ends, *filter(None, [found.weight_name])])
    edges = EdgeTable(table.name, parts, ends[0], ends[1], found.weight_name, found.directed)
    ids, zeros = edges.survey(workers)
    log.columns += told.columns
    if zeros:
        log.notes.append(f"Left out {counted(zeros, 'edge')} of weight 0.")
    if others := found.attributes.columns:
        log.notes.append(f"On a cluster, edges have no columns: left out {listed(others)}.")
    return edges, replace(network, ids=ids, edges=NO_EDGES)


def _deferred(source: Any, options: io.ReadOptions, encoding: io.Encoding | None) -> Any:
    if path := zarr_arrays.zarr_path(source):
        array = zarr_arrays.open_zarr(path)
        if 0 in array.shape:
            raise InputError(f"There are no values in {path.name}. Leave the features out.")
        empty, stand_in = np.empty((0, array.shape[1]), array.dtype), np.empty((array.shape[0], 0))
        return _Deferred(path.name, stand_in, tiles(path), empty, 4 * array.shape[1])
    if not (table := Parquet.named_by(source)):
        return None
    head = InputTable(table.name, table.head)
    ignored = set(map(head.find, options.ignore))
    ours = [name for name in _for_the_driver(head, options, encoding) if name not in ignored]
    theirs = [name for name in table.head.columns if name not in {*ours, *ignored}]
    if not theirs or not table.height:
        return None
    check_size(table.name, table.height, "nodes")
    thin = table.read(ours)
    # Columns of nulls take no room, and keep the others in their places.
    nulls = pl.repeat(None, table.height, eager=True)
    columns = [(name, thin[name] if name in ours else nulls) for name in table.head.columns]
    # Each file may count its own rows.
    kept = [pair for pair in columns if pair[0] != names.INDEX or not pair[1].is_duplicated().any()]
    parts, row_bytes = table.parts(theirs), table.row_bytes(theirs)
    return _Deferred(
        table.name, InputTable.of(table.name, kept), parts, table.head[theirs].clear(), row_bytes
    )


def _for_the_driver(
    head: InputTable, options: io.ReadOptions, encoding: io.Encoding | None
) -> list[str]:
    """The columns that may be ids or labels, or have another role than that of a feature.

    Row numbers are among them, as only one who sees them all can tell them from a measure.
    """
    labels = [options.label, encoding.label if encoding else None]
    named = [*labels, options.id, options.names, options.time, options.group]
    roles = {*map(head.find, named), *called_label(head), names.INDEX}
    roles |= {
        name for name in head.frame.columns if name.rpartition(":")[0] in filter(None, labels)
    }
    features = {name for each in (encoding.columns if encoding else ()) for name in each.sources}
    others = [column for column in head.frame if column.name not in features]
    keys = [column.name for column in others if names.is_id(column.name) or _is_distinct(column)]
    roles |= set(sorted(keys, key=names.is_id, reverse=True)[:_MOST_KEYS])
    return [name for name in head.frame.columns if name in roles]


def _is_distinct(column: pl.Series) -> bool:
    if column.dtype.is_nested():
        return False
    ids = as_ids(column).drop_nulls()
    short = ids.dtype == pl.String and (ids.str.len_chars() <= _LONGEST_ID).all()
    return (ids.dtype.is_integer() or short) and ids.n_unique() > 0.9 * len(ids)


def _reads(encoder: ColumnEncoder, deferred: dict[str, _Deferred]) -> bool:
    """Whether the workers have what the encoder reads."""
    for each in deferred.values():
        if isinstance(each.empty, np.ndarray):
            if not encoder.sources:
                return True
        elif {*map(names.plain, encoder.sources)} & {*map(names.plain, each.empty.columns)}:
            return True
    return False


def _without_stand_ins(dataset: io.Dataset, deferred: dict[str, _Deferred]) -> io.Dataset:
    """What `load` told of columns that it did not get is withdrawn."""
    absent = {(each.name, name) for each in deferred.values() for name in _columns(each.empty)}
    if any(isinstance(each.empty, np.ndarray) for each in deferred.values()):
        absent.add(("the features", "features"))
        encoders = tuple(each for each in dataset.encoding.columns if each.sources)
        dataset = replace(dataset, encoding=dataset.encoding.with_columns(encoders))
    return replace(
        dataset,
        columns=tuple(each for each in dataset.columns if (each.table, each.name) not in absent),
    )


def _columns(empty: Any) -> list[str]:
    return empty.columns if isinstance(empty, pl.DataFrame) else []


def _with_features(
    dataset: io.Dataset,
    layout: Layout,
    deferred: dict[str, _Deferred],
    row_ids: dict[str, Any],
    encoding: io.Encoding | None,
    log: Log,
) -> tuple[io.Dataset, Rows | Features | None]:
    """The features that the workers read join any that the driver has read."""
    task, own = dataset.task, dataset.encoding
    sources = [
        spread.NodeData.shuffle(
            each.name, layout, each.parts, _nodes(dataset, row_ids[role], each), each.empty
        )
        for role, each in deferred.items()
    ]
    width = sum(each.empty.shape[1] for each in deferred.values())
    nodes, told = _sample(task, max(_SAMPLED_VALUES // width, _FEWEST_SAMPLED)), Log()
    values = [source.sample(nodes) for source in sources]
    titles = [source.name for source in sources]
    if encoding:
        fitted = [each for each in encoding.columns if _reads(each, deferred)]
        encoded = spread.encode(titles, values, told, fitted)
    else:
        shown_labels = _labels(dataset, nodes)
        values = [
            _without_copies(*each, shown_labels, told) for each in zip(titles, values, strict=True)
        ]
        encoded = spread.encode(titles, values, told)
        warn_of_leaks(encoded, shown_labels.labelled, shown_labels.target, told)
    log.warnings += told.warnings
    used = [replace(each, use=f"{each.use}, read by the workers") for each in told.columns]
    dataset = replace(dataset, columns=(*dataset.columns, *used))
    if not encoded.columns:
        return dataset, task.features

    # A model has the driver's columns and the workers' in an order of its own.
    given = [each for each in own.columns if not _reads(each, deferred)] + list(encoded.encoders)
    wanted = list(encoding.columns) if encoding else given
    blocks = {each: [part.block(each.name) for part in each.encoders] for each in given}
    widths = [sum(block.width for block in blocks[each]) for each in given]
    places = dict(zip(given, np.split(np.arange(sum(widths)), np.cumsum(widths)), strict=False))
    order = np.concatenate([places[each] for each in wanted])
    is_sparse = sparse.issparse(encoded.features) or sparse.issparse(task.features)
    features = spread.encode_all(
        sources, encoded.encoders, task.features, order, is_sparse, dataset.nodes
    )
    table = replace(task.table, blocks=tuple(block for each in wanted for block in blocks[each]))
    task = replace(task, database=task.database.with_table(table))
    return replace(dataset, task=task, encoding=own.with_columns(tuple(wanted))), features


def _nodes(dataset: io.Dataset, ids: Any, table: _Deferred) -> Indices:
    """The node of each row."""
    nodes = places_in(dataset.nodes, ids)
    if (repeats := np.bincount(nodes) > 1).any():
        raise InputError(
            f"The node {shown(dataset.nodes[repeats.argmax()])} has two rows in {table.name}. "
            "Keep one for each."
        )
    return nodes


def _sample(task: Task, count: int) -> Indices:
    """Random nodes, and enough labelled ones to notice a column that gives the label away."""
    random, size = np.random.default_rng(0), task.graph.size
    labelled = random.permutation(task.labelled)[: _FEWEST_SAMPLED // 2]
    return np.union1d(random.choice(size, min(size, count), replace=False), labelled)


def _labels(dataset: io.Dataset, nodes: Indices) -> KnownLabels:
    """Those among `nodes`, by their places there."""
    task = dataset.task.keeping(np.isin(dataset.task.labelled, nodes))
    spelled = task.target.values if isinstance(task.target, Numbers) else None
    if isinstance(task.target, Classes):
        spelled = dataset.classes[task.target.values]
    places = np.searchsorted(nodes, task.labelled)
    return KnownLabels(places, task.target, dataset.classes, spelled, dataset.positive)


def _without_copies(name: str, values: Any, labels: KnownLabels, log: Log) -> Any:
    copies = [each for each in _columns(values) if labels.are_in(values[each])]
    for each in copies:
        log.used(name, each, "left out: the labels again")
        log.warnings.append(
            f"The column {shown(each)} of {name} gives the label away, being a copy, and was left "
            "out."
        )
    return values.drop(copies) if copies else values


def _row_bytes(features: Features | None) -> float:
    if features is None:
        return 0
    return 8 * features.nnz / features.shape[0] if sparse.issparse(features) else features[0].nbytes  # type: ignore[union-attr]
