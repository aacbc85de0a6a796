"""A reason as a sentence with facts: what this row and those around it have, and what is usual.

The facts are plain counts and means of the user's data, which a reader can check. None of them is
weighted as the model weighs rows. For a dated example, they are of what came before its date.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphgoblin.explanations.cells import UserColumn, own_feature
from graphgoblin.explanations.terms import Term, largest
from graphgoblin.explanations.views import Subject
from graphgoblin.graph import Indices, Relation, Table, Task, Vector
from graphgoblin.graph.examples import FORECASTS
from graphgoblin.io.dataset import Dataset
from graphgoblin.io.names import LABELS, plain
from graphgoblin.views.description import NEAR, Counted, Named, Place, Sketched
from graphgoblin.views.phrases import Whom, counted_rows, example_noun, whom
from graphgoblin.views.trails import dates_of, is_key
from graphgoblin.views.workspace import Workspace
from graphgoblin.wording import amount, count_of, on_average, rate, series, shown

_CLOSEST, _NAMED = 10, 3
_TELLING = 0.4
"""Some rows speak for a weighted mean if theirs is this share as far from the usual, or further."""
_FLAGS = ({"0", "1"}, {"false", "true"}, {"no", "yes"})


@dataclass(frozen=True, eq=False)
class Narrator:
    subject: Subject
    task: Task
    """With the labels that the model was shown."""
    dataset: Dataset
    answer: int
    """The place of the class or tag that is explained."""

    def __call__(self, term: Term) -> str:
        run = term.run
        if term.holder is not None and term.feature is not None:
            return self._column(term, term.holder, term.feature)
        if term.holder is not None or run is None:
            words = series(list(map(shown, term.words)))
            return term.theme.text + (f", with words such as {words}" if words else "")
        if term.topic.kind == "labels" and run.place.weights:
            rows, which = self._around(run.place, None, self.labels.values)
            return self.of_labels(rows, which)
        if isinstance(run, Counted):
            return self._links(run) or term.theme.text
        if isinstance(run, Named) and run.nodes is not None:
            return self._linked(run, term)
        return term.theme.text

    @property
    def space(self) -> Workspace:
        return self.subject.shared

    @property
    def node(self) -> int:
        return self.subject.focus.node

    @cached_property
    def date(self) -> float:
        return float(dates_of(self.space)[self.node]) if self.task.is_dated else np.inf

    @cached_property
    def peers(self) -> Indices | slice:
        """The examples to compare it with: none that is later, and a forecast's of its date."""
        if not self.task.is_dated:
            return slice(None)
        dates, is_forecast = dates_of(self.space), self.space.table == FORECASTS
        return np.flatnonzero(dates == self.date if is_forecast else dates <= self.date)

    @cached_property
    def labels(self) -> UserColumn:
        """For each node, the answer or whether it is the one explained. NaN unless it is known."""
        task, encoding, classes = self.task, self.dataset.encoding, self.dataset.classes
        known = task.target.matrix[:, self.answer] if len(classes) else task.target.values
        # Where only positives are known, all other nodes count, and not just the stand-ins.
        blank = float(self.answer != encoding.positive) if encoding.only_positives else np.nan
        values = np.full(task.table.size, blank)
        values[task.labelled] = known
        if task.is_dated:
            dates = dates_of(self.space)
            values[(dates + task.examples.horizon > self.date) | (dates >= self.date)] = np.nan
        values[self.node] = np.nan
        label = encoding.label if encoding.label and plain(encoding.label) not in LABELS else None
        if not len(classes):
            return UserColumn(shown(label) if label else "label", values)
        value, spelt = classes.item(self.answer), {str(each).lower() for each in classes}
        trait = _of_class(value)
        if task.target.values.ndim == 2:
            trait = f"tagged {shown(value)}"
        elif label and spelt in _FLAGS:
            trait = "not " * (str(value).lower() == min(spelt)) + f"marked {shown(label)}"
        return UserColumn("label", values, rate, trait)

    def cells(self, holder: Table | Relation, feature: int) -> UserColumn:
        encoding, key = self.dataset.encoding, ("cells", holder, feature)
        return self.space.cached(key, lambda: UserColumn.of(encoding, holder, feature))

    def usual(self, cells: UserColumn, holder: Table | Relation) -> float:
        """The mean over the holder's rows that came before."""
        values = cells.values
        if self.task.is_dated:
            times = holder.time if isinstance(holder, Table) else self.space.database.times(holder)
            values = values if times is None else values[times < self.date]
        return mean(values)

    def of_labels(self, rows: Indices, which: Whom) -> str:
        """Such as "7 of the 9 labelled customers near it are 'gold', against 4% overall"."""
        labels, is_whole = self.labels, self.dataset.encoding.only_positives
        values = present(labels.values[rows])
        if not len(values):
            return f"no label is known among {which}"
        group, usual = which.counted(len(values), "labelled " * (not is_whole)), mean(labels.values)
        if labels.trait is None:
            return self._compared(labels, values, group, usual)
        count, trait = int(values.sum()), "known to be " * is_whole + labels.trait
        text = f"{_share(count, len(values), group, 'is', 'are')} {trait}{_overall(labels, usual)}"
        return text + self._rival(rows[~np.isnan(labels.values[rows])], count)

    def of_rows(self, cells: UserColumn, rows: Indices, which: Whom, usual: float) -> str:
        """Such as "its 12 products have a mean 'price' of 54, against 31 overall"."""
        values = present(cells.values[rows])
        if not len(rows):
            return which.none
        if not len(values):
            return f"the {cells.name} of {which} is missing"
        group = which.counted(len(values))
        if cells.trait is None:
            return self._compared(cells, values, group, usual)
        lead = _share(int(values.sum()), len(values), group, "has", "have")
        return f"{lead} {cells.trait}{_overall(cells, usual)}"

    def of_own(self, cells: UserColumn, row: int, peers: Vector, holder: Table | Relation) -> str:
        """Such as "its 'age' is 43, where 38 is usual". The usual one is the median."""
        value, start = cells.values[row], f"its {cells.name}"
        if np.isnan(value):
            return f"{start} is missing"
        if cells.trait is None:
            peers = present(peers)
            usual = cells.spelt(np.median(peers) if len(peers) else value, 3)
            return f"{start} is {cells.spelt(value, 4)}, where {usual} is usual"
        text = f"{start} {cells.states[int(value)]}"
        if holder is not self.task.table or holder.name == FORECASTS:
            return text
        alike = np.flatnonzero(cells.values == value)
        if not len(present(self.labels.values[alike])):
            return text
        return (
            f"{text}: {self.of_labels(alike, Whom('the', example_noun(self.space), ' like that'))}"
        )

    def name(self, table: str, row: int) -> str | None:
        names = self.dataset.names if table == self.space.table else None
        name = self.space.database.table(table).name_of(row) if names is None else names[row]
        return None if name is None else str(name)

    def _column(self, term: Term, holder: Table | Relation, feature: int) -> str:
        if term.topic.kind == "own":
            cells = self.cells(holder, own_feature(holder, feature, self.node))
            return self.of_own(cells, self.node, cells.values[self.peers], holder)
        run = term.run
        assert isinstance(run, Sketched)
        if run.place.weights is None:
            return term.theme.text
        cells = self.cells(holder, feature)
        rows, which = self._around(run.place, holder, cells.values)
        if len(rows) == 1 and term.part is None:
            cells = self.cells(holder, own_feature(holder, feature, rows[0]))
        usual, values = self.usual(cells, holder), present(cells.values[rows])
        text = self.of_rows(cells, rows, which, usual)
        if cells.trait is None and len(values) > 1 and run.statistic in ("least", "greatest"):
            word, value = ("lowest", min) if run.statistic == "least" else ("highest", max)
            text += f"; the {word} is {cells.spelt(value(values), 4)}"
        return text

    def _rival(self, rows: Indices, count: int) -> str:
        """Of several classes, the commonest in those labelled rows, if it has more than `count`."""
        task, classes = self.task, self.dataset.classes
        if len(classes) < 3 or task.target.values.ndim == 2:
            return ""
        counts = np.bincount(task.target.values[task.labelled.searchsorted(rows)])
        if (most := counts.max()) <= count:
            return ""
        rival = _of_class(classes.item(counts.argmax()))
        return f"; {most:,} {'is' if most == 1 else 'are'} {rival}"

    def _compared(self, cells: UserColumn, values: Vector, group: str, usual: float) -> str:
        what = f"has the {cells.name}" if len(values) == 1 else f"have a mean {cells.name} of"
        value = cells.spelt(mean(values), 3 + (len(values) == 1))
        return f"{group} {what} {value}{_overall(cells, usual)}"

    def _around(
        self, place: Place, holder: Table | Relation | None, values: Vector
    ) -> tuple[Indices, Whom]:
        """The plainest group of other rows whose values bear out their weighted mean."""
        weights = np.maximum(self.subject.weights(place)[: len(values)], 0)
        if holder is None or holder is self.task.table:
            weights[self.node] = 0
        groups, usual = list(self._groups(place, holder, weights, values)), mean(values)
        known = np.flatnonzero((weights > 0) & ~np.isnan(values))
        lift = np.average(values[known], weights=weights[known]) - usual if len(known) else 0
        lifts = [np.nan_to_num(mean(values[rows]) - usual) * lift for rows, _ in groups]
        enough = min(_TELLING * lift**2, max(lifts))
        return next(group for group, each in zip(groups, lifts, strict=True) if each >= enough)

    def _groups(
        self, place: Place, holder: Table | Relation | None, weights: Vector, values: Vector
    ) -> Iterator[tuple[Indices, Whom]]:
        """All at the place, if that is a definite one; the node's neighbours; and the closest."""
        which = whom(self.space, place, holder)
        rows: Indices = np.flatnonzero(weights)
        assert which is not None
        if place.path:  # A weighting may leave out rows that the path's words take in.
            rows = self._ends(place, isinstance(holder, Relation))
            yield rows, replace(which, after=which.after + self._shared_row(place))
        elif place.near == NEAR:
            rows = self.space.graph.links()[[self.node]].indices
            if len(present(values[rows])) or not weights.any():
                yield rows, Whom("its", "neighbour")
        elif place.is_definite or not weights.any():
            yield rows, which
        known = weights * ~np.isnan(values)
        closest = largest(known if known.any() else weights, _CLOSEST)
        if len(closest) and not (place.path and np.count_nonzero(known) <= _CLOSEST):
            after = which.after * bool(place.path or place.is_definite or place.near == "like it")
            yield closest, replace(which, rank="closest ", after=after)

    def _ends(self, place: Place, on_edges: bool) -> Indices:
        """The distinct rows or edges that the path leads to, but for the node itself."""
        rows = np.array([self.node])
        for count, hop in enumerate(place.path, 1):
            to_edges = on_edges and count == len(place.path)
            matrix = replace(hop, weighting=None).matrix(self.space, to_edges=to_edges)
            rows = np.unique(matrix[rows].indices)
        returns = not on_edges and place.path[-1].ends(self.space.database)[1] == self.space.table
        return rows[rows != self.node] if returns else rows

    def _shared_row(self, place: Place) -> str:
        """The name of the one row that a path leads to, or turns back at."""
        path, database = place.path, self.space.database
        keys = next((at for at, hop in enumerate(path) if not is_key(self.space, hop)), len(path))
        turns = len(path) == 2 * keys and path[-1].ends(database)[1] == self.space.table
        if not (keys == len(path) == 1 or turns):
            return ""
        rows = self._ends(replace(place, path=path[:keys]), False)
        name = self.name(path[keys - 1].ends(database)[1], rows[0]) if len(rows) else None
        return "" if name is None else f" ({shown(name)})"

    def _links(self, run: Counted) -> str | None:
        place, space = run.place, self.space
        if (which := counted_rows(space, place)) and len(place.path) == 1:
            edges = replace(place.path[0], weighting=None).matrix(space, to_edges=True)
            counts = np.diff(edges.indptr)
            return which.numbering(counts[self.node]) + on_average(counts)
        if which and place.path:
            return which.numbering(len(self._ends(place, False)))
        if place.where:
            return None
        links = space.graph.links()
        counts = np.diff(links.indptr)
        own, theirs = counts[self.node], counts[links[[self.node]].indices]
        usual = on_average(counts)
        if run.of_neighbours and own:
            return f"its neighbours have {amount(theirs.mean(), 3)} neighbours each{usual}"
        return f"it has {count_of(own, 'neighbours')}{usual}"

    def _linked(self, run: Named, term: Term) -> str:
        """Which rows it is linked with, of those that pushed its way."""
        database, own = self.space.database, self.space.table
        names, starts = zip(*database.offsets(own).items(), strict=True)
        nodes = term.nodes[largest(term.shares * (term.shares * term.size > 0), 10 * _NAMED)]
        if run.table:
            rows = self._ends(run.place, False) + database.offsets(own)[run.table]
            nodes = np.append(nodes[np.isin(nodes, rows)], rows)
        called = []
        for node in list(dict.fromkeys(nodes.tolist()))[:_NAMED]:
            table = names[at := int(np.searchsorted(starts, node, "right")) - 1]
            row, ids = node - starts[at], self.dataset.nodes if table == own else None
            if ids is not None or database.table(table).ids is not None:
                known_as = database.table(table).id(row) if ids is None else ids.item(row)
                called.append(shown(self.name(table, row) or known_as))
        if (which := whom(self.space, run.place)) and run.table:
            verb = "is" if which.is_one else "include"
            return f"{which} {verb} {series(called)}" if called else term.theme.text
        return f"it is linked with {series(called)}" if called else term.theme.text


def present(values: Vector) -> Vector:
    return values[~np.isnan(values)]


def mean(values: Vector) -> float:
    """Of those that are present, or NaN."""
    return float(values.mean(dtype=float)) if len(values := present(values)) else np.nan


def _of_class(value: object) -> str:
    if isinstance(value, bool):
        return f"marked {str(value).lower()}"
    return shown(value) if isinstance(value, str) else f"of class {value}"


def _share(count: int, total: int, group: str, one: str, many: str) -> str:
    if total == 1:
        return f"{group} {one if count else {'is': 'is not', 'has': 'does not have'}[one]}"
    return f"{count:,} of {group} {one if count == 1 else many}"


def _overall(cells: UserColumn, usual: float) -> str:
    return "" if np.isnan(usual) else f", against {cells.spelt(usual, 3)} overall"
