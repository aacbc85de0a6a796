"""Linked rows that may hold the answer: by a column that follows the labels, or by their dates."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.encoders.reading import recognise
from graphgoblin.graph import Block, Indices, Matrix, Task, Vector, dense
from graphgoblin.io.leaks import gives_away
from graphgoblin.io.log import Log
from graphgoblin.io.network import Network
from graphgoblin.io.related.columns import EncodedRows
from graphgoblin.targets import Target
from graphgoblin.wording import option, shown

Named = Mapping[str, EncodedRows]

_SAMPLE = 5000
_WIDEST = 50
"""Of a category, this many of the commonest values are looked at."""


def _one_step(
    task: Task, types: Named, edges: Named
) -> Iterator[tuple[EncodedRows, Indices, Indices | None]]:
    """The edges at the target's type, then the rows that they lead to, as pairs of node and row.

    None stands for each row in turn.
    """
    for relation in task.database.relations:
        ends = [(relation.source, relation.starts), (relation.target, relation.ends)]
        for (here, nodes), (there, others) in (ends, ends[::-1]):
            if here == task.examples.table:
                yield edges[relation.name], nodes, None
                if there != here:
                    yield types[there], nodes, others


def warn_of_giveaways(task: Task, types: Named, edges: Named, log: Log, *, keys: bool) -> None:
    """Each column is judged by its mean over a node's rows, among the nodes that have any.

    With `keys`, the links were columns too, and are judged as well.
    """
    random = np.random.default_rng(0)
    known = np.sort(random.permutation(len(task.labelled))[:_SAMPLE])
    # Where only positives are known, they are compared with other nodes.
    sample = np.union1d(task.labelled[known], random.integers(task.table.size, size=_SAMPLE))
    places = np.full(task.table.size, -1, np.int32)
    places[sample] = np.arange(len(sample))
    labelled, target = places[task.labelled[known]], task.target[known]

    def warn(cause: str, path: str) -> None:
        log.warnings.append(
            f"{cause} gives the label away: alone, it sorts the known labels almost perfectly. "
            f"If it was made from the labels, give {shown(path)} to {option('ignore')}."
        )

    for rows, nodes, others in _one_step(task, types, edges):
        pairs = np.flatnonzero(places[nodes] >= 0)
        owners = places[nodes[pairs]]
        counts = np.bincount(owners, minlength=len(sample))
        has_row = counts > 0
        kept = has_row[labelled]
        if others is None:
            link = rows.table.name
            if keys and gives_away(has_row.astype(float), labelled, target):
                warn(f"Having a link in {link}", link)
        if not kept.any() or _varies(target[kept]) != _varies(target):
            continue
        among = (np.cumsum(has_row) - 1)[labelled[kept]]
        if keys and others is not None and counts.max() == 1:
            # Shuffled, since the order of the rows is no evidence.
            rank = np.unique(others[pairs], return_inverse=True)[1][np.argsort(owners)]
            if gives_away(random.permutation(len(pairs))[rank], among, target[kept]):
                warn(f"The key to {rows.table.name}", link)
        if rows.features is None:
            continue
        mean = sparse.csr_array(
            (1 / counts[owners], (owners, np.arange(len(pairs)))), (len(sample), len(pairs))
        )[has_row]
        features = rows.features[pairs if others is None else others[pairs]]
        start = 0
        for block in rows.blocks:
            if block.kind in ("measure", "flag", "category"):
                means = dense(mean @ features[:, start : start + min(block.width, _WIDEST)])
                if any(gives_away(key, among, target[kept]) for key in _keys(means, block)):
                    path = f"{rows.table.name}.{block.name}" if keys else block.name
                    warn(f"The column {shown(block.name)} of {rows.table.name}", path)
            start += block.width


def _varies(target: Target) -> bool:
    """Labels that do not are taken for the known positives."""
    return bool((target.values != target.values[0]).any())


def _keys(means: Matrix, block: Block) -> list[Vector]:
    """What to sort the nodes by: a mean, or their commonest category and their having each."""
    if block.kind == "measure":
        return [means[:, 0].astype(np.float32)]
    return [means.argmax(axis=1), *(means > 0).T.astype(float)]


def warn_of_later_rows(
    task: Task, network: Network, places: Indices, types: Named, edges: Named, log: Log
) -> None:
    """`places` has the task's number for each row of `network.attributes`."""
    own = np.full(places.max() + 1, np.nan)
    for column in network.attributes.frame if network.attributes else ():
        if _as_dates(column.drop_nulls().head(100)) is not None:
            own[places] = np.fmax(
                own[places], np.nan if (dates := _as_dates(column)) is None else dates
            )
    for rows, nodes, others in _one_step(task, types, edges) if np.isfinite(own).any() else ():
        for name in rows.dates:
            dates = rows.numbers(name) if others is None else rows.numbers(name)[others]
            if later := np.count_nonzero(dates > own[nodes]):
                log.warnings.append(
                    f"By the column {shown(name)} of {rows.table.name}, {later:,} of "
                    f"{len(nodes):,} linked rows are dated after every date in their row of "
                    f"{task.table.name}, and may tell the future. If the label is of that time, "
                    "leave them out."
                )


def _as_dates(column: pl.Series) -> Vector | None:
    found = recognise(column)
    return found[1].values.to_numpy() if found and found[0].content == "date" else None
