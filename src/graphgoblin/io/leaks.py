"""Columns that give the label away, as one does that was made from it."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import rankdata

from graphgoblin.graph import Block, Features, Indices, Matrix, Vector, dense
from graphgoblin.io.features import FeatureSet
from graphgoblin.io.log import Log
from graphgoblin.targets import Classes, Numbers, Tags, Target
from graphgoblin.wording import option, shown

_SAMPLE = 5000
_SUSPECTS = 10
"""Of a block with many columns, this many are tested."""


def warn_of_leaks(encoded: FeatureSet, labelled: Indices, target: Target, log: Log) -> None:
    if len(labelled) == 0:
        return
    for table, column in encoded.columns:
        found = (
            name
            for block, values in column.blocks
            for name, key in _keys(block, values, labelled, target)
            if gives_away(key, labelled, target)
        )
        log.warnings += [
            f"The column {shown(name)} of {table} gives the label away: alone, it sorts the known "
            f"labels almost perfectly. If it was made from the labels, give it to "
            f"{option('ignore')}."
            for name in dict.fromkeys(found)
        ]


def gives_away(values: Vector, labelled: Indices, target: Target) -> bool:
    """Whether sorting the labelled nodes by `values`, one for each node, all but sorts the labels.

    The measure is how much the label changes from one node to the next: within a tenth of the way
    from the least possible to that of a random order. For numbers, that is Chatterjee's xi > 0.9.
    """
    nodes, target = _sample(len(values), labelled, target)
    values = values[nodes]
    order = np.argsort(values, kind="stable")
    if isinstance(target, Numbers):
        ranks = rankdata(target.values)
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
    """With less room than `evidence` between the two, chance alone could sort them."""
    return bool(by_chance - fewest >= evidence and changes - fewest <= 0.1 * (by_chance - fewest))


def _mean_steps(ranks: Vector) -> float:
    """The expected sum of |steps| along a random order: the sum over all pairs, divided by n."""
    count = len(ranks)
    return float(2 * np.sort(ranks) @ (2 * np.arange(count) - count + 1) / count)


def _sample(size: int, labelled: Indices, target: Target) -> tuple[Indices, Target]:
    """Shuffled, so that ties do not keep an order of nodes that follows the labels."""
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


def _closest(values: Features, labelled: Indices, target: Target) -> Indices:
    """The columns that correlate best with the label, or with one class or tag."""

    def standard(columns: Matrix) -> Matrix:
        columns = columns - columns.mean(axis=0, dtype=float)
        return np.asarray(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300))

    nodes, target = _sample(values.shape[0], labelled, target)
    correlations = standard(dense(values[nodes[:500]])).T @ standard(target[:500].matrix[:, :100])
    return np.sort(np.argsort(-np.abs(correlations).max(axis=1))[:_SUSPECTS])
