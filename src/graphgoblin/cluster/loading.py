"""From whatever the user has to a `Dataset` whose graph and features are on the workers.

The stages are those of `io.load`. The driver takes the graph's ids and the tables' outlines through
them, so rows are joined to nodes by the same rules, and with the same refusals, as on one machine.
"""

from dataclasses import replace
from typing import Any

from scipy import sparse

from graphgoblin import io
from graphgoblin.cluster.database import ClusterDatabase
from graphgoblin.cluster.edges import survey
from graphgoblin.cluster.features import with_features
from graphgoblin.cluster.layout import Layout
from graphgoblin.cluster.sources import FeatureFile, source_of
from graphgoblin.cluster.workers import Workers
from graphgoblin.io.loading import labels_or_column, warned_of_unused, within_memory
from graphgoblin.io.log import Log
from graphgoblin.io.roles import Labelled
from graphgoblin.io.schema import Schema
from graphgoblin.io.values import places_in
from graphgoblin.runtime.progress import report

_GRAPH_ON_THE_DRIVER = "The graph stayed on this machine, and the workers held only features. "
_TO_SPREAD_IT = "To spread it too, give edges without types as Parquet, with whole numbers for ids."
_FOR_VIEWS = "Your own operators need it whole, and so may a model that was fitted on one machine."


@within_memory()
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
    labels, options = labels_or_column(labels, options)
    edges, sources, given = None, {}, {"node": options.nodes, "feature": features}
    if _is_plain(graph, options, encoding):
        if not whole_graph and (surveyed := survey(graph, workers, options, log)):
            edges, graph = surveyed
        for role in given:
            if source := source_of(given[role], options, encoding):
                sources[role], given[role] = source, source.outline
    if not edges:
        log.notes.append(_GRAPH_ON_THE_DRIVER + (_FOR_VIEWS if whole_graph else _TO_SPREAD_IT))

    whole = {"node": options.nodes, "feature": features}
    options = replace(options, nodes=given["node"])
    found = io.read(graph, labels, given["feature"], options, log, encoding)
    if (role := found.own.name) in sources:  # Only its outline was read here.
        own, rows = replace(found.own, source=whole[role]), found.nodes.tables[role]
        found = replace(found, own=own.listing(rows.table.frame, rows.ids))
    labelled = io.assign_roles(found, log, encoding)
    dataset = _encoded_here(labelled, sources, options, log, encoding)

    row_bytes = _row_bytes(dataset.task.features) + sum(each.row_bytes for each in sources.values())
    layout, partitioned = Layout(workers, len(dataset.nodes), row_bytes), None
    if edges:
        report("sending each edge to its ends' workers")
        partitioned = edges.shuffle(layout, graph.ids, places_in(dataset.nodes, graph.ids))
    if sources:
        report("sending each node's features to its worker")
        keyed: dict[str, Any] = {"feature": found.nodes.array} | found.nodes.tables
        chunks = {
            each: each.shuffle(layout, dataset.nodes, keyed[role].ids)
            for role, each in sources.items()
        }
        dataset = with_features(dataset, layout, chunks, labelled.labels, encoding)
    task = dataset.task
    sent = None if task.features is None else layout.send(task.features)
    relations = () if edges else task.database.relations
    database = ClusterDatabase(task.database.tables, relations, layout, sent, partitioned)
    dataset = replace(dataset, task=replace(task, database=database))
    return warned_of_unused(dataset, found, encoding)


def _is_plain(graph: Any, options: io.ReadOptions, encoding: io.Encoding | None) -> bool:
    """Whether the workers can read the input.

    Types, coordinates, sentence embeddings and labels on edges need all rows in one place.
    """
    special = [options.bipartite, options.node_type, options.edge_type, options.coordinates]
    special += [options.text_model, options.format, options.on == "edges"]
    special += [encoding.schema != Schema(), encoding.text_model] if encoding else []
    special += [plan.kind for plan in encoding.relations] if encoding else []
    related = isinstance(io.as_tables(graph, label=options.label), io.Tables)
    return not (any(special) or related or hasattr(graph, "node_types"))


def _encoded_here(
    labelled: Labelled,
    sources: dict[str, FeatureFile],
    options: io.ReadOptions,
    log: Log,
    encoding: io.Encoding | None,
) -> io.Dataset:
    """Encode all columns but those that the workers are to read."""
    target = labelled.database.tables[0]
    for source in sources.values():
        target = source.taken_from(target)
        if encoding:
            ours = (each for each in encoding.columns if not source.serves(each))
            encoding = encoding.with_columns(tuple(ours))
    labelled = replace(labelled, database=labelled.database.with_table(target))
    return io.encode(labelled, options.text_model, log, encoding)


def _row_bytes(features: Any) -> float:
    if features is None:
        return 0
    return 8 * features.nnz / features.shape[0] if sparse.issparse(features) else features[0].nbytes
