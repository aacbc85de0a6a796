"""From a network and the tables beside it to a `Dataset`: join by id, number, encode."""

from dataclasses import replace
from functools import cache

from graphgoblin.encoders.parsing import is_number
from graphgoblin.errors import InputError
from graphgoblin.graph import Features, Graph, Task
from graphgoblin.io import names
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.features import array_blocks, side_by_side, table_blocks
from graphgoblin.io.header import settle
from graphgoblin.io.joining import Keyed, all_nodes, keyed, row_ids, strangers
from graphgoblin.io.labels import label_column, read_labels
from graphgoblin.io.log import Log, option, shown
from graphgoblin.io.network import Network
from graphgoblin.io.options import ReadOptions
from graphgoblin.io.sources import Array
from graphgoblin.io.table import Role, Table
from graphgoblin.io.values import as_column, objects, places_in
from graphgoblin.targets import Classes


def assemble(
    network: Network, given: dict[Role, Table | Array], options: ReadOptions, log: Log
) -> Dataset:
    tables = _keyed_tables(given, network, options, log)
    own = [Keyed(network.attributes, network.ids)] if network.attributes else []
    _check_names(options, network, [*tables.values(), *own])
    if (
        network.renumbered
        and tables
        and not any("0" in map(str, rows.ids) for rows in tables.values())
    ):
        log.warnings.append(
            f"The first row of {network.name} is node 0, which no other input has. "
            "If their ids count from 1, take 1 from each."
        )
    label_table = tables.pop("label", None)
    described = list(tables.values())
    arrays = []
    if isinstance(array := given.get("feature"), Array):
        height = array.values.shape[0]
        arrays.append((array, row_ids(array.name, height, network, tables.get("node"), log)))
    lists = [(rows.table.name, rows.ids) for rows in described]
    nodes = all_nodes(network, lists + [(array.name, ids) for array, ids in arrays], log)

    if len(nodes) == 0:
        raise InputError(f"There are no nodes in {network.name}. Check that it is the right graph.")
    if label_table:
        name, ids = label_table.table.name, label_table.ids
        strangers(name, ids, places_in(nodes, ids), replace(network, ids=nodes), log)
    holders = [label_table] if label_table else described + own
    holder, label = label_column(holders, options, dedicated=label_table is not None)
    labels = read_labels(holder, label, nodes, options, log)
    for name in label_table.others if label_table else []:
        if name != label:
            log.used(holder.table.name, name, "left out: in the label table, not the node table")

    # Features that are given take the place of those that the graph carries.
    if "feature" not in given:
        described += own
        if network.features is not None:
            arrays.append((Array(network.name, network.features), network.ids))
    blocks: list[Features] = []
    for rows in described:
        blocks += table_blocks(rows, label if rows is holder else None, nodes, labels, options, log)
    for array, ids in arrays:
        blocks += array_blocks(array.values, array.name, places_in(nodes, ids), len(nodes), log)
    if "feature" in given and not blocks:
        log.warnings.append(f"Nothing in {given['feature'].name} could be used as a feature.")

    graph = network.edges
    if not isinstance(graph, Graph):
        graph = graph.graph(len(nodes), places_in(nodes, network.ids))
    task = Task(
        graph, side_by_side(blocks), labels.labelled, Classes(labels.targets, len(labels.classes))
    )
    told = tuple(log.columns), tuple(log.notes), tuple(log.warnings)
    return Dataset(task, nodes, labels.classes, *told)


def _keyed_tables(
    given: dict[Role, Table | Array], network: Network, options: ReadOptions, log: Log
) -> dict[Role, Keyed]:
    @cache
    def is_node(cell: str) -> bool:
        return bool(places_in(network.ids, objects([cell]))[0] >= 0)

    tables: dict[Role, Keyed] = {}
    for role, rows in given.items():
        if isinstance(rows, Table):
            table = settle(rows, is_node, options, log, edges=False)
            tables[role] = keyed(table, network, options, log)
        elif role == "label":
            ids = row_ids(rows.name, len(rows.values), network, tables.get("node"), log)
            table = Table.of(rows.name, [(names.VALUES, as_column(rows.values))], "mapping")
            tables[role] = Keyed(table, ids)
    return tables


def _check_names(options: ReadOptions, network: Network, tables: list[Keyed]) -> None:
    """A name that no input has is a slip, and would otherwise pass unnoticed."""
    # A position never means a column of the edge table, as it could not mean one table alone.
    elsewhere = {
        "weight",
        *(names.plain(name) for name in network.other_columns if not is_number(name)),
    }
    for flag, name in [("id", options.id), *(("ignore", name) for name in options.ignore)]:
        found = any(rows.table.find(name) for rows in tables) or names.plain(name) in elsewhere
        if name is not None and not found:
            remedy = tables[0].table.ask(flag) if tables else "Leave it out."
            if flag == "ignore" and is_number(str(name)):
                remedy = f"To leave out the edges' weights, give 'weight' to {option(flag)}."
            raise InputError(f"There is no column {shown(name)} among the nodes' columns. {remedy}")
