"""What mattered to an ensemble: each topic that helps on held-out labels, with its share.

A fit sets aside what its experts read at some thousands of labels, so the work does not grow with
the graph, and is done only if it is asked for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphgoblin.auto.attempts import Attempt, Split
from graphgoblin.graph import Features, Folds, Indices, Matrix, Vector, dense
from graphgoblin.learners.designs import Leading, Lifted, ProportionalFeatures, Scaler
from graphgoblin.learners.importance import held_out_parts, shares
from graphgoblin.learners.ridge import Linear
from graphgoblin.learners.scoring import Labels
from graphgoblin.views.topics import Blend, Gain, Theme, Topic, themes
from graphgoblin.views.view import View, side_by_side

_FEWEST_LABELS, _MOST_LABELS = 2500, 8000
"""Between these, a quarter of the fitted labels are taken."""
_MOST_WORDS, _FEW_WORDS = 200, 10
_FAINT, _SIZEABLE = 0.03, 0.25
"""Under components, a feature must have the first share of the greatest one's mass, and a column
the second of the whole mass unless one of its features leaves no doubt."""


class Telling(NamedTuple):
    """How a theme goes with the labels by itself."""

    theme: Theme
    strength: float
    """A squared z-score."""
    features: Sequence[int] = ()
    has_more: bool = False
    """Both as for a `Gain`."""


@dataclass(frozen=True, eq=False)
class Exhibit:
    """What one view holds at the labels."""

    rows: Features
    spans: list[tuple[Theme | Blend, int]]
    counts: Vector
    """A mask of the columns that say how many rows there are, or when they came."""
    sums: Vector
    """A mask of those that grow with that, as a sum over other rows does."""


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
                runs = list(view.columns(space))
                spans = [each for run in runs for each in themes(run, space)]
                flags = [(run.is_count, run.grows_with_count) for run in runs]
                masks = np.repeat(flags, [run.width for run in runs], axis=0).T
                found[view] = Exhibit(view.rows(space)[space.sampled + rows], spans, *masks)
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
        parts, tellings = self._parts()
        if not parts:
            return []
        topics = list(parts)
        kinds = np.array([topic.kind for topic in topics])
        is_far = np.array([tellings[topic][0].theme.is_far for topic in topics])
        flags = (kinds == "neighbours") | is_far, np.isin(kinds, ["labels", "structure"])
        stacked = np.stack([parts[topic][tested] for topic in topics])
        found, repeats = shares(stacked, self.labels[tested], *flags)
        # The greatest repeat of a table's columns speaks for all of those that do not help.
        heirs = {topics[each].scope: heir for each, heir in reversed(repeats.items())}
        gains = []
        for place in np.flatnonzero(found):
            own = tellings[topics[place]]
            topic, text, path, _ = max(own, key=lambda each: each.strength).theme
            echoes = tuple(str(scope) for scope, heir in heirs.items() if heir == place)
            features = tuple(sorted({feature for each in own for feature in each.features}))
            has_more = not features or any(each.has_more and each.features for each in own)
            gains.append(Gain(topic, float(found[place]), text, path, features, has_more, echoes))
        return sorted(gains, key=lambda gain: -gain.share)

    def _parts(self) -> tuple[dict[Topic, Matrix], dict[Topic, list[Telling]]]:
        """For each topic: its part of the scores, and how it tells in each view, by its weight."""
        exhibits = dict.fromkeys(each for one in self.witnesses for each in one.exhibits)
        found = {each: list(_tellings(each, self.labels)) for each in exhibits}
        parts, tellings = dict[Topic, Matrix](), defaultdict[Topic, list[Telling]](list)
        for witness in self.witnesses:
            portions = defaultdict[object, defaultdict[Topic, float]](lambda: defaultdict(float))
            spans = [span for each in witness.exhibits for span in each.spans]
            of_spans = (own for each in witness.exhibits for own in found[each])
            for (span, _), own in zip(spans, of_spans, strict=True):
                portion = portions[_key(span)]
                for telling in own:
                    portion[telling.theme.topic] += telling.strength + 1e-12
                    weighed = telling.strength * witness.weight / len(witness.exhibits)
                    tellings[telling.theme.topic].append(telling._replace(strength=weighed))
            places = {key: place for place, key in enumerate(portions)}
            groups = np.repeat([places[_key(span)] for span, _ in spans], [n for _, n in spans])
            split = self._split(witness, groups)
            split *= witness.weight / (np.sqrt(np.square(split.sum(axis=0)).mean()) + 1e-9)
            for part, portion in zip(split, portions.values(), strict=False):
                for topic, strength in portion.items():
                    parts[topic] = parts.get(topic, 0) + part * float(
                        strength / sum(portion.values())
                    )
        return parts, tellings

    def _split(self, witness: Witness, groups: Indices) -> Matrix:
        if witness.scores is not None:
            return witness.scores[None].copy()
        rows = side_by_side(*(each.rows for each in witness.exhibits))
        rows = Scaler.fit(rows)(rows) if witness.is_scaled else rows
        counts = np.concatenate([each.counts for each in witness.exhibits])
        sums = np.concatenate([each.sums for each in witness.exhibits])
        if counts.any() and sums.any():  # The sum of an idle column would tell, as a count.
            known, rows = rows[:, counts] - rows[:, counts].mean(axis=0), rows.copy()
            gram = known.T @ known.astype(float)
            gram += (1e-3 * gram.trace() / len(gram) + 1e-9) * np.eye(len(gram))
            rows[:, sums] -= known @ np.linalg.solve(gram, known.T @ rows[:, sums]).astype("f")
        return held_out_parts(rows, groups, self.labels, self.folds, curved=witness.is_curved)


def _key(span: Theme | Blend) -> object:
    return span.topic if isinstance(span, Theme) else (span.themes[0].topic, span.part)


def _tellings(exhibit: Exhibit, labels: Labels) -> Iterator[list[Telling]]:
    """For each span, those of its themes."""
    truth = labels.deviations / (labels.deviations.std(axis=0) + 1e-9)
    rows, start = exhibit.rows, 0
    if sparse.issparse(rows) and isinstance(span := exhibit.spans[0][0], Theme):
        yield [Telling(span, 1.0)]
        return
    squares = (rows * rows).sum(axis=0) - len(truth) * np.square(rows.mean(axis=0), dtype=float)
    spreads = np.sqrt(np.maximum(squares, 1e-6))
    scores = rows.T @ truth / spreads[:, None]
    for span, width in exhibit.spans:
        columns = slice(start, start := start + width)
        if isinstance(span, Theme):
            yield [Telling(span, float(np.square(scores[columns]).max(initial=0)))]
        else:
            yield _unblended(span, scores[columns], spreads[columns])


def _unblended(span: Blend, scores: Matrix, spreads: Vector) -> list[Telling]:
    """From the columns' z-scores against each output. A feature's is that of its projection."""
    axes = sparse.diags_array(spreads, format="csr")
    axes = span.part.axes[:, : len(scores)] * spreads if span.is_cut else axes
    masses = np.square(axes @ scores).max(axis=1)
    squares = masses / ((axes * axes).sum(axis=1) + 1e-12)
    top, bar = squares.max(), 2 * np.log(len(masses) * scores.shape[1]) + 6
    # A projection has a little of every feature's signal, so the faint ones do not count.
    masses *= squares >= min(bar, top)
    masses *= masses >= _FAINT * masses.max()
    is_kept = np.bincount(span.blocks, masses) >= _SIZEABLE * masses.sum()
    is_kept[span.blocks[squares >= min(2 * bar, top)]] = True
    masses *= is_kept[span.blocks]
    best = np.argsort(-masses)[: min(_MOST_WORDS, np.count_nonzero(masses * (squares > bar)))]
    has_more = not 0 < len(best) <= _FEW_WORDS
    if not has_more:  # A chi-squared test of what those features leave.
        basis = dense(axes[best]).T
        left = np.square(scores - basis @ np.linalg.lstsq(basis, scores)[0]).mean(axis=1).sum()
        has_more = left > len(scores) + 4 * np.sqrt(2 * len(scores))
    strengths = np.bincount(span.blocks, masses) * top / (masses.sum() or 1)
    blocks, places = span.blocks[best], span.part.weighting.columns[best]
    return [
        Telling(span.themes[each], strengths[each], places[blocks == each].tolist(), has_more)
        for each in np.flatnonzero(strengths)
    ]
