"""What `predict_links` returns."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import expit

from graphgoblin.api.calls import warn
from graphgoblin.api.files import frame_library, write_files
from graphgoblin.api.joining import Beside, beside_keys, beside_rows
from graphgoblin.errors import InputError
from graphgoblin.explanations.importance import Importance, importance
from graphgoblin.explanations.records import Explanation, Reason, Source
from graphgoblin.explanations.terms import UNNAMED
from graphgoblin.graph import Indices, Vector
from graphgoblin.io.links import LinkInput
from graphgoblin.io.own_table import OwnTable
from graphgoblin.io.related.saving import AnswerRows, Destination
from graphgoblin.io.values import objects, places_in
from graphgoblin.io.writing import column
from graphgoblin.links.facts import Pair
from graphgoblin.links.model import LinkPredictor
from graphgoblin.links.reasons import shares
from graphgoblin.links.space import PairSpace
from graphgoblin.report.page import rendered
from graphgoblin.report.summary import Summary
from graphgoblin.report.text import summary_text
from graphgoblin.runtime.forks import uses_polars
from graphgoblin.runtime.threads import thread_limit
from graphgoblin.targets import Estimate
from graphgoblin.views.phrases import noun_of
from graphgoblin.wording import counted, listed, shown

_EXAMPLES, _SLIGHT = 10, 0.005


@dataclass(frozen=True)
class LinkExplanation(Explanation):
    """Its `node` is the source, and its `answer` the target. Reasons name their own nodes."""

    answer_name: str | None = None

    def _title(self, style: str) -> str:
        ends = _spelt(self.node, self.name), _spelt(self.answer, self.answer_name)
        return f"{ends[0]} → {ends[1]}, {self._chance}"

    def _line(self, reason: Reason) -> str:
        return reason.text


@dataclass(frozen=True, eq=False)
class LinkAnswers:
    """Scored pairs, by the numbers of their ends, and what scored them."""

    found: LinkInput
    predictor: LinkPredictor
    space: PairSpace
    top: int
    starts: Indices = field(default_factory=lambda: np.arange(0))
    ends: Indices = field(default_factory=lambda: np.arange(0))
    ranks: Indices = field(default_factory=lambda: np.arange(0))
    scores: Vector = field(default_factory=lambda: np.arange(0))
    given: list[Vector] | None = None
    """The ids of the two ends, if the user gave the pairs. An unknown end has the number −1."""
    pairs: OwnTable = field(default_factory=OwnTable)
    """The table that those came in, if any."""

    def scoring(self, given: list[Vector], starts: Indices, ends: Indices) -> LinkAnswers:
        """A pair that may not be proposed is a link already, or a node and itself."""
        space, scores = self.space, np.full(len(starts), np.nan)
        if (known := (starts >= 0) & (ends >= 0)).any():
            pairs = starts[known], ends[known]
            taken, linked = space.taken[pairs] > 0, space.links()[pairs] > 0
            linked &= space.ages is None
            scores[known] = np.where(
                taken, linked, expit(self.predictor.scores(space, *pairs, self.top))
            )
            if linked.any():
                note = f"{counted(linked.sum(), 'pair')} were links already, and have the score 1."
                self.found.log.notes.append(note)
        frame = pl.DataFrame({"source": starts, "score": scores}, nan_to_null=True)
        ranked = frame.select(pl.col("score").rank("ordinal", descending=True).over("source"))
        ranks = ranked.to_series().fill_null(0).to_numpy().astype(np.int32)
        return replace(self, starts=starts, ends=ends, ranks=ranks, scores=scores, given=given)

    def explain(self, source: int, target: int) -> LinkExplanation:
        found, space = self.found, self.space
        ends = (
            found.called(space.relation.source, source),
            found.called(space.relation.target, target),
        )
        if space.taken[source, target]:
            linked = float(space.ages is None and space.links()[source, target])
            note = "This pair is never proposed: it is a link already, or a node and itself."
            return LinkExplanation(
                *ends[0], ends[1][0], linked, 0, 0, (), (), note, answer_name=ends[1][1]
            )
        baseline, parts = shares(self.predictor, space, source, target, self.top)
        pair = Pair(space, source, target, partial(_called, found), found.as_of)
        helpful, reasons, score = {each.topic for each in self.predictor.gains}, [], baseline
        for run, size, nodes, sizes in parts:
            score += size
            if run.topic in helpful and abs(size) > _SLIGHT:
                called = (found.called(str(run.table), node) for node in nodes.tolist())
                sources = [
                    Source(*each, None, part, run.table)
                    for each, part in zip(called, sizes.tolist(), strict=True)
                ]
                text = (run.fact and run.fact(pair, nodes)) or run.text
                reasons.append(
                    Reason(text, size, run.kind, None, None, run.place.route, (*sources,))
                )
        if self.given is not None and not space.relation.directed:  # It is the mean of both ways.
            both = np.array([source]), np.array([target])
            score = self.predictor.scores(space, *both, self.top).item()
        reasons.sort(key=lambda each: -abs(each.size))
        rest = score - baseline - sum(each.size for each in reasons)
        reasons.append(Reason(UNNAMED.text, rest, "other"))
        figures = float(expit(score)), score, baseline
        return LinkExplanation(
            *ends[0], ends[1][0], *figures, tuple(reasons), answer_name=ends[1][1]
        )


class Links:
    """Each source's best targets, or the given pairs, and how far to trust their scores."""

    def __init__(
        self, answers: LinkAnswers, model: Any, summary: Summary, inputs: list[Path]
    ) -> None:
        self._answers, self._summary, self._inputs = answers, summary, inputs
        self.model = model
        """A `LinkModel`, to save or to apply to later data."""
        self.metrics: dict[str, Estimate] = model.metrics if summary["metrics"] else {}
        """Recall, NDCG and MRR among all targets, and AUC on random pairs: (value, low, high)."""
        self.baseline: dict[str, float] = dict(summary["baseline_metrics"]["popularity"])
        """What a list of the most popular targets gets on the same hidden links."""
        self.importance: tuple[Importance, ...] = importance(answers.predictor.gains)
        """Each view of a pair that helps to find hidden links, largest first."""
        self.scores: Vector = answers.scores
        """The chance of each link, in the order of `to_frame`. NaN where an id is unknown."""

    @uses_polars
    def to_frame(self, *, library: Literal["pandas", "polars"] | None = None) -> Any:
        """The columns source, target, rank and score. Given pairs keep their order."""
        if frame_library(library) == "polars":
            return self._table()
        import pandas as pd

        own = dict(zip(("source", "target"), self._ids(), strict=True))
        columns = {
            each.name: own[each.name] if each.name in own else each.to_numpy()
            for each in self._table()
        }
        return pd.DataFrame(columns).infer_objects()

    @uses_polars
    def joined(self, *, library: Literal["pandas", "polars"] | None = None) -> Any:
        """Your table of `pairs` with the answers beside it, or the lists under your own columns.

        The two ends keep their names and types. `known` says whether a pair is a link already.
        """
        return self._beside(whole=True).to_frame(library)

    @uses_polars
    def explain(self, source: Any, target: Any) -> LinkExplanation:
        """What moved the score of any pair, and how far, with the nodes that join its ends."""
        places = []
        for side, wanted in enumerate((source, target)):
            ids = self._answers.found.table(side).ids
            places.append(int(places_in(ids, objects([wanted]))[0]))
            if places[-1] < 0:
                noun = ("source", "target")[side]
                raise InputError(
                    f"There is no {noun} {shown(wanted)}. Give one of: {listed(ids, 5)}."
                )
        with thread_limit():
            return self._answers.explain(*places)

    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        return deepcopy(self._summary)

    def save(
        self,
        path: str | PathLike[str] | None = None,
        *,
        joined: bool = False,
        table: str | None = None,
        replace: bool = False,
        report: str | PathLike[str] | None = None,
        neutralise: bool = True,
    ) -> None:
        """Write the table and the .html page, both or neither, as `Result.save` does."""
        page = partial(self._page, whole=True)
        database = Destination.of(path, table, replace)
        rows = (database, partial(self._rows, joined)) if database else None
        answers = None if database else path, self._joined_table if joined else self._table
        warn(write_files(page, [answers], report, neutralise, self._inputs, rows))

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained .html page."""
        self.save(report=path)

    def __repr__(self) -> str:
        return summary_text(self._summary)

    @uses_polars
    def _repr_html_(self) -> str:
        return self._page(whole=False)

    def _ids(self) -> list[Vector]:
        answers = self._answers
        numbers = enumerate((answers.starts, answers.ends))
        return answers.given or [answers.found.table(side).ids[each] for side, each in numbers]

    def _table(self) -> pl.DataFrame:
        answers, (sources, targets) = self._answers, map(column, self._ids())
        ranks = pl.Series(answers.ranks).replace(0, None)
        columns = {"source": sources, "target": targets, "rank": ranks, "score": answers.scores}
        for side, (end, nodes) in enumerate((("source", answers.starts), ("target", answers.ends))):
            if names := answers.found.names.get(answers.found.table(side).name):
                spelt = pl.Series(
                    [None if each is None else str(each) for each in names], dtype=pl.String
                )
                columns[f"{end}_name"] = spelt.gather(pl.Series(nodes).replace(-1, None))
        return pl.DataFrame(columns, nan_to_null=True)

    def _beside(self, *, whole: bool) -> Beside:
        answers, table = self._answers, self._table()
        found, known = answers.found, np.zeros(table.height, bool)
        if (is_pair := (answers.starts >= 0) & (answers.ends >= 0)).any():
            pairs = answers.starts[is_pair], answers.ends[is_pair]
            known[is_pair] = answers.space.links()[pairs] > 0
        columns = table.drop("source", "target").with_columns(known=known)
        if whole and answers.pairs.ids is not None:
            numbered = columns.with_row_index()
            return beside_rows(answers.pairs, answers.pairs.ids, numbered, whole=True)
        ends = [cells.alias(name) for cells, name in zip(table[:, :2], found.ends, strict=True)]
        return beside_keys(found.own.read(whole=False), ends, columns)

    def _joined_table(self) -> pl.DataFrame:
        return self._beside(whole=True).table()

    def _rows(self, whole: bool) -> AnswerRows:
        return self._beside(whole=whole).for_database(self._answers.found.own.inputs)

    def _page(self, whole: bool) -> str:
        """With the first choice of some sources, from the surest to the least sure."""
        answers = self._answers
        firsts = np.flatnonzero(answers.ranks == 1)
        firsts = firsts[np.argsort(-answers.scores[firsts], kind="stable")]
        rows = firsts[:: len(firsts) // _EXAMPLES or 1][:_EXAMPLES]
        with thread_limit():
            examples = [
                answers.explain(int(answers.starts[row]), int(answers.ends[row])) for row in rows
            ]
        return rendered("links.html", self._summary, examples=examples, whole=whole)


def _called(found: LinkInput, table: str, row: int) -> str:
    """In a sentence, a bare number needs its noun."""
    node, name = found.called(table, row)
    is_bare = name is None and str(node).isdigit()
    return f"{noun_of(table)} {node}" if is_bare else _spelt(node, name)


def _spelt(node: Any, name: str | None) -> str:
    return shown(node if name is None else name)
