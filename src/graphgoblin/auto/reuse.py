"""Apply a fitted model: to the same graph, to a grown one, or to another."""

from dataclasses import replace

import numpy as np

from graphgoblin.auto.budget import fold_count
from graphgoblin.auto.model import Predictor
from graphgoblin.errors import InputError
from graphgoblin.graph import Folds, Indices, Matrix, Task
from graphgoblin.inference import ExpertSummary, Inference, Settings
from graphgoblin.learners.links import Softmax
from graphgoblin.views.backend import Backend, Signal
from graphgoblin.views.workspace import Shown, Workspace


def apply(
    model: Predictor,
    task: Task,
    origin: Indices | None,
    settings: Settings,
    nodes: Indices | None = None,
) -> Inference:
    """`origin` is each node's number in the fitted graph or −1, and None for another graph.

    With some `nodes`, the predictions of all others, held out or not, mean nothing.
    """
    backend, labelled = Backend.of(task), task.labelled
    offer = "features" if not len(labelled) else "labels" if origin is None else "nodes"
    if offer not in model.ensembles:
        raise InputError("This model reads nothing but the labels around a node. Give some labels.")
    draws = np.random.default_rng(settings.seed).permutation(len(labelled))
    folds = Folds.of(task.examples, fold_count(len(labelled)), draws)
    if origin is not None and (origin[labelled] >= 0).any() and folds.allow_leave_one_out:
        # A fitted node keeps its fold, so that its answer moves only if its surroundings do.
        kept = np.random.default_rng(settings.seed).integers(len(folds), size=origin.max() + 1)
        folds = Folds(np.where(origin[labelled] < 0, folds.numbers, kept[origin[labelled]]))
    shown = Shown(labelled, model.link.encode(task.target), model.link, folds, tuple(folds))
    space = Workspace(backend, model.sketches, task.database, task.table.name, origin, shown)
    if origin is None:
        space = space.centred_on(space.sample())
    rows = np.arange(len(labelled))
    if nodes is not None:
        rows = np.flatnonzero(np.isin(labelled, nodes))
        nodes = np.union1d(nodes, space.sample()) if settings.balanced else nodes
        space = replace(space, asked=backend.scatter(nodes, np.ones((len(nodes), 1))))
    predictions = model.predict(space, offer, space.asked)
    held_out = np.array(backend.rows(predictions, labelled))
    if not task.is_dated:  # A dated row never reads its own label.
        held_out[rows] = model.held_out(space, offer, rows, predictions)
    spreads = model.spreads and model.spreads.apply(space, predictions)
    return inference(model, offer, space, predictions, held_out, spreads, settings)


def inference(
    model: Predictor,
    offer: str,
    space: Workspace,
    predictions: Signal,
    held_out: Matrix,
    spreads: Signal | None,
    settings: Settings,
) -> Inference:
    backend, ensemble = space.backend, model.ensembles[offer]
    if settings.balanced and isinstance(model.link, Softmax):
        # Bayes' rule, with the predicted frequencies of the classes replaced by equal ones.
        frequencies = np.maximum(backend.rows(predictions, space.sample()).mean(axis=0), 1e-12)

        def balanced(rows: Matrix) -> Matrix:
            return rows / frequencies / (rows / frequencies).sum(axis=1, keepdims=True)

        predictions, held_out = backend.map(balanced, predictions), balanced(held_out)
    weights = ensemble.combiner.mixture.weights.astype(float) + 1e-30
    experts = tuple(
        ExpertSummary(expert.name, weight, hops, expert.view.operators)
        for expert, weight, hops in zip(
            ensemble.experts, (weights / weights.sum()).tolist(), ensemble.ranges, strict=True
        )
    )
    if spreads is not None:
        spreads = backend.rows(spreads, slice(None))[:, 0]
    return Inference(predictions, held_out, experts, (), (), spreads, model, gains=ensemble.gains)


def with_rows(backend: Backend, signal: Signal, nodes: Indices, rows: Matrix) -> Signal:
    """The signal, but for those positive `rows`."""

    def merged(old: Matrix, new: Matrix) -> Matrix:
        return np.where(new > 0, new, old)

    return backend.map(merged, signal, backend.scatter(nodes, rows))
