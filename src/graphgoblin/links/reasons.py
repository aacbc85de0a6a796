"""Why a pair got its score: the Shapley value of each run of columns, from pairs without a link."""

from collections.abc import Iterator

import numpy as np

from graphgoblin.graph import Indices, Vector
from graphgoblin.links.model import LinkPredictor, relative_columns
from graphgoblin.links.space import Batch, PairSpace, entries
from graphgoblin.links.views import Paired

_NAMED = 3


def shares(
    predictor: LinkPredictor, space: PairSpace, source: int, target: int, top: int
) -> tuple[float, Iterator[tuple[Paired, float, Indices, Vector]]]:
    """The baseline and, for each run: what it adds, the nodes behind most of that, and their parts.

    Each typical row becomes this pair's, one run at a time, in a random order of its own.
    """
    asked = entries(np.zeros(1, int), np.array([target]), (1, space.shape[1]))
    (row,), (is_near,) = predictor.asked(Batch(space, np.array([source])), asked, top)
    head, runs = predictor.near if is_near else predictor.far, predictor.reader.runs(space)
    texts = list(dict.fromkeys(each.text for each in runs))  # Weightings of a view are one reason.
    owners = np.repeat([texts.index(each.text) for each in runs], [each.width for each in runs])
    owners = np.append(owners, owners[relative_columns(runs)])
    runs = [next(each for each in runs if each.text == text) for text in texts]
    typical = np.tile(head.typical if len(head.typical) else row, (4, 1))
    turns = np.random.default_rng(0).random((len(typical), len(runs))).argsort(axis=1)
    scores = [
        head(np.where(turns[:, owners] < done, row, typical)) for done in range(len(runs) + 1)
    ]
    sizes = np.take_along_axis(np.diff(np.array(scores, float), axis=0).T, turns, 1).mean(axis=0)

    def traced(run: Paired, size: float) -> tuple[Paired, float, Indices, Vector]:
        weights = np.maximum(run.between(source, target), 0) if run.between else np.zeros(0)
        nodes = np.argsort(-weights, kind="stable")[: min(_NAMED, np.count_nonzero(weights))]
        return run, size, nodes, size * weights[nodes] / (weights.sum() or 1)

    return float(scores[0].mean(dtype=float)), map(traced, runs, sizes.tolist())
