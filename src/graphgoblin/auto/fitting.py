"""Fit a model, and predict each known label without it.

    score(u) = Σ_i weight_i × gate_i(u) × head_i(view_i(u)) + bias,    prediction = link(score)

With few labels, each fold is predicted by a whole fit that never saw it: search, penalties, prior
and combiner. With many, one search serves all folds, and only the combiner is fitted again.

Few positives are few labels, however many the negatives are. A fit that lacks one of them scores
all nodes on another scale, so a label is given the final fit's score at the rank that it has in its
own fold's fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.auto.budget import FEW_LABELS
from graphgoblin.auto.history import most_telling
from graphgoblin.auto.model import Predictor
from graphgoblin.auto.plan import Plan
from graphgoblin.auto.reuse import inference, with_rows
from graphgoblin.auto.selection import Selection
from graphgoblin.auto.spreads import Spreads
from graphgoblin.graph import Matrix, Vector
from graphgoblin.inference import Inference, Trial
from graphgoblin.learners.links import Warp
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import computed_once, parallel_map
from graphgoblin.targets import Classes
from graphgoblin.views.backend import Signal
from graphgoblin.views.view import Need
from graphgoblin.weights import storage


def fit(plan: Plan, *, portable: bool = False) -> Inference:
    """The predictions and spreads are the backend's signals.

    They are the same for a `portable` model, which can also be applied to other graphs.
    """
    tensors = storage.tensors_for("auto", plan.settings.weights)
    split, is_few = plan.split(), len(plan.target) <= FEW_LABELS and not plan.history
    is_few |= plan.has_few_positives
    space, folds, once = split.space, plan.folds[: plan.fitted], computed_once()
    offers: list[Need] = ["nodes", "features"] if portable else ["nodes"]
    held_out = {
        offer: np.tile(plan.target.baseline, (plan.fitted, 1)).astype(float) for offer in offers
    }

    def selection(hidden: int | None = None) -> Selection:
        if hidden is not None and is_few:
            return Selection(plan, plan.split(hidden), tensors)
        return once(None, lambda: Selection(plan, split, tensors))

    def answer() -> tuple[Predictor, Signal]:
        ensembles = selection().ensembles(portable)
        model = Predictor(dict(space.sketches), space.shown.link, ensembles, plan.mean_log_degree)
        return model, model.predict(space, "nodes")

    def by_rank(fold: int, fitted: Selection, offer: Need) -> Matrix:
        rows = np.arange(space.sampled - split.compared, len(space.probe))
        final = once(offer, lambda: selection().predict(rows, offer))
        return _at_same_ranks(fitted.predict(rows, offer, fold), final)[split.compared :]

    def hold_out(fold: int) -> None:
        fitted, hidden = selection(fold), folds.hidden(fold)
        report("predicting each fold of labels without it")
        for offer in offers:
            held_out[offer][hidden] = (
                by_rank(fold, fitted, offer)[hidden]
                if plan.has_few_positives
                else fitted.predict(space.sampled + hidden, offer, fold)
            )

    # Small solves wait for the GIL and passes over the graph do not, so they go well together.
    steps: list[Callable[[], Any]] = [partial(hold_out, fold) for fold in folds]
    model, predictions = parallel_map(call, [answer, *steps], bulky=space.backend.large)[0]
    own_spreads = np.zeros((0, 1))
    if isinstance(model.link, Warp):
        known = split.labels.target, held_out["nodes"], folds.tested
        spreads, own_spreads = Spreads.fit(plan.degrees, space, model.link, *known)
        model = replace(model, spreads=spreads)

    def inferred(offer: Need, predictions: Signal) -> Inference:
        held, spreads = held_out[offer], None
        if model.spreads:
            spreads = model.spreads.apply(space, predictions)
            spreads = with_rows(space.backend, spreads, space.probe[space.sampled :], own_spreads)
        if len(spare := np.arange(plan.fitted, len(plan.target))):
            held = np.vstack([held, model.held_out(space, offer, spare, predictions)])
        held = held[np.argsort(plan.order)]
        return inference(model, offer, space, predictions, held, spreads, plan.settings)

    found, whole = inferred("nodes", predictions), model.ensembles["nodes"]
    if portable and model.ensembles.get("features", whole) is not whole:
        alone = inferred("features", model.predict(space, "features"))
        found = replace(found, without_labels=alone)
    trials = tuple(_trial(plan, each) for each in selection().attempts)
    return replace(
        found,
        trials=trials,
        notes=tuple(_notes(plan, split, selection().attempts)),
        tested=_tested(plan),
    )


def _tested(plan: Plan) -> Vector | None:
    """The labels that were fitted may favour a rare class, whose weight is then less."""
    if plan.folds.kind != "time":
        return None
    is_fitted = np.arange(len(plan.target)) < plan.fitted
    kinds = plan.target.values if isinstance(plan.target, Classes) else np.zeros_like(plan.order)
    weights = np.bincount(kinds) / np.maximum(np.bincount(kinds, is_fitted), 1)
    return (weights[kinds] * (is_fitted & plan.folds.tested))[np.argsort(plan.order)]


def _at_same_ranks(rows: Matrix, scale: Matrix) -> Matrix:
    """For two classes: in place of each row, that of `scale` at its rank. Ties take the middle."""
    _, places, counts = np.unique(rows[:, 1], return_inverse=True, return_counts=True)
    return scale[np.argsort(scale[:, 1])][(counts.cumsum() - (counts + 1) // 2)[places]]


def _trial(plan: Plan, attempt: Attempt) -> Trial:
    merits = attempt.score.merits
    merit = float(
        np.clip(np.average(merits, weights=plan.folds.tested[: len(merits)] + 1e-12), 0, 1)
    )
    return Trial(attempt.name, attempt.family.name, plan.geometry.range(attempt.view), merit)


def _notes(plan: Plan, split: Split, attempts: list[Attempt]) -> Iterator[str]:
    if plan.history and (best := most_telling(attempts, len(split.rows))):
        yield f"The past that tells most by itself: {best.name}."
    if plan.history and plan.settings.operators:
        yield "Your own operators were left out, as they cannot heed each row's date."
    if plan.history and plan.folds.kind != "time":
        yield (
            "Next to no label was known by the date of another, so they were held out at random. "
            "The estimate cannot allow for change over time."
        )
    if len(split.labels.scored) == 0:
        yield (
            "With one label a class, none can be held out: the experts were weighed from how "
            "they agree and from what pretraining saw."
        )
    if plan.space.backend.graph is None:
        yield (
            "Views that need the whole graph in one place were left out: hop shells, links, "
            "position, nearest labels, similar rows and kriging. Ranges are the mean lengths of "
            "walks."
        )
    elif plan.geometry.horizon < plan.geometry.diameter:
        yield f"To bound the work, hop shells were searched up to hop {plan.geometry.horizon}."
    if plan.fitted < len(plan.target):
        yield (
            f"To bound the work, experts were fitted on {plan.fitted:,} of the labels, "
            "drawn at random. All labels count in the experts that read neighbours' labels."
        )
