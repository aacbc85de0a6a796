"""`predict_links`, and the model that it leaves."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from graphgoblin import io
from graphgoblin.api import drift, model_file
from graphgoblin.api.calls import method_takes, takes, warn
from graphgoblin.api.link_result import LinkAnswers, Links
from graphgoblin.api.options import checked_settings, input_paths
from graphgoblin.errors import InputError
from graphgoblin.explanations.importance import importance
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.links import LinkInput, load_links, read_ids
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.times import moment, span
from graphgoblin.links import fitting
from graphgoblin.links.estimate import LinkAssessment
from graphgoblin.links.model import MOST_TOP, LinkPredictor
from graphgoblin.links.question import LinkQuestion
from graphgoblin.options import LinkModelCall, LinksCall, part
from graphgoblin.report.summary import describe_links
from graphgoblin.report.terminal import showing_progress
from graphgoblin.runtime.drafts import check_outputs
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.progress import report
from graphgoblin.runtime.stored import stored
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Estimate
from graphgoblin.wording import count_of, counted, option, plural, shown

TOP = 20
_REMEMBERED = "source", "target", "weight", "directed", "id", "names", "time", "relation"
_REMEMBERED_TYPES = "bipartite", "node_type", "edge_type", "ignore"


@stored("links.model/1")
@dataclass(frozen=True, eq=False)
class FittedLinks:
    """All that the file of a model of links holds."""

    predictor: LinkPredictor
    encoding: io.Encoding
    assessment: LinkAssessment
    layout: tuple[Any, ...]
    """What later data must share: see `_layout`."""
    options: dict[str, Any]
    """Keywords of the fit, which later calls need not repeat."""
    horizon: float | None
    profiles: dict[str, drift.Profile]


class LinkModel:
    """What `predict_links` learnt. It holds no edge, and answers for the graph that it is given."""

    def __init__(self, fitted: FittedLinks, inputs: list[Path], path: Path | None = None) -> None:
        self._fitted, self._inputs, self._path = fitted, inputs, path
        self.task = "links"
        self.metrics: dict[str, Estimate] = fitted.assessment.metrics
        """As estimated on the graph that it was fitted on."""

    @method_takes(LinkModelCall)
    def predict(self, call: LinkModelCall) -> Links:
        """Answer for the same graph, a grown one or another of its kind, without a new fit."""
        with model_file.blamed(self._path):
            kept = self._fitted.options
            unset = {name: kept[name] for name in kept if getattr(call, name, None) in (None, ())}
            unset["bipartite"] = kept["bipartite"]
            if call.only is not None:
                if call.sources is not None or call.pairs is not None:
                    raise InputError(
                        f"{option('only')} names the sources. Give no others, or pairs."
                    )
                unset["sources"] = call.only
            return _answered(part(LinksCall, call, **unset), self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all, which `load` opens."""
        path = Path(path).expanduser()
        check_outputs([(path, [path.suffix.lower()])], self._inputs)
        model_file.write(replace(self._fitted, encoding=self._fitted.encoding.veiled()), path)


@takes(LinksCall)
def predict_links(call: LinksCall) -> Links:
    """The best new targets for each source, or a score for each of some `pairs`.

    Some known links are hidden, and teach which views of a pair to trust. With a `horizon`, the
    links of that span after `as_of` are forecast. Each keyword is also a flag of the command.
    """
    return _answered(call, None)


@contextmanager
def reading(
    call: LinksCall, fitted: FittedLinks | None
) -> Iterator[tuple[LinkInput, LinkQuestion]]:
    """The input and the question that `call` describes, on its threads and with its progress."""
    if not (call.top is None or (isinstance(call.top, Integral) and 0 < call.top <= MOST_TOP)):
        raise InputError(
            f"{option('top')} is a number of targets from 1 to {MOST_TOP:,}, not "
            f"{shown(call.top)}. To score more, list them in {option('pairs')}."
        )
    if call.pairs is not None and call.sources is not None:
        raise InputError(f"Give {option('pairs')} or {option('sources')}, not both.")
    horizon = fitted.horizon if fitted else None
    horizon = horizon if call.horizon is None else span(call.horizon, "horizon")
    as_of = None if call.as_of is None else moment(call.as_of, "as_of")
    options = part(io.ReadOptions, call, has_labels=False)
    with (
        thread_limit(checked_settings(call).threads),
        showing_progress() if call.progress else nullcontext(),
    ):
        report("reading the input")
        given = call.graph, call.features, options, call.relation, as_of, horizon is not None
        found = uses_polars(load_links)(*given, fitted.encoding if fitted else None)
        yield found, LinkQuestion(found.database, found.relation, horizon, found.as_of, call.new)


def _answered(call: LinksCall, model: LinkModel | None) -> Links:
    given = call.graph, call.nodes, call.features, call.pairs, call.sources
    inputs = input_paths(*given, model and model._path)
    with reading(call, model._fitted if model else None) as (found, question):
        top, is_new = int(call.top or TOP), model is None
        sources, pairs = _asked(call, found)  # Before the fit, so that a fault is told at once.
        if model is None:
            predictor, assessment = fitting.fit(question, top, call.seed)
            options = {name: getattr(call, name) for name in (*_REMEMBERED, *_REMEMBERED_TYPES)}
            options |= {"top": top, "new": bool(call.new), "seed": int(call.seed)}
            parts = found.encoding, assessment, _layout(question), options, question.horizon
            profiles = drift.profiles(found.database, found.encoding, question.horizon is not None)
            model = LinkModel(FittedLinks(predictor, *parts, profiles), inputs)
        fitted = model._fitted
        if fitted.layout != _layout(question):
            raise InputError(
                "This graph is not laid out as the one that the model was fitted on: its tables, "
                "relations or directions differ. Give such a graph, or fit again."
            )
        drifted = [] if is_new else drift.drift(fitted.profiles, found.database, found.encoding)
        space = question.space(fitted.predictor.reader.sketches, call.seed)
        answers = LinkAnswers(found, fitted.predictor, space, top)
        if pairs is None:
            starts, ends, ranks, odds = fitted.predictor.best(space, sources, top)
            answers = replace(answers, starts=starts, ends=ends, ranks=ranks, scores=expit(odds))
            done = _listed(found, top, len(sources))
        else:
            answers = replace(answers.scoring(*pairs), pairs=_own_pairs(call, len(pairs[1])))
            done = f"Predicted the chance of a link for {counted(len(answers.scores), 'pair')}."
    summary = describe_links(found, fitted.assessment, call.seed)
    warn(summary["warnings"])
    summary |= {"done": done, "top": top, "metrics_of_fitted_graph": not is_new}
    summary |= {"drift": None if is_new else drifted, "no_estimate": None}
    summary["importance"] = [each._asdict() for each in importance(fitted.predictor.gains)]
    if drifted:
        summary["no_estimate"] = f"{drift.sentence(drifted)} To measure it here, fit again."
        summary |= {"metrics": {}, "baseline_metrics": {"popularity": {}}}
    return Links(answers, model, summary, inputs)


@uses_polars
def _asked(
    call: LinksCall, found: LinkInput
) -> tuple[Indices, tuple[list[Vector], Indices, Indices] | None]:
    """The sources, or else the pairs: their ids as given, and the numbers of their two ends."""
    options, sources = part(io.ReadOptions, call), np.arange(found.table(0).size)
    if call.pairs is not None:
        ids = read_ids(call.pairs, found.ends, "pairs", options)
        return sources, (
            ids,
            found.places(0, ids[0], "the pairs"),
            found.places(1, ids[1], "the pairs"),
        )
    if call.sources is not None:
        (named,) = read_ids(call.sources, found.ends[:1], "sources", options)
        places = found.places(0, named, "the sources")
        sources = np.array(list(dict.fromkeys(places[places >= 0].tolist())))
    return sources, None


def _listed(found: LinkInput, top: int, sources: int) -> str:
    first, second = (plural(found.table(side).name) for side in (0, 1))
    targets = count_of(top, "links" if first == second else second)
    return f"Predicted up to {targets} each for {count_of(sources, first)}."


@uses_polars
def _own_pairs(call: LinksCall, count: int) -> OwnTable:
    options = io.ReadOptions(encoding=call.encoding, separator=call.separator, header=True)
    own = OwnTable.of((), call.pairs, "pairs", options)
    cells = own.read().cells
    return own.listing(cells, np.arange(count)) if cells.height == count else own


def _layout(question: LinkQuestion) -> tuple[Any, ...]:
    relations = question.database.relations
    return tuple(sorted((each.name, each.source, each.target, each.directed) for each in relations))
