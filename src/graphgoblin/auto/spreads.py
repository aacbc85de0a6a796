"""For numbers: how large an error to expect at each node, learnt from the held-out errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphgoblin.graph import Matrix, Vector
from graphgoblin.learners.designs import DesignRows, Head, standard_ridge
from graphgoblin.learners.links import Warp
from graphgoblin.learners.ridge import ridge
from graphgoblin.learners.scoring import Labels
from graphgoblin.runtime.stored import stored
from graphgoblin.targets import Numbers, Target
from graphgoblin.views.backend import Signal
from graphgoblin.views.features import Own
from graphgoblin.views.view import Joined, View
from graphgoblin.views.workspace import Workspace

_COLUMNS = 32


@stored("spreads/1")
@dataclass(frozen=True, eq=False)
class Spreads:
    """A ridge fit of log |error| on the prediction, degrees and leading columns.

    Their magnitudes count too, as errors often grow away from the centre.
    """

    view: View
    link: Warp
    head: Head
    unit: float

    @classmethod
    def fit(
        cls,
        role: View,
        space: Workspace,
        link: Warp,
        target: Target,
        held_out: Matrix,
        tested: Vector,
    ) -> tuple[Spreads, Matrix]:
        """Also the leave-one-out spreads of the probe's labelled nodes, whose `target` is given.

        Only the `tested` ones have held-out errors.
        """
        view = Joined((role, Own(width=_COLUMNS))) if "X" in space.sketches else role
        scores = _scores(link, held_out[tested])
        errors = np.abs(link.encode(target[tested]) - scores)[:, 0].astype(float)
        logs = np.log(errors + np.median(errors) / 2 + 1e-9)
        labels = Labels(
            Numbers(logs), Warp(0, None, logs.mean(), logs.std() or 1, (0, 0), logs[:1])
        )
        rows = _inputs(scores, view.rows(space)[space.sampled :][tested])
        design = standard_ridge(rows, DesignRows(slice(None), slice(None), 0))
        fit = ridge(design.values, labels, 4.0)
        unit = 1.25 * logs.std() * min(labels.score(fit.held_out).factor, 1)
        spreads = cls(view, link, design.head(fit.head, np.zeros(0, int)), unit)
        own = np.zeros((len(tested), 1))
        own[tested] = spreads._in_units(fit.held_out, scores)
        return spreads, own

    def apply(self, space: Workspace, predictions: Signal) -> Signal:
        describe, signals = self.view.source(space)

        def spreads(predictions: Matrix, *rows: Matrix) -> Matrix:
            scores = _scores(self.link, predictions)
            return self._in_units(self.head(_inputs(scores, describe(*rows))), scores)

        return space.backend.map(spreads, predictions, *signals)

    def _in_units(self, logs: Matrix, scores: Matrix) -> Matrix:
        return np.exp(np.clip(self.unit * logs, -2, 2)) * self.link.slope(scores)


def _scores(link: Warp, predictions: Matrix) -> Matrix:
    return link.encode(Numbers(predictions[:, 0]))


def _inputs(scores: Matrix, rows: Matrix) -> Matrix:
    return np.hstack([scores, np.abs(scores), rows, np.abs(rows)], dtype=np.float32)
