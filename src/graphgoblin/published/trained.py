"""The baselines that are trained on the target graph: GAT and the mean GNN."""

from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from graphgoblin.errors import InputError
from graphgoblin.graph import Indices, Matrix, Task
from graphgoblin.inference import Inference, Settings
from graphgoblin.published.conclusion import conclude, sole_expert
from graphgoblin.published.folds import deal_folds, held_out_scores
from graphgoblin.runtime.extra import require_torch
from graphgoblin.runtime.progress import report

BASELINES = {"gat": "GAT", "mean-gnn": "Mean GNN"}
_WIDTHS = (64, 128)
_RATES = (2e-4, 5e-4)
_EPOCHS = 400
_EPOCHS_BETWEEN_CHECKS = 10


@dataclass(frozen=True, eq=False)
class Tuned:
    width: int
    rate: float
    epochs: int
    probabilities: Matrix


def baseline(method: str, task: Task, settings: Settings) -> Inference:
    """Choose the settings on one fold of the labels, then average a network for each fold."""
    if settings.weights is not None:
        raise InputError(f"The method '{method}' is trained on your graph. Leave the weights out.")
    folds = deal_folds(task, np.random.default_rng(settings.seed))
    shown = [task.keeping(~hidden) for hidden in folds] or [task]
    checked = folds[0] if folds else slice(None)
    best = tune(
        method, shown[0], task.labelled[checked], task.target.values[checked], settings.seed
    )
    scores = [best.probabilities]
    for fold in shown[1:]:
        report(f"training: fold {len(scores) + 1} of {len(folds)}")
        scores.append(_retrain(method, fold, best, settings.seed))
    unseen = [rows[task.labelled[hidden]] for hidden, rows in zip(folds, scores, strict=False)]
    held_out = held_out_scores(task, folds, unseen)
    name = f"{BASELINES[method]}(width={best.width}, rate={best.rate:g}, epochs={best.epochs})"
    experts = sole_expert(name, task, settings.seed)
    return conclude(task, settings, np.vstack([np.mean(scores, axis=0), held_out]), experts)


def tune(method: str, task: Task, nodes: Indices, classes: Indices, seed: int) -> Tuned:
    """The width, rate and epoch that label `nodes` best. Log loss breaks ties in accuracy."""
    require_torch(f"The method '{method}'")
    from graphgoblin.published.networks.baselines import Neighbourhood, training

    validation, record = Neighbourhood(task, nodes), (-1.0, 0.0)
    for width, rate in product(_WIDTHS, _RATES):
        report(f"training: width {width}, rate {rate:g}")
        run = islice(training(method, task, width, rate, seed), _EPOCHS)
        for epoch, network in enumerate(run, 1):
            if epoch % _EPOCHS_BETWEEN_CHECKS == 0:
                merit = _merit(network.probabilities(validation), classes)
                if merit > record:
                    record, choice, best = merit, (width, rate, epoch), deepcopy(network)
    return Tuned(*choice, best.probabilities(Neighbourhood(task, np.arange(task.graph.size))))


def _merit(probabilities: Matrix, classes: Indices) -> tuple[float, float]:
    true = np.maximum(probabilities[np.arange(len(classes)), classes], 1e-30)
    return (probabilities.argmax(axis=1) == classes).mean(), np.log(true).mean()


def _retrain(method: str, task: Task, like: Tuned, seed: int) -> Matrix:
    from graphgoblin.published.networks.baselines import Neighbourhood, training

    *_, network = islice(training(method, task, like.width, like.rate, seed), like.epochs)
    return network.probabilities(Neighbourhood(task, np.arange(task.graph.size)))
