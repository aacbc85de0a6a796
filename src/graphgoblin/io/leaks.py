"""Columns and links that give the label away, as one does that was made from it."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from scipy import sparse

from graphgoblin.caveats import Concern
from graphgoblin.graph import Block, Features, Indices, Matrix, Task, Vector, dense
from graphgoblin.io.features import FeatureSet
from graphgoblin.io.log import Log
from graphgoblin.io.table import InputTable
from graphgoblin.targets import Classes, Numbers, Tags, Target
from graphgoblin.wording import option, shown

Linked = Mapping[str, tuple[InputTable, FeatureSet]]
"""By the name of a table or a relation: its columns, as given and as encoded."""

_SAMPLE = 5000
_SUSPECTS = 10
"""Of a block with many columns, this many are tested."""
_WIDEST = 50
"""Of a category in linked rows, this many of the commonest values are looked at."""


def warn_of_leaks(encoded: FeatureSet, labelled: Indices, target: Target, log: Log) -> None:
    """Warn of each of the examples' own columns that gives the label away."""
    for table, column in encoded.columns if len(labelled) else ():
        found = (
            name
            for block, values in column.blocks
            for name, key in _keys(block, values, labelled, target)
            if gives_away(key, labelled, target)
        )
        for name in dict.fromkeys(found):
            _warn(f"The column {shown(name)} of {table}", "it", name, log)


def warn_of_linked_leaks(
    task: Task, tables: Linked, edges: Linked, log: Log, *, keys: bool
) -> None:
    """The same for linked rows and edges, whose columns are judged by their mean for each node.

    With `keys`, the links came from the user's columns, so they are judged as well.
    """
    random = np.random.default_rng(0)
    known = np.sort(random.permutation(len(task.labelled))[:_SAMPLE])
    # Where only positives are known, they are compared with other nodes.
    sample = np.union1d(task.labelled[known], random.integers(task.table.size, size=_SAMPLE))
    places = np.full(task.table.size, -1, np.int32)
    places[sample] = np.arange(len(sample))
    labelled, target = places[task.labelled[known]], task.target[known]
    for table, rows, nodes, others in _one_step(task, tables, edges):
        pairs = np.flatnonzero(places[nodes] >= 0)
        owners = places[nodes[pairs]]
        counts = np.bincount(owners, minlength=len(sample))
        has_row = counts > 0
        kept = has_row[labelled]
        if others is None:
            link = table.name
            if keys and gives_away(has_row.astype(float), labelled, target):
                _warn(f"Having a link in {link}", shown(link), link, log)
        if not kept.any() or _varies(target[kept]) != _varies(target):
            continue
        among = (np.cumsum(has_row) - 1)[labelled[kept]]
        if keys and others is not None and counts.max() == 1:
            # Shuffled, since the order of the rows is no evidence.
            rank = np.unique(others[pairs], return_inverse=True)[1][np.argsort(owners)]
            if gives_away(random.permutation(len(pairs))[rank], among, target[kept]):
                _warn(f"The key to {table.name}", shown(link), link, log)
        if rows.features is not None:
            mean = sparse.csr_array(
                (1 / counts[owners], (owners, np.arange(len(pairs)))), (len(sample), len(pairs))
            )[has_row]
            features = rows.features[pairs if others is None else others[pairs]]
            for name, key in _mean_keys(rows.blocks, features, mean):
                if gives_away(key, among, target[kept]):
                    path = f"{table.name}.{name}" if keys else name
                    _warn(f"The column {shown(name)} of {table.name}", shown(path), path, log)


def _one_step(
    task: Task, tables: Linked, edges: Linked
) -> Iterator[tuple[InputTable, FeatureSet, Indices, Indices | None]]:
    """The examples' edges, and then the rows at their other ends.

    Each comes as its columns, its features, the node of each edge, and the row that the edge leads
    to. For the edges themselves that row is None.
    """
    for relation in map(task.database.relation, edges):
        ends = [(relation.source, relation.starts), (relation.target, relation.ends)]
        for (here, nodes), (there, others) in (ends, ends[::-1]):
            if here == task.examples.table:
                yield *edges[relation.name], nodes, None
                if there != here:
                    yield *tables[there], nodes, others


def _warn(cause: str, ignored: str, subject: str, log: Log) -> None:
    log.warn(
        Concern.LEAK,
        f"{cause} gives the label away: alone, it sorts the known labels almost perfectly. "
        f"If it was made from the labels, give {ignored} to {option('ignore')}.",
        subject,
    )


def _varies(target: Target) -> bool:
    """Whether the labels differ. If they do not, they are the known positives."""
    return bool((target.values != target.values[0]).any())


def gives_away(values: Vector, labelled: Indices, target: Target) -> bool:
    """Whether sorting the labelled nodes by `values`, one for each node, all but sorts the labels.

    The measure is how much the label changes from one node to the next: within a tenth of the way
    from the least possible to that of a random order. For numbers, that is Chatterjee's xi > 0.9.
    """
    nodes, target = _sample(len(values), labelled, target)
    values = values[nodes]
    order = np.argsort(values, kind="stable")
    if isinstance(target, Numbers):
        ranks = pl.Series(target.values).rank().to_numpy()
        return _sorted(np.abs(np.diff(ranks[order])).sum(), np.ptp(ranks), _mean_steps(ranks), 130)
    if isinstance(target, Tags):
        return any(_sorts(tag[order].astype(int)) for tag in target.values.T)
    classes = target.values
    if len(np.unique(values)) == 2 < target.width:  # A flag can give one class away.
        classes = classes == np.bincount(classes[values > values.min()], minlength=1).argmax()
    return _sorts(classes[order].astype(int))


def _sorts(classes: Indices) -> bool:
    sizes = np.bincount(classes)
    changes, fewest = int(np.count_nonzero(np.diff(classes))), int(np.count_nonzero(sizes)) - 1
    return _sorted(changes, fewest, len(classes) - float(sizes @ sizes) / len(classes), 6)


def _sorted(changes: float, fewest: float, by_chance: float, evidence: float) -> bool:
    """Whether `changes` is near the `fewest` possible, and far from the number `by_chance`.

    If those two are less than `evidence` apart, chance alone could sort the labels.
    """
    return bool(by_chance - fewest >= evidence and changes - fewest <= 0.1 * (by_chance - fewest))


def _mean_steps(ranks: Vector) -> float:
    """The expected sum of |steps| along a random order: the sum over all pairs, divided by n."""
    count = len(ranks)
    return float(2 * np.sort(ranks) @ (2 * np.arange(count) - count + 1) / count)


def _sample(size: int, labelled: Indices, target: Target) -> tuple[Indices, Target]:
    """Some labelled nodes and their labels, shuffled so that ties are in no telling order."""
    random = np.random.default_rng(0)
    if isinstance(target, Classes) and np.count_nonzero(target.sizes) == 1:
        # Only positives are known, so a column that singles out the known ones is the leak.
        others = np.setdiff1d(random.integers(size, size=_SAMPLE), labelled)
        known = labelled[:_SAMPLE]
        labelled = np.concatenate([known, others])
        target = Classes(np.repeat([1, 0], [len(known), len(others)]), 2)
    chosen = random.choice(len(labelled), min(len(labelled), _SAMPLE), replace=False)
    return labelled[chosen], target[chosen]


def _keys(
    block: Block, values: Features, labelled: Indices, target: Target
) -> Iterator[tuple[str, Vector]]:
    """Numbers to sort the nodes by, each with the name of the user's column."""
    if block.kind in ("measure", "flag", "category"):
        yield block.name, values @ np.arange(1, block.width + 1, dtype=np.float32)
    elif block.kind == "unknown" and block.parts and isinstance(values, np.ndarray):
        yield from ((block.parts[i], values[:, i]) for i in _closest(values, labelled, target))
    elif block.kind == "counts" and isinstance(target, Tags):
        # One word may well mark one tag. Most of them are marked only by a copy of the tags.
        columns = [dense(values[:, [i]])[:, 0] for i in _closest(values, labelled, target)]
        if 2 * sum(gives_away(one, labelled, target) for one in columns) > min(
            target.width, _SUSPECTS
        ):
            yield from ((block.name, one) for one in columns)


def _mean_keys(
    blocks: tuple[Block, ...], features: Features, mean: Features
) -> Iterator[tuple[str, Vector]]:
    """`_keys` for linked rows: a measure's mean, the commonest category, and having each one."""
    start = 0
    for block in blocks:
        if block.kind in ("measure", "flag", "category"):
            means = dense(mean @ features[:, start : start + min(block.width, _WIDEST)])
            keys = [means.argmax(axis=1), *(means > 0).T.astype(float)]
            keys = [means[:, 0].astype(np.float32)] if block.kind == "measure" else keys
            yield from ((block.name, key) for key in keys)
        start += block.width


def _closest(values: Features, labelled: Indices, target: Target) -> Indices:
    """The columns that correlate best with the label, or with one class or tag."""

    def standard(columns: Matrix) -> Matrix:
        columns = columns - columns.mean(axis=0, dtype=float)
        return np.asarray(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300))

    nodes, target = _sample(values.shape[0], labelled, target)
    correlations = standard(dense(values[nodes[:500]])).T @ standard(target[:500].matrix[:, :100])
    return np.sort(np.argsort(-np.abs(correlations).max(axis=1))[:_SUSPECTS])
