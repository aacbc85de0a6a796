"""What mattered to an ensemble: each topic that helps on held-out labels, with its share.

A fit sets aside what its experts read at some thousands of labels, so the work does not grow with
the graph, and is done only if it is asked for.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.graph import Features, Folds, Indices, Matrix, Vector
from graphgoblin.learners.designs import Leading, Lifted, ProportionalFeatures, Scaler
from graphgoblin.learners.importance import held_out_parts, shares
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.scoring import Labels
from graphgoblin.views.topics import Blend, Gain, Theme, Topic, themes
from graphgoblin.views.view import View, side_by_side

_FEWEST_LABELS, _MOST_LABELS = 2500, 8000
"""Between these, a quarter of the fitted labels are taken."""
_MOST_WORDS, _FAINT, _SIZEABLE = 200, 0.03, 0.25
"""Under components, a feature must have the second share of the greatest one's mass, and a column
the third of the whole mass unless one of its features leaves no doubt."""


@dataclass(frozen=True, eq=False)
class Exhibit:
    """What one view holds at the labels."""

    rows: Features
    spans: list[tuple[Theme | Blend, int]]


@dataclass(frozen=True, eq=False)
class Witness:
    """An expert, or all those that are not linear together."""

    weight: float
    exhibits: list[Exhibit]
    scores: Matrix | None = None
    """Its own held-out scores, if they are all about one thing, so that it needs no stand-in."""
    is_scaled: bool = True
    is_curved: bool = False


@dataclass(frozen=True, eq=False)
class Testimony:
    """Iterating gives the gains, the greatest first."""

    witnesses: list[Witness]
    labels: Labels
    folds: Folds

    @classmethod
    def of(cls, members: Sequence[Attempt], weights: Vector, split: Split) -> Testimony:
        space, found = split.space, dict[View, Exhibit]()
        rows = split.rows[: int(np.clip(len(split.rows) // 4, _FEWEST_LABELS, _MOST_LABELS))]

        def exhibit(view: View) -> Exhibit:
            if view not in found:
                spans = [each for run in view.columns(space) for each in themes(run, space)]
                found[view] = Exhibit(view.rows(space)[space.sampled + rows], spans)
            return found[view]

        witnesses, curved, curved_weight = [], list[Exhibit](), 0.0
        for member, weight in zip(members, weights.tolist(), strict=True):
            exhibits, head = list(map(exhibit, member.view.grounds)), member.expert.head
            is_scaled = isinstance(head, Lifted) and isinstance(
                head.lift, Scaler | ProportionalFeatures
            )
            if len({_key(span) for each in exhibits for span, _ in each.spans}) == 1:
                witnesses.append(Witness(weight, exhibits, member.scores[split.compared + rows]))
            elif is_scaled or isinstance(head, Linear | Leading):
                witnesses.append(Witness(weight, exhibits, is_scaled=is_scaled))
            else:
                curved += [each for each in exhibits if not sparse.issparse(each.rows)]
                curved_weight += weight
        if curved:
            witnesses.append(Witness(curved_weight, list(dict.fromkeys(curved)), is_curved=True))
        return cls(witnesses, split.labels.sample(slice(len(rows))), split.folds[: len(rows)])

    def __iter__(self) -> Iterator[Gain]:
        return iter(self._gains)

    @cached_property
    def _gains(self) -> list[Gain]:
        tested = np.intersect1d(np.flatnonzero(self.folds.tested), self.labels.scored)
        if len(tested) < 2:
            return []
        parts, strongest, features = self._parts()
        topics = list(parts)
        kinds = np.array([topic.kind for topic in topics])
        flags = kinds == "neighbours", np.isin(kinds, ["labels", "structure"])
        stacked = np.stack([parts[topic][tested] for topic in topics])
        found, repeats = shares(stacked, self.labels[tested], *flags)
        # The greatest repeat of a table's columns speaks for all of those that do not help.
        heirs = {topics[each].scope: heir for each, heir in reversed(repeats.items())}
        gains = []
        for place in np.flatnonzero(found):
            topic, text, path = strongest[topics[place]][1]
            echoes = tuple(str(scope) for scope, heir in heirs.items() if heir == place)
            telling = tuple(sorted(features[topic]))
            gains.append(Gain(topic, float(found[place]), text, path, telling, echoes))
        return sorted(gains, key=lambda gain: -gain.share)

    def _parts(
        self,
    ) -> tuple[dict[Topic, Matrix], dict[Topic, tuple[float, Theme]], dict[Topic, set[int]]]:
        """For each topic: its part of the scores, where it tells most, and its telling features."""
        parts, strongest = dict[Topic, Matrix](), dict[Topic, tuple[float, Theme]]()
        features, readings = dict[Topic, set[int]](), dict[Exhibit, list]()
        for witness in self.witnesses:
            portions: dict[object, dict[Topic, float]] = {}
            groups: list[int] = []
            for exhibit in witness.exhibits:
                if exhibit not in readings:
                    readings[exhibit] = list(_readings(exhibit, self.labels))
                for (span, width), found in zip(exhibit.spans, readings[exhibit], strict=True):
                    own = portions.setdefault(_key(span), {})
                    groups += [list(portions).index(_key(span))] * width * (witness.scores is None)
                    for theme, strength, telling in found:
                        own[theme.topic] = own.get(theme.topic, 0) + strength + 1e-12
                        features.setdefault(theme.topic, set()).update(telling)
                        if strength >= strongest.get(theme.topic, (0,))[0]:
                            strongest[theme.topic] = strength, theme
            split = self._split(witness, np.array(groups))
            split *= witness.weight / (np.sqrt(np.square(split.sum(axis=0)).mean()) + 1e-9)
            for part, own in zip(split, portions.values(), strict=False):
                for topic, strength in own.items():
                    parts[topic] = parts.get(topic, 0) + part * (strength / sum(own.values()))
        return parts, strongest, features

    def _split(self, witness: Witness, groups: Indices) -> Matrix:
        if witness.scores is not None:
            return witness.scores[None].copy()
        rows = side_by_side(*(each.rows for each in witness.exhibits))
        rows = Scaler.fit(rows)(rows) if witness.is_scaled else rows
        return held_out_parts(rows, groups, self.labels, self.folds, curved=witness.is_curved)


def _key(span: Theme | Blend) -> object:
    return span.topic if isinstance(span, Theme) else (span.themes[0].topic, span.part)


def _readings(exhibit: Exhibit, labels: Labels) -> Iterator[list[tuple[Theme, float, list[int]]]]:
    """For each span, its themes: how strongly each goes with the labels, and by which features.

    A strength is a squared z-score. That of a feature under components is that of its projection.
    """
    truth = labels.deviations / (labels.deviations.std(axis=0) + 1e-9)
    rows, start = exhibit.rows, 0
    if sparse.issparse(rows) and isinstance(exhibit.spans[0][0], Theme):
        yield from ([(span, 1.0, [])] for span, _ in exhibit.spans)
        return
    products = rows.T @ truth
    squares = (rows * rows).sum(axis=0) - len(truth) * np.square(rows.mean(axis=0), dtype=float)
    for span, width in exhibit.spans:
        columns = slice(start, start := start + width)
        sums, spreads = products[columns], np.maximum(squares[columns], 1e-6)
        if isinstance(span, Blend) and span.is_cut:
            axes = span.part.axes[:, :width]
            sums, spreads = axes @ sums, np.square(axes) @ spreads + 1e-12
        scores = np.square(sums).max(axis=1, initial=0) / spreads
        if isinstance(span, Theme):
            yield [(span, float(scores.max(initial=0)), [])]
            continue
        # A projection has a little of every feature's signal, so the faint ones do not count.
        masses, bar = scores * spreads, 2 * np.log(sums.size) + 6
        masses *= scores >= min(bar, scores.max())
        masses *= masses >= _FAINT * masses.max()
        blocks = np.bincount(span.blocks, masses) >= _SIZEABLE * masses.sum()
        blocks[span.blocks[scores >= min(2 * bar, scores.max())]] = True
        masses *= blocks[span.blocks]
        strengths = np.bincount(span.blocks, masses) * scores.max() / (masses.sum() or 1)
        best = np.argsort(-masses)[: min(_MOST_WORDS, np.count_nonzero(masses * (scores > bar)))]
        blocks, places = span.blocks[best], span.part.weighting.columns[best]
        yield [
            (span.themes[block], float(strengths[block]), places[blocks == block].tolist())
            for block in np.flatnonzero(strengths)
        ]
