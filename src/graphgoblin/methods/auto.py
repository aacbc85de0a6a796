"""The default method: search many families of closed-form experts, and mix the best."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from graphgoblin.experts.budget import EFFORTS
from graphgoblin.experts.candidate import Family
from graphgoblin.experts.families import custom, diffusion, hops, interactions, labels, structure
from graphgoblin.experts.scoring import log_softmax
from graphgoblin.experts.workspace import Workspace
from graphgoblin.graph import Graph, Indices, Matrix, Task, Vector
from graphgoblin.inference import Expert, Inference, Settings, Trial
from graphgoblin.mixers import leftover
from graphgoblin.mixers.network import Mixture, mixture
from graphgoblin.mixers.panel import Judge
from graphgoblin.published.temperature import fit_correction
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.threads import blocks, parallel_map
from graphgoblin.search.exploration import Attempt, explore
from graphgoblin.weights import storage

Kind = Callable[[Workspace], Iterable[Family]]
RECIPE: tuple[Kind, ...] = (
    diffusion.families,
    hops.families,
    structure.families,
    interactions.families,
    labels.families,
)

_FOLDS = 5


def auto(task: Task, settings: Settings, recipe: Sequence[Kind] = RECIPE) -> Inference:
    tensors = storage.tensors_for("auto", settings.weights)
    report("sketching the features")
    workspace = Workspace(task, EFFORTS[settings.effort], settings.seed)
    attempts, ranges = search(
        workspace, [*recipe, partial(custom.families, custom=settings.operators)]
    )
    judge, degrees = Judge(attempts, ranges, workspace.labels), degree_cue(task.graph)

    report("mixing the experts")
    mixed, nested = _mix(workspace, judge, tensors, degrees[workspace.probe])
    members = [attempts[index] for index in mixed.members]
    scored = workspace.labels.scored
    correction = fit_correction(nested[scored], workspace.labels.targets[scored])
    logits, nested = leftover.corrected(
        correction * _predict(workspace, members, mixed, degrees),
        correction * nested,
        workspace.labels,
    )
    # The other labelled nodes took no part in any fit, so their predictions are held out as it is.
    held_out = logits[task.labelled]
    held_out[workspace.fitted] = nested
    natural = [_probabilities(task, each) for each in (logits, held_out)]
    probabilities, held_out = _balanced(*natural) if settings.balanced else natural

    shares = mixed.attention(judge.unit[mixed.members], degrees[workspace.probe]).mean(
        axis=1, dtype=float
    )
    count = max(len(scored), 1)
    return Inference(
        probabilities,
        held_out,
        experts=tuple(
            Expert(member.candidate.name, float(share), ranges[member], member.candidate.operators)
            for member, share in zip(members, shares / shares.sum(), strict=True)
        ),
        trials=tuple(
            Trial(
                each.candidate.name, each.family.name, hops, float(each.score.right.sum() / count)
            )
            for each, hops in ranges.items()
        ),
        notes=tuple(_notes(workspace)),
    )


def search(
    workspace: Workspace, recipe: Sequence[Kind] = RECIPE
) -> tuple[list[Attempt], dict[Attempt, float]]:
    """The attempts, and the range of each."""
    report("propagating features and labels")
    families = [family for kind in recipe for family in kind(workspace)]
    attempts = explore(families, workspace)
    reach = workspace.ruler.ranges([each for one in attempts for each in one.candidate.operators])
    return attempts, {
        one: float(np.mean([reach[each] for each in one.candidate.operators])) for one in attempts
    }


def degree_cue(graph: Graph) -> Vector:
    """Each node's log degree less the mean, for the mixer's gates."""
    logs = np.log1p(np.diff(graph.links().indptr), dtype=np.float32)
    return np.clip(logs - logs.mean(), -3, 3)


def _mix(
    workspace: Workspace, judge: Judge, tensors: Mapping[str, Matrix], degrees: Vector
) -> tuple[Mixture, Matrix]:
    """The mixture, and each fitted node's logits from a choice and a mixing that never saw it."""
    scored = workspace.labels.scored
    limits = (4, 0.1) if workspace.graph.large else (12, 0.015)

    def choose(rows: Indices) -> Mixture:
        return mixture(tensors, judge.panel(rows), workspace.labels.log_prior).pruned(*limits)

    folds = np.arange(len(workspace.labels)) % _FOLDS
    *blind, mixed = parallel_map(
        choose, [scored[folds[scored] != fold] for fold in range(_FOLDS + 1)]
    )
    nested = np.empty(workspace.labels.one_hot.shape, np.float32)
    for fold, each in enumerate(blind):
        rows = np.flatnonzero(folds == fold)
        nested[rows] = each.logits(judge.unit[np.ix_(each.members, rows)], degrees[rows])
    return mixed, nested


def _predict(
    workspace: Workspace, members: list[Attempt], mixed: Mixture, degrees: Vector
) -> Matrix:
    def apply(member: Attempt) -> Matrix:
        report(f"applying {member.candidate.name} to every node")
        return member.candidate.predict()

    evidence = [apply(member) for member in members]

    def logits(rows: slice) -> Matrix:
        unit = [
            workspace.labels.contrast(each[rows]) * member.scale
            for member, each in zip(members, evidence, strict=True)
        ]
        return mixed.logits(np.stack(unit, dtype=np.float32), degrees[rows])

    return np.vstack(parallel_map(logits, blocks(len(degrees), 4096)))


def _probabilities(task: Task, logits: Matrix) -> Matrix:
    return np.exp(log_softmax(np.where(task.class_sizes > 0, logits.astype(float), -np.inf)))


def _balanced(probabilities: Matrix, held_out: Matrix) -> list[Matrix]:
    """Bayes' rule, with the predicted frequencies of the classes replaced by equal ones."""
    frequencies = np.maximum(probabilities.mean(axis=0), 1e-12)
    odds = [each / frequencies for each in (probabilities, held_out)]
    return [each / each.sum(axis=1, keepdims=True) for each in odds]


def _notes(workspace: Workspace) -> Iterable[str]:
    if len(workspace.labels.scored) == 0:
        yield (
            "With one label a class, none can be held out: the experts were weighed, and the "
            "accuracy estimated, from how they agree and from what pretraining saw."
        )
    if workspace.horizon < len(workspace.ruler.shell_sizes) - 1:
        yield f"To bound the work, hop shells were searched up to hop {workspace.horizon}."
    if len(workspace.labels) < len(workspace.task.labelled):
        yield (
            f"To bound the work, experts were fitted on {len(workspace.labels):,} of the labels, "
            "drawn at random. All labels count in the experts that read neighbours' labels."
        )
