"""From types and relations as they were read to a `Dataset` whose task has a schema."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from graphgoblin.encoders import Embedder
from graphgoblin.graph import Database, Examples, Indices, Relation, Table, Task
from graphgoblin.io.assembly import assemble
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.encoding import Encoding
from graphgoblin.io.log import Log
from graphgoblin.io.related import weightings
from graphgoblin.io.related.columns import EncodedRows, encode_rows
from graphgoblin.io.related.layout import Layout, RelationLayout, TypeLayout
from graphgoblin.io.related.leaks import warn_of_giveaways, warn_of_later_rows
from graphgoblin.io.related.typed import Links, Nodes, Typed
from graphgoblin.io.table import InputTable
from graphgoblin.io.values import places_in
from graphgoblin.wording import listed

_NONE = np.zeros(0, np.int32)


def assemble_typed(typed: Typed, log: Log, encoding: Encoding | None) -> Dataset:
    """With an `encoding`, the types and relations are those of the fit that made it."""
    dataset = assemble(typed.network, typed.given, typed.options, log, encoding)
    assert dataset.encoding is not None
    fitted: Layout | None = encoding.related if encoding else None
    text_model = typed.options.text_model or dataset.encoding.text_model
    embedder = Embedder(str(text_model), download=not encoding) if text_model else None
    types = _types(typed, fitted, embedder, log)
    relations = _relations(typed, fitted, embedder, log)

    target, places = typed.layout.target, places_in(dataset.nodes, typed.network.ids)
    others = [Table(one.name, one.size, rows.features, rows.blocks, one.ids) for one, rows in types]
    database = Database(
        (replace(dataset.task.table, name=target), *others),
        tuple(_relation(*each, target, places) for each in relations),
    )
    task = Task(database, Examples(target, dataset.task.labelled), dataset.task.target)
    if not encoding:
        rows = {nodes.name: rows for nodes, rows in types}, {one.name: r for one, _, r in relations}
        warn_of_giveaways(task, *rows, log, keys=bool(typed.layout.tables))
        if typed.layout.tables:
            warn_of_later_rows(task, typed.network, places, *rows, log)
    edges, *near = (
        replace(one, source=target, target=target) for one in dataset.task.database.relations
    )
    has_own = any(one.source == one.target == target for one in database.relations)
    own = [] if has_own or not len(edges.starts) else [edges]
    database = replace(database, relations=(*database.relations, *own, *near))
    database._graphs[target] = dataset.task.graph

    layout = fitted or replace(
        typed.layout,
        types=tuple(TypeLayout(nodes.name, rows.encoders) for nodes, rows in types),
        relations=tuple(plan for plan, *_ in relations),
    )
    learnt = replace(dataset.encoding, related=layout)
    parts: list[Table | Relation] = [*others, *database.relations]
    if any(block.kind == "embedding" for part in parts for block in part.blocks):
        learnt = replace(learnt, text_model=str(text_model))
    return replace(
        dataset,
        task=replace(task, database=database),
        encoding=encoding or learnt,
        columns=tuple(dict.fromkeys(log.columns)),
        notes=tuple(dict.fromkeys(log.notes)),
        warnings=tuple(dict.fromkeys(log.warnings)),
    )


def _types(
    typed: Typed, fitted: Layout | None, embedder: Embedder | None, log: Log
) -> list[tuple[Nodes, EncodedRows]]:
    found = {nodes.name: nodes for nodes in typed.types}
    plans = {plan.name: plan.encoders for plan in fitted.types} if fitted else dict.fromkeys(found)
    _warn_of_new("types", [name for name in found if name not in plans], log)
    types = []
    for name, encoders in plans.items():
        nodes = found.get(name) or Nodes(name, 0, InputTable(name, pl.DataFrame()))
        rows = encode_rows(nodes.table, nodes.array, nodes.size, encoders, embedder, log)
        types.append((nodes, rows))
    return types


def _relations(
    typed: Typed, fitted: Layout | None, embedder: Embedder | None, log: Log
) -> list[tuple[RelationLayout, Links, EncodedRows]]:
    relations = []
    target = typed.layout.target
    if fitted:
        found = {(links.kind, links.source, links.target): links for links in typed.links}
        for plan in fitted.relations:
            ends = plan.kind, plan.source, plan.target
            empty = Links(*ends, _NONE, _NONE, plan.directed, InputTable(plan.name, pl.DataFrame()))
            links = found.pop(ends, empty)
            rows = encode_rows(links.table, None, len(links.starts), plan.encoders, embedder, log)
            relations.append((plan, links, rows))
        if unused := [plan.name for plan, links, _ in relations if not len(links.starts)]:
            log.warnings.append(
                f"The model was fitted with the relations {listed(unused)}, which have no edges "
                "here. If it leans on them, its answers may be far off."
            )
        # Edges among the target's type are in the graph, whatever their kind.
        among = [ends for ends in found if ends[1:] == (target, target) and not fitted.edge_type]
        _warn_of_new("relations", [ends[0] for ends in found if ends not in among], log)
        return relations
    kinds = Counter(links.kind for links in typed.links)
    among_count = sum(links.source == links.target == target for links in typed.links)
    for links in typed.links:
        rows = encode_rows(links.table, None, len(links.starts), None, embedder, log)
        is_the_graph = links.source == links.target == target and among_count == 1
        has_columns = any(each.name != links.weight for each in rows.encoders)
        if is_the_graph and not has_columns and typed.layout.edge_type is None:
            continue
        name = links.kind
        if kinds[name] > 1:
            name += f" ({links.source} → {links.target})"
        chosen = weightings.choose(rows, links.weight)
        ends = links.kind, links.source, links.target
        plan = RelationLayout(name, *ends, links.directed, rows.encoders, chosen)
        relations.append((plan, links, rows))
    return relations


def _warn_of_new(kind: str, new: list[str], log: Log) -> None:
    if new:
        log.warnings.append(
            f"The model was fitted without the {kind} {listed(new)}. Fit it again to use them."
        )


def _relation(
    plan: RelationLayout, links: Links, rows: EncodedRows, target: str, places: Indices
) -> Relation:
    """`places` has the task's number for each node of the type `target`, as it was read."""
    starts, ends = (
        (places.astype(np.int32)[end] if name == target else end).astype(np.int32, copy=False)
        for name, end in ((plan.source, links.starts), (plan.target, links.ends))
    )
    weights = tuple((each.name, weightings.weigh(each, rows)) for each in plan.weightings)
    return Relation(
        plan.name,
        plan.source,
        plan.target,
        starts,
        ends,
        plan.directed,
        rows.features,
        rows.blocks,
        weights,
    )
