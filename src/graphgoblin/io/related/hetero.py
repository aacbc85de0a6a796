"""PyG's `HeteroData`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices
from graphgoblin.io import matrices, names
from graphgoblin.io.formats.objects import from_pyg
from graphgoblin.io.labels import called_label
from graphgoblin.io.log import Log
from graphgoblin.io.network import NO_EDGES, Edges, Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.raw import Input, RawRelation, RawTable, joined_input
from graphgoblin.io.related.catalog import split
from graphgoblin.io.schema import Schema
from graphgoblin.io.sources import Array, Given
from graphgoblin.io.table import InputTable
from graphgoblin.wording import listed, option


def is_hetero(graph: Any) -> bool:
    return any(kind.__name__ == "HeteroData" for kind in type(graph).__mro__)


def from_hetero(
    data: Any, given: Given, options: ReadOptions, fitted: Schema | None, log: Log
) -> Input:
    target, label = split(options.label, data.node_types)
    options = replace(options, label=label) if target else options
    target = fitted.target if fitted else target or _labelled_type(data, options)
    options = replace(options, id=None) if options.id == target else options
    if target not in data.node_types:
        raise InputError(f"The graph has no nodes of the type {target}, which the model predicts.")
    sizes = {name: _size(data, name) for name in data.node_types}
    dropped = [split(path, data.node_types) for path in options.ignore]
    types = []
    for name in sorted(set(data.node_types) - {target}):
        network = _network(data, name, sizes[name], ReadOptions(), Log())
        table = network.attributes or InputTable(name, pl.DataFrame())
        ignored = [column for owner, column in dropped if owner == name]
        has_array = network.features is not None and "x" not in ignored
        array = Array(name, network.features) if has_array else None
        unused = [*called_label(table), *filter(None, map(table.find, ignored))]
        table = InputTable(name, table.frame.drop(unused))
        types.append(RawTable(name, sizes[name], network.ids, [table], array))
    links: list[RawRelation] = []
    for kind in data.edge_types:
        each = _links(data, kind, sizes, options)
        if twin := next((other for other in links if _are_mirrored(each, other)), None):
            log.notes.append(f"The edges {each.kind} are {twin.kind} reversed, and were left out.")
        else:
            links.append(each)
    ignore = [column for owner, column in dropped if owner in (None, target)]
    options = replace(options, ignore=ignore, weight=None)
    network = _network(data, target, sizes[target], options, log)
    columns = [name for each in links for name in each.columns.frame.columns]
    network = replace(network, edges=NO_EDGES, other_columns=[*columns, "edge_attr", "edge_weight"])
    return joined_input(network, given, options, log, Schema(target), types, links)


def _labelled_type(data: Any, options: ReadOptions) -> str:
    wanted = names.LABELS if options.label is None else {names.plain(options.label)}
    found = [name for name in data.node_types if wanted & set(map(names.plain, data[name]))]
    if options.id in data.node_types or len(data.node_types) == 1:
        return str(options.id or data.node_types[0])
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which of the types {listed(found or data.node_types)} has the labels. "
            f"Give {option('label')} as TYPE.ATTRIBUTE or, with labels apart, give the type to "
            f"{option('id')}."
        )
    return str(found[0])


def _size(data: Any, name: str) -> int:
    if (size := data[name].num_nodes) is None:
        raise InputError(f"The type {name} has no size. Set its x or its num_nodes.")
    return int(size)


def _network(data: Any, name: str, size: int, options: ReadOptions, log: Log) -> Network:
    """The nodes of one type, read as a `Data` without edges would be."""
    import torch
    from torch_geometric.data import Data

    no_edges = torch.zeros((2, 0), dtype=torch.long)
    alone = Data.from_dict(data[name].to_dict() | {"edge_index": no_edges, "num_nodes": size})
    return matrices.from_arrays(replace(from_pyg(alone, options, log), name=name), options, log)


def _links(
    data: Any, kind: tuple[str, str, str], sizes: dict[str, int], options: ReadOptions
) -> RawRelation:
    source, title, target = kind
    store = data[kind].to_dict()
    if "edge_index" not in store or not {source, target} <= sizes.keys():
        raise InputError(f"The edges {kind} need an edge_index, and nodes of both their types.")
    index = matrices.as_array(store.pop("edge_index"))
    if index.ndim != 2 or 2 not in index.shape:
        raise InputError(
            f"The edge_index of {kind} has the shape {index.shape}. Give it the shape (2, edges)."
        )
    starts, ends = index if len(index) == 2 else index.T  # Or it has a row for each edge.
    for end, name in ((starts, source), (ends, target)):
        if len(end) and not 0 <= end.min() <= end.max() < sizes[name]:
            raise InputError(
                f"An edge of {kind} ends at {name} {end.max()} of {sizes[name]:,}. "
                "Number the nodes of each type from 0."
            )
    ignored = {names.plain(name).replace("edge", "") for name in options.ignore}
    arrays = {
        key: matrices.as_array(value).reshape(len(starts), -1)
        for key, value in store.items()
        if matrices.is_array(value) and value.shape[:1] == (len(starts),) and len(starts)
        if names.plain(key).replace("edge", "") not in ignored
        if not {"mask", "index"} & set(names.words(key))
    }
    columns = (
        (key if array.shape[1] == 1 else f"{key}:{place}", pl.Series(values, nan_to_null=True))
        for key, array in arrays.items()
        for place, values in enumerate(array.T, 1)
    )
    table = InputTable.of(f"the {title} edges", columns)
    directed = source != target or (
        options.directed is not False and not _are_equal((starts, ends), (ends, starts))
    )
    if not directed and _are_equal((starts, ends), (ends, starts)):  # PyG lists each edge twice.
        once = starts <= ends
        starts, ends = starts[once], ends[once]
        table = replace(table, frame=table.frame.filter(once)) if table else table
    weight = table.find(options.weight or ("edge_weight" if "edge_weight" in store else "weight"))
    edges = Edges(starts, ends, None, directed, table.frame, weight_name=weight)
    return RawRelation(title, source, target, edges, table.name)


def _are_mirrored(one: RawRelation, other: RawRelation) -> bool:
    """Whether one reverses the other, as after `ToUndirected`. Paths go both ways anyway."""
    there, back = one.listed, other.listed
    return (one.source, one.target) == (other.target, other.source) and (
        there.directed and _are_equal((there.sources, there.targets), (back.targets, back.sources))
    )


def _are_equal(*edges: tuple[Indices, Indices]) -> bool:
    """Whether two lists of edges differ in their order at most."""
    if len(edges[0][0]) != len(edges[1][0]) or len(edges[0][0]) == 0:
        return False
    first, second = (np.sort((starts.astype(np.int64) << 32) + ends) for starts, ends in edges)
    return bool(np.array_equal(first, second))
