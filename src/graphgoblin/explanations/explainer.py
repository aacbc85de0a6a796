"""From a model's experts to one list of reasons.

    score(u) = Σ_i weight_i × gate_i(u) × scale_i × head_i(view_i(u)) + bias

With the gates held at their values for u, this is a sum over the experts, and the link is written
as a linear function of it: so each expert is split on its own, along one direction.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr, softmax

from graphgoblin.auto.model import Ensemble, Predictor, apart, centred_logs
from graphgoblin.explanations.facts import Narrator
from graphgoblin.explanations.history import told
from graphgoblin.explanations.importance import in_terms_of
from graphgoblin.explanations.records import Explanation, Reason, Source
from graphgoblin.explanations.terms import UNNAMED, Term, helping, largest, merged
from graphgoblin.explanations.views import Subject, expert_terms
from graphgoblin.graph import Features, Folds, Indices, Matrix, Task, Vector
from graphgoblin.io.dataset import Dataset
from graphgoblin.learners.links import Link, Logistic, Softmax, Warp
from graphgoblin.runtime.threads import blocks
from graphgoblin.views.backend import Backend
from graphgoblin.views.description import Focus, Measured
from graphgoblin.views.phrases import example_noun
from graphgoblin.views.workspace import Shown, Workspace

_SAMPLE = 200
_GROUP, _GROUP_VALUES = 32, 1 << 23
"""The most nodes in a group, and the most values in their rows of one operator."""
_MOST_REASONS = 30
_MOST_SOURCES = 10
_SLIGHT, _ROUNDING = 0.005, 1e-4
"""A reason must exceed the first as a share of all, and the second in the link's scores."""

_HIDDEN = (
    " This is what the model says of it with that label taken out of the graph. The experts may "
    "have been fitted on it, so they can agree with it more than its held-out prediction does."
)
_KNOWN = "Its label is known." + _HIDDEN
_SAMPLED = "It stood in for a negative." + _HIDDEN
_FITTED = "The model was fitted on it." + _HIDDEN
_UNREACHED = "No label is within reach, so only the experts that need none answer for it."


class _Cache(ChainMap[Hashable, Any]):
    """As a workspace's, but a child reads its parent's entries and keeps its own apart."""

    def __call__(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self:
            self[key] = compute()
        return self[key]


class Explainer:
    """Explains a model's predictions for one task. What nodes have in common is worked out once.

    Args:
        task: What the model was shown, of which `dataset` has the names and the user's own labels.
        origin: Each node's number in the fitted graph or −1, if the model was applied later.
        balanced: The predictions, if they were made as if all classes were equally common.
    """

    def __init__(
        self,
        model: Predictor,
        task: Task,
        dataset: Dataset,
        origin: Indices | None,
        balanced: Matrix | None,
    ) -> None:
        self._model, self._task, self._dataset, self._balanced = model, task, dataset, balanced
        labelled, link = task.labelled, model.link
        another = origin is not None and (origin < 0).all()
        self._offer = "features" if not len(labelled) else "labels" if another else "nodes"
        shown = Shown(
            labelled, link.encode(task.target), link, Folds(np.zeros_like(labelled)), (0,)
        )
        space = Workspace(
            Backend.of(task), model.sketches, task.database, task.table.name, origin, shown
        )
        space = space.centred_on(space.sample()) if another else space
        self._cache = _Cache()
        self._space = replace(space, cached=self._cache)
        others = np.delete(np.arange(task.graph.size), labelled)
        others = others if len(others) >= _SAMPLE // 4 else np.arange(task.graph.size)
        self._sample = np.random.default_rng(0).choice(others, min(_SAMPLE, len(others)), False)

    def __call__(self, nodes: Indices, answers: Sequence[int | None]) -> list[Explanation]:
        """Each answer is the place of a class or tag, or None for the likeliest."""
        found, size = [], sum(table.size for table in self._space.database.tables)
        for block in blocks(len(nodes), min(_GROUP, _GROUP_VALUES // size)):
            first = Focus(nodes[block][0], nodes[block])
            for node, answer in zip(nodes[block], answers[block], strict=True):
                found.append(self._explain(replace(first, node=node), answer))
        return found

    def _explain(self, focus: Focus, answer: int | None) -> Explanation:
        node, is_shown = focus.node, focus.node in self._task.labelled
        subject, ensemble = self._subject(focus, hide=is_shown)
        rows, weights, scores = self._mixed(ensemble, subject)
        link = self._link(ensemble)
        predictions = link.predictions(scores[None])[0]
        answer = int(predictions.argmax()) if answer is None else answer
        direction, constant = _linear(link, scores, answer)
        terms = [
            term
            for expert, row, weight in zip(ensemble.experts, rows, weights, strict=True)
            for term in expert_terms(expert, row, weight * direction, subject)
        ]
        score = float(scores @ direction + constant)
        baseline = score - float(sum(term.size for term in terms))
        terms = merged(helping(terms, subject.gains), subject.gains)
        least = max(_SLIGHT * sum(abs(term.size) for term in terms), _ROUNDING)
        terms = [term for term in terms if abs(term.size) > least and term.topic.kind != "other"]
        if isinstance(link, Warp):
            ends = link.predictions(np.array([[baseline], [score]]))[:, 0]
            factor = (ends[1] - ends[0]) / (score - baseline) if score != baseline else 0
            (baseline, score), terms = ends.tolist(), [term.scaled(factor) for term in terms]
        narrator = Narrator(subject, self._task, self._dataset, answer)
        reasons = _distinct(self._reason(each, terms, narrator) for each in terms[:_MOST_REASONS])
        if rest := score - baseline - sum(reason.size for reason in reasons):
            reasons.append(Reason(UNNAMED.text, rest, "other"))
        note = _UNREACHED * (ensemble is not self._model.ensembles[self._offer])
        if is_shown:
            unknown = _SAMPLED if self._space.origin is None else _FITTED
            note = f"{_KNOWN if node in self._dataset.task.labelled else unknown} {note}".strip()
        return Explanation(
            self._dataset.nodes.item(node),
            narrator.name(self._space.table, node),
            None if isinstance(link, Warp) else self._dataset.classes.item(answer),
            float(predictions[answer]),
            score,
            baseline,
            tuple(reasons),
            self._sources(terms, narrator),
            note,
            example_noun(self._space),
        )

    def _subject(self, focus: Focus, hide: bool) -> tuple[Subject, Ensemble]:
        """With the workspace and the ensemble that `Predictor.predict` takes for that node."""
        space = shared = self._space
        if hide:
            # What reads labels is cached under the visible folds, so this shares none of that.
            shown = replace(
                shared.shown, folds=Folds(1 + (shared.shown.nodes == focus.node)), visible=(1,)
            )
            space = replace(shared, shown=shown, cached=self._cache.new_child())
        ensemble = self._model.ensembles[self._offer]
        reached = ensemble.reached(space) if "features" in self._model.ensembles else None
        if reached is not None and not reached[focus.node, 0]:
            ensemble = self._model.ensembles["features"]
            space = shared = self._unreached_space
        gains = None if ensemble.gains is None else {each.topic: each for each in ensemble.gains}
        return Subject(focus, space, shared, self._sample, gains), ensemble

    @cached_property
    def _unreached_space(self) -> Workspace:
        space = self._space
        reached = self._model.ensembles[self._offer].reached(space)
        moved = space if reached is None else apart(space, reached)
        return space if moved is space else replace(moved, cached=_Cache())

    def _mixed(self, ensemble: Ensemble, subject: Subject) -> tuple[list[Features], Vector, Vector]:
        """Each expert's row and weight at the node, and the node's scores."""
        rows, scores, mixture = [], [], ensemble.combiner.mixture
        for expert in ensemble.experts:
            subject.sampled(expert.view)  # First, so that what needs no labels is kept for all.
            rows.append(subject.row(expert.view))
            scores.append(expert.head(rows[-1]) * expert.scale)
        degrees = self._cache("degrees", self._space.backend.degrees)[[subject.focus.node]]
        inputs = np.stack(scores).astype(float), centred_logs(degrees, self._model.mean_log_degree)
        weights = mixture.attention(*inputs)[:, 0] * [each.scale for each in ensemble.experts]
        return rows, weights, mixture.scores(*inputs)[0]

    def _link(self, ensemble: Ensemble) -> Link:
        link = ensemble.combiner.link
        if self._balanced is None or not isinstance(link, Softmax):
            return link
        return replace(link, shift=link.shift + self._balance)

    @cached_property
    def _balance(self) -> Vector:
        """What balancing adds to the logits. It is the same for all nodes, so any one shows it."""
        assert self._balanced is not None
        subject, ensemble = self._subject(Focus(self._sample[0], self._sample[:1]), hide=False)
        plain = ensemble.combiner.link.predictions(self._mixed(ensemble, subject)[2][None])[0]
        return np.log((self._balanced[self._sample[0]] + 1e-300) / (plain + 1e-300))

    def _reason(self, term: Term, terms: list[Term], narrator: Narrator) -> Reason:
        topic, question = term.topic, self._dataset.encoding.schema.question
        text = told(term.run, narrator) if isinstance(term.run, Measured) else narrator(term)
        if term.part is None and any(each.part and each.topic == topic for each in terms):
            text = f"the rest of {term.theme.text}"
        text = in_terms_of(text or term.theme.text, topic, question.outcome if question else None)
        fields = topic.kind, topic.column, term.part, term.theme.path
        return Reason(text, float(term.size), *fields, self._sources([term], narrator))

    def _sources(self, terms: list[Term], narrator: Narrator) -> tuple[Source, ...]:
        """Rows of another table are listed only if they have ids."""
        if not terms:
            return ()
        database, own = self._space.database, self._space.table
        names, starts = zip(*database.offsets(own).items(), strict=True)
        listed = np.array([name == own or database.table(name).ids is not None for name in names])
        places = np.hstack([term.nodes for term in terms])
        if (span := places.max(initial=-1) + 1) <= len(places):  # Then no sort is needed.
            nodes = np.arange(span)
        else:
            nodes, places = np.unique(places, return_inverse=True)
        sizes = np.bincount(places, np.hstack([term.shares for term in terms]))
        tables, found = np.searchsorted(starts, nodes, "right") - 1, []
        for place in largest(sizes * listed[tables], _MOST_SOURCES):
            name, size = names[tables[place]], float(sizes[place])
            row = int(nodes[place] - starts[tables[place]])
            called = narrator.name(name, row)
            if name == own:
                found.append(Source(self._dataset.nodes.item(row), called, self._label(row), size))
            else:
                found.append(Source(database.table(name).id(row), called, None, size, name))
        return tuple(found)

    def _label(self, node: int) -> Any:
        task, classes = self._dataset.task, self._dataset.classes
        place = np.searchsorted(task.labelled, node)
        if node not in task.labelled[place : place + 1]:
            return None
        value = task.target.values[place : place + 1]
        if value.ndim == 2:
            return classes[value[0]].tolist()
        return (classes[value] if len(classes) else value).item(0)


def _distinct(reasons: Iterable[Reason]) -> list[Reason]:
    """Several columns may come to one fact, such as that it has no orders. The largest first."""
    found: dict[str, Reason] = {}
    for reason in reasons:
        first = found.get(reason.text)
        found[reason.text] = first._replace(size=first.size + reason.size) if first else reason
    return sorted(found.values(), key=lambda reason: -abs(reason.size))


def _linear(link: Link, scores: Vector, answer: int) -> tuple[Vector, float]:
    """d and c such that scores · d + c is the answer's log odds or, for a number, its score."""
    direction = np.eye(1, len(scores), answer)[0]
    if isinstance(link, Logistic):
        return direction * link.slopes, float(link.intercepts[answer])
    if not isinstance(link, Softmax):
        return direction, 0.0
    # log Σ exp(z) over the rivals is q · z + entropy(q), where q is their softmax.
    transfer = np.eye(len(scores)) + (0 if link.transfer is None else link.transfer)
    shift = np.broadcast_to(link.shift, scores.shape)
    rivals = softmax(
        np.where((link.sizes > 0) & (direction == 0), scores @ transfer + shift, -np.inf)
    )
    direction -= rivals
    return transfer @ direction, float(shift @ direction - entr(rivals).sum())
