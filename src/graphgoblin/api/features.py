"""What the search found, as named columns for a model of the user's own.

A column may rest on the labels, as their mean along a path does. So the labelled rows are dealt
into folds, and a fold's rows get such columns from the other folds' labels alone. The labels then
decide which columns there are, and no row's values depend on its own label.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from unicodedata import normalize

import numpy as np

from graphgoblin import methods
from graphgoblin.api.job import Job
from graphgoblin.auto import Predictor
from graphgoblin.errors import InputError
from graphgoblin.explanations.names import column_names
from graphgoblin.graph import Folds, Indices, Matrix, Task, Vector, dense
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.io.values import objects
from graphgoblin.learners.links import link_for
from graphgoblin.methods.hardware import hardware
from graphgoblin.runtime.threads import blocks
from graphgoblin.targets import Classes, Target
from graphgoblin.views.backend import Backend
from graphgoblin.views.description import Residuals, Sketched, Unsketched
from graphgoblin.views.predictions import Predicted
from graphgoblin.views.view import View
from graphgoblin.views.workspace import Shown, Workspace

_FOLDS, _MOST_COLUMNS, _SAMPLE = 5, 128, 5000
_WIDEST = 600
"""A view with more columns has one for each node or word."""


@dataclass(frozen=True, eq=False)
class NamedColumns:
    nodes: Vector
    names: list[str]
    values: Matrix
    """Shape (nodes, names)."""


def searched_columns(job: Job, task: Task) -> NamedColumns:
    """The method's own answer, and then the most telling columns of the views behind it."""
    inference, labelled = methods.run("auto", task, job.settings), task.labelled
    model, predictions = inference.model, inference.predictions.copy()
    # A forecast's labels are those of past dates, whose rows come last.
    is_forecast = task.table.name == FORECASTS
    nodes = np.arange(task.table.size - len(labelled) * is_forecast)
    classes = list(map(str, job.dataset.classes))
    with hardware(job.settings):
        space = _workspace(model, task)
        chosen = _most_telling(list(_views(model, space)), space, predictions)
        parts = {view: _rows(view, space, nodes, kept) for view, kept in chosen.items()}
        names = [
            name for view, kept in chosen.items() for name in _names(view, space, classes)[kept]
        ]
    draws = np.random.default_rng(job.settings.seed).permutation(len(labelled))
    folds = Folds.of(replace(task.examples, dates=None), _FOLDS, draws)
    for fold in () if is_forecast else folds:
        blind, hidden = task.keeping(folds.shown(fold)), labelled[folds.hidden(fold)]
        predictions[hidden] = _predictions(job, blind, hidden)
        with hardware(job.settings):
            space = _workspace(model, blind)
            for view, kept in chosen.items():
                if view.reads == "labels" or view.reads_known_labels:
                    parts[view][hidden] = _rows(view, space, hidden, kept)
    answers = _answers(predictions[nodes], task.target, classes)
    values = np.column_stack([*answers.values(), *parts.values()]).astype(np.float32, copy=False)
    return NamedColumns(job.dataset.nodes[nodes], _identifiers([*answers, *names]), values)


def _workspace(model: Predictor, task: Task) -> Workspace:
    """With all its labels shown, in their own scale and centred on their own mean."""
    link = link_for(task.target, bends=False)
    folds = Folds(np.arange(len(task.labelled)) % 2)  # Some views read two halves apart.
    shown = Shown(task.labelled, link.encode(task.target), link, folds, (0, 1))
    return Workspace(Backend.of(task), model.sketches, task.database, task.table.name, None, shown)


def _views(model: Predictor, space: Workspace) -> Iterator[View]:
    """The experts' views, but for a row's own columns and what was itself fitted to the labels."""
    leaves = (leaf for each in model.ensembles["nodes"].experts for leaf in each.view.leaves)
    for view in sorted(dict.fromkeys(leaves), key=lambda each: each.name):
        runs = list(view.columns(space))
        is_fitted = any(isinstance(run, Predicted | Residuals | Unsketched) for run in runs)
        is_own = all(isinstance(run, Sketched) and not run.place.where for run in runs)
        if not (is_fitted or is_own) and sum(run.width for run in runs) <= _WIDEST:
            yield view


def _most_telling(views: list[View], space: Workspace, predictions: Matrix) -> dict[View, Indices]:
    """The columns that correlate most with some column of the predictions, each of them once."""
    sample = np.arange(0, len(predictions), len(predictions) // _SAMPLE + 1)
    answers, merits, seen = _standardised(predictions[sample]), {}, set()
    for view in views:
        columns = _standardised(dense(view.at(space, sample)))
        for place, merit in enumerate(np.abs(columns.T @ answers).max(axis=1)):
            if merit > 0 and (values := columns[:, place].round(3).tobytes()) not in seen:
                merits[view, place] = merit
                seen.add(values)
    best = set(sorted(merits, key=merits.__getitem__)[-_MOST_COLUMNS:])
    kept = {view: sorted(place for each, place in best if each is view) for view in views}
    return {view: np.array(places) for view, places in kept.items() if places}


def _standardised(rows: Matrix) -> Matrix:
    """A constant column becomes 0."""
    spread = rows.std(axis=0, dtype=float)
    return (rows - rows.mean(axis=0, dtype=float)) / np.where(spread > 1e-6, spread, np.inf)


def _rows(view: View, space: Workspace, nodes: Indices, kept: Indices) -> Matrix:
    pieces = blocks(len(nodes), 1 << 16)
    return np.vstack([dense(view.at(space, nodes[piece]))[:, kept] for piece in pieces])


def _names(view: View, space: Workspace, classes: list[str]) -> Vector:
    """Views that read the same thing through unlike operators or weights are told apart."""
    runs = list(view.columns(space))
    manners = [" ".join(filter(None, (hop.weighting for hop in view.hops)))] * len(runs)
    if not view.hops and len(runs) == len(view.operators):
        manners = [each.name for each in view.operators]
    names = iter(column_names(view, space, classes))
    found = []
    for run, manner in zip(runs, manners, strict=True):
        is_untold = run.place.where and manner and not (view.hops and view.reads != "labels")
        found += [name + f" by {manner}" * bool(is_untold) for name in islice(names, run.width)]
    return objects(_identifiers(found))


def _predictions(job: Job, task: Task, nodes: Indices) -> Matrix:
    """By a search of its own, which has never seen the labels of those nodes."""
    try:
        task.target.check()
    except InputError:  # The other labels are all alike.
        return task.target.baseline
    return methods.run("auto", task, job.settings).predictions[nodes]


def _answers(predictions: Matrix, target: Target, classes: list[str]) -> dict[str, Vector]:
    """Among several classes also each one's lead, so that one split finds where it wins."""
    if not classes:
        return {"predicted value": predictions[:, 0]}
    columns = {f"chance of {name}": each for name, each in zip(classes, predictions.T, strict=True)}
    if not isinstance(target, Classes) or target.width == 2:
        return columns
    logs = np.log(predictions + 1e-9)
    second, first = np.sort(logs, axis=1)[:, -2:, None].transpose(1, 0, 2)
    leads = logs - np.where(logs == first, second, first)
    return columns | {f"lead of {name}": each for name, each in zip(classes, leads.T, strict=True)}


def _identifiers(names: list[str]) -> list[str]:
    """Distinct, and of letters, digits and underscores, as LightGBM and databases want them."""
    found: dict[str, None] = {}
    for name in names:
        name = re.sub(r"(?<!\w)-(?=\d)", "minus ", normalize("NFKC", name).replace("→", "to"))
        stem = re.sub(r"\W+", "_", name).strip("_")
        numbered = (f"{stem}_{number}" for number in count(2))
        found[next(each for each in chain([stem], numbered) if each not in found)] = None
    return list(found)
