"""From tables and relations as they were read to a `Dataset`, whose columns are numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from graphgoblin.caveats import Concern
from graphgoblin.encoders import Embedder
from graphgoblin.graph import Database, Examples, Features, Graph, Relation, Table, Task, Vector
from graphgoblin.graph.database import checked_features
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.io import leaks, weightings
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.encoding import Encoding, RelationEncoding, TableEncoding, packed
from graphgoblin.io.features import FeatureSet, as_read, encode_rows
from graphgoblin.io.lacking import without_lacking
from graphgoblin.io.log import Log
from graphgoblin.io.names import words
from graphgoblin.io.network import NO_EDGES
from graphgoblin.io.nouns import noun_of_rows
from graphgoblin.io.raw import RawDatabase, RawRelation, RawTable
from graphgoblin.io.roles import Labelled
from graphgoblin.io.schema import UNTYPED
from graphgoblin.io.table import InputTable
from graphgoblin.io.times import PLANNED
from graphgoblin.wording import listed

_NONE = replace(NO_EDGES, directed=True)
"""The edges of a relation that later data lacks. It keeps the direction that it had in the fit."""
_EARLY_ROWS = 20_000
_Encoded = tuple[RelationEncoding, RawRelation, FeatureSet]


def encode(
    found: Labelled, text_model: str | None, log: Log, encoding: Encoding | None = None
) -> Dataset:
    """Turn every column into features, and gather the task.

    With an `encoding`, the tables, relations and features are those of the fit that made it.
    """
    labels = found.labels
    raw = found.database
    raw = raw if encoding or raw.schema.question else without_lacking(raw, labels, log)
    examples = Examples(raw.schema.target, labels.labelled)
    if (horizon := raw.schema.horizon) is not None:
        examples = Examples.dated(examples.table, examples.nodes, raw.tables[0].time, horizon)
    # The encoders of a dated task are fitted on no row that came after the last label.
    last = None if encoding or examples.dates is None else examples.dates.max(initial=-np.inf)
    embedder = None if text_model is None else Embedder(str(text_model))
    if embedder is None and encoding and encoding.text_model:
        embedder = Embedder(encoding.text_model, download=False)
    tables = list(encoded_tables(raw, encoding, embedder, log, last))
    relations = list(
        _later_relations(raw, encoding, embedder, log)
        if encoding
        else _relations(raw, embedder, log, last)
    )
    derived = [bare_relation(each.kind, each) for each in raw.relations if each.derived]
    database = Database(
        tuple(
            Table(
                each.name,
                each.size,
                _checked(rows, each.size),
                rows.blocks,
                each.ids,
                each.time,
                names=each.names,
            )
            for each, rows in tables
        ),
        (*(_encoded_relation(*each, raw.tables[0].size) for each in relations), *derived),
    )
    if raw.schema.target == UNTYPED:
        called = replace(database.tables[0], noun=noun_of_rows(raw.schema, log.columns))
        database = replace(database, tables=(called, *database.tables[1:]))
    if horizon is not None:
        database = _with_amounts(database, tables, relations)
    task = Task(database, examples, labels.target)
    if not encoding:
        if not raw.schema.question:
            _warn_of_leaks(task, raw, tables, relations, log)
        encoding = Encoding(
            task=labels.target.task,
            classes=tuple(map(packed, labels.classes)),
            positive=labels.positive,
            against_rest=labels.against_rest,
            only_positives=labels.only_positives,
            label=found.label,
            schema=raw.schema,
            tables=tuple(TableEncoding(each.name, rows.encoders) for each, rows in tables),
            relations=tuple(plan for plan, _, _ in relations),
        )
    return Dataset(
        task,
        raw.tables[0].ids,
        labels.classes,
        encoding,
        columns=tuple(dict.fromkeys(log.columns)),
        notes=tuple(dict.fromkeys(log.notes)),
        warnings=tuple(dict.fromkeys(log.warnings)),
        positive=labels.positive,
        only_positives=encoding.only_positives
        and bool(np.all(task.target.values == labels.positive)),
        names=found.names,
        times=found.times,
        groups=found.groups,
        own=found.own,
    )


def encoded_tables(
    raw: RawDatabase,
    encoding: Encoding | None,
    embedder: Embedder | None,
    log: Log,
    last: float | None = None,
) -> Iterator[tuple[RawTable, FeatureSet]]:
    """Each table with its features. With a date `last`, encoders are fitted on no later row."""
    found = {table.name: table for table in raw.tables}
    plans = {plan.name: plan.encoders for plan in encoding.tables} if encoding else {}
    _warn_of_new("types", [name for name in found if plans and name not in plans], log)
    for name in plans or found:
        table, sampled = found.get(name, RawTable(name, 0)), name != raw.schema.target
        if last is None:
            yield table, encode_rows(table, log, plans.get(name), embedder, sampled=sampled)
        else:
            yield table, _by_early_rows(table, last if sampled else last + 1e-3, embedder, log)


def _by_early_rows(table: RawTable, date: float, embedder: Embedder | None, log: Log) -> FeatureSet:
    """The features of all rows, by encoders that are fitted on a sample from before `date`."""
    rows = np.arange(table.size) if table.time is None else np.flatnonzero(table.time < date)
    # Unless the encoders are fitted on all the rows, those have to be read a second time.
    if len(rows) > _EARLY_ROWS * (1 if table.time is not None else 4):
        rows = np.sort(np.random.default_rng(0).choice(rows, _EARLY_ROWS, replace=False))
    if not len(rows):
        return FeatureSet()
    if len(rows) == table.size:
        return encode_rows(table, log, None, embedder, sampled=False)
    early = replace(table, cells=None).keeping(rows)
    encoders = encode_rows(early, log, None, embedder, sampled=False).encoders
    if table.name == FORECASTS:  # We made these columns, so later data cannot change their unit.
        encoders = tuple(replace(each, use="past outcome") for each in encoders)
    return encode_rows(table, Log(), encoders, embedder, sampled=True)


def _with_amounts(
    database: Database, tables: list[tuple[RawTable, FeatureSet]], relations: list[_Encoded]
) -> Database:
    """Add the dates and the unscaled numbers, which views of the history read beside features."""

    def amounts(columns: Sequence[InputTable], rows: FeatureSet) -> dict[str, Vector]:
        return {
            encoder.name: as_read(table, encoder).astype(np.float32)
            for encoder in rows.encoders
            if encoder.reading and encoder.reading.content in ("number", "flag", "time")
            for table in [each for each in columns if each.find(encoder.name)][:1]
        }

    richer = []
    for table, (raw, rows) in zip(database.tables, tables, strict=True):
        planned = tuple(name for name in raw.dates if PLANNED & {*words(name)})
        numbers = amounts(raw.columns, rows)
        richer.append(replace(table, amounts=numbers, dates=raw.dates, planned=planned))
    edges = [
        replace(relation, amounts=amounts([raw.columns], rows)) if rows.encoders else relation
        for relation, (_, raw, rows) in zip(database.relations, relations, strict=False)
    ]
    return Database(tuple(richer), (*edges, *database.relations[len(edges) :]))


def _relations(
    raw: RawDatabase, embedder: Embedder | None, log: Log, last: float | None
) -> Iterator[_Encoded]:
    """Each relation with its encoding and features.

    A lone relation within the target is a plain graph if it has no columns but a weight.
    """
    relations, target = [each for each in raw.relations if not each.derived], raw.schema.target
    kinds = Counter(each.kind for each in relations)
    alone = sum(each.within(target) for each in relations) == 1 and raw.schema.edge_type is None
    for each in relations:
        name = _name(each, shared=kinds[each.kind] > 1)
        plan = RelationEncoding(name, each.kind, each.source, each.target, each.edges.directed)
        weight = None if isinstance(each.edges, Graph) else each.edges.weight_name
        may_be_plain, rows = alone and each.within(target), FeatureSet()
        if last is not None and (each.time is not None or not may_be_plain):
            rows = _by_early_rows(replace(_rows(each), time=each.time), last, embedder, log)
            yield replace(plan, encoders=rows.encoders), each, rows
            continue
        if not may_be_plain or {*each.columns.frame.columns} - {weight}:
            rows = encode_rows(_rows(each), log, None, embedder, sampled=True)
        if not may_be_plain or any(encoder.name != weight for encoder in rows.encoders):
            chosen = weightings.choose(each.columns, rows, weight)
            yield replace(plan, encoders=rows.encoders, weightings=chosen), each, rows
        elif not each.is_empty:
            yield replace(plan, kind=None), each, FeatureSet()


def _later_relations(
    raw: RawDatabase, encoding: Encoding, embedder: Embedder | None, log: Log
) -> Iterator[_Encoded]:
    """The relations of the fit, as new data has them.

    If the fit had no types of edge, every edge within the target belongs to its graph.
    """
    target, plans = raw.schema.target, list(encoding.relations)
    found = {(one.kind, *one.ends): one for one in raw.relations if not one.derived}
    taken = {
        plan.name: found.pop((plan.kind or "", plan.source, plan.target), None) for plan in plans
    }
    rest = [each for each in found.values() if not each.is_empty]
    rest = [one for one in rest if (one.kind, *one.ends) not in encoding.schema.lacked]
    any_kind = encoding.schema.near_is_graph or not encoding.schema.edge_type
    plain = [each for each in rest if each.within(target) and any_kind]
    if plain and all(plan.kind for plan in plans):
        name = _name(plain[0], shared=plain[0].kind in taken)
        plans.append(RelationEncoding(name, None, target, target, directed=True))
    unused = []
    for plan in plans:
        if plan.kind is None:
            yield plan, _united(plain, target, raw.tables[0].size, log), FeatureSet()
            continue
        each = taken[plan.name] or RawRelation("", plan.source, plan.target, _NONE, plan.name)
        if each.is_empty:
            unused.append(plan.name)
        yield plan, each, encode_rows(_rows(each), log, plan.encoders, embedder, sampled=True)
    if unused:
        log.warn(
            Concern.MISSING_EVIDENCE,
            f"The model was fitted with the relations {listed(unused)}, which have no edges "
            "here. If it leans on them, its answers may be far off.",
            ", ".join(unused),
        )
    _warn_of_new("relations", [each.kind for each in rest if each not in plain], log)


def _united(relations: Sequence[RawRelation], table: str, size: int, log: Log) -> RawRelation:
    """Relations within `table` as one, without their columns."""
    for each in relations:
        for name in each.columns.frame.columns:
            if name != each.listed.weight_name:
                log.used(each.origin, name, "left out: not in the model")
    if len(relations) == 1:
        return relations[0]
    parts = tuple(bare_relation(each.kind, each) for each in relations)
    return RawRelation("", table, table, Database((Table(table, size),), parts).graph(table))


def _name(raw: RawRelation, *, shared: bool) -> str:
    return f"{raw.kind} ({raw.source} → {raw.target})" if shared else raw.kind


def _warn_of_new(kind: str, new: list[str], log: Log) -> None:
    if new:
        log.warn(
            Concern.UNUSED_INPUT,
            f"The model was fitted without the {kind} {listed(new)}. Fit it again to use them.",
            ", ".join(new),
        )


def _rows(relation: RawRelation) -> RawTable:
    return RawTable(relation.origin, len(relation.listed.sources), columns=[relation.columns])


def _checked(rows: FeatureSet, size: int) -> Features | None:
    return None if rows.features is None else checked_features(rows.features, size)


def bare_relation(name: str, raw: RawRelation) -> Relation:
    """The relation's edges, without features or weightings."""
    edges = raw.listed
    starts, ends = (end.astype(np.int32, copy=False) for end in (edges.sources, edges.targets))
    relation = Relation(name, raw.source, raw.target, starts, ends, edges.directed)
    return replace(relation, weights=edges.weights, derived=raw.derived, time=raw.time)


def _encoded_relation(
    plan: RelationEncoding, raw: RawRelation, rows: FeatureSet, size: int
) -> Relation:
    """The relation with its features and weightings. `size` is the target's number of rows."""
    if plan.kind is None:
        graph = raw.edges if isinstance(raw.edges, Graph) else raw.edges.graph(size)
        return Relation.of_graph(plan.name, plan.source, graph)
    relation = bare_relation(plan.name, raw)
    return replace(
        relation,
        directed=plan.directed and relation.directed,
        features=_checked(rows, len(relation.starts)),
        blocks=rows.blocks,
        weightings=tuple(
            (each.name, weightings.weigh(each, raw.columns, rows)) for each in plan.weightings
        ),
    )


def _warn_of_leaks(
    task: Task,
    raw: RawDatabase,
    tables: list[tuple[RawTable, FeatureSet]],
    relations: list[_Encoded],
    log: Log,
) -> None:
    leaks.warn_of_leaks(tables[0][1], task.labelled, task.target, log)
    if task.is_dated:  # The later rows that would give a label away are never read.
        return
    others = {each.name: (each.columns[0], rows) for each, rows in tables[1:]}
    if edges := {plan.name: (each.columns, rows) for plan, each, rows in relations if plan.kind}:
        leaks.warn_of_linked_leaks(task, others, edges, log, keys=bool(raw.schema.tables))
