"""What a reader is told first: the answer, how good it is, what mattered, and what to beware of.

The terminal and the page both show a `Brief`, so they cannot disagree. It is made from a summary's
plain values, which are all that a saved model keeps of its fit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from graphgoblin.caveats import Concern
from graphgoblin.io.forecasts.outcome import Outcome
from graphgoblin.report.figures import figure, meaning, number
from graphgoblin.report.summary import Summary, caveats
from graphgoblin.wording import count_of, counted, singular

_NAMED = 3


class Quality(NamedTuple):
    """One metric of the answers."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    rivals: dict[str, float]
    """What simpler answers get, such as "a blind guess"."""
    meaning: str
    """Plain words to follow the value."""


class Alert(NamedTuple):
    """The warnings of one kind."""

    concern: Concern
    warnings: list[str]
    subjects: list[str]


@dataclass(frozen=True, eq=False)
class Brief:
    summary: Summary

    @property
    def is_links(self) -> bool:
        return self.summary["task"] == "links"

    @property
    def nouns(self) -> str:
        """What the rows with answers are called."""
        return self.summary.get("noun", "nodes")

    @property
    def predicted(self) -> int:
        return self.summary["nodes"] - self.summary["labelled"]

    @property
    def is_borrowed(self) -> bool:
        """Whether the estimate was made when a saved model was fitted."""
        return bool(self.summary.get("metrics_of_fitted_graph"))

    @cached_property
    def outcome(self) -> Outcome | None:
        return Outcome.parse(asked["outcome"]) if (asked := self.summary.get("forecast")) else None

    @property
    def title(self) -> str:
        summary, label = self.summary, self.summary.get("label")
        if self.is_links and summary["one_table"]:
            return f"Likely links between {self.nouns}"
        if self.is_links:
            return f"Likely links from {self.nouns} to {summary['target_noun']}"
        if self.outcome:
            return f"Forecast for {self.nouns}: {self._question}"
        if summary["positive"] is not None:
            return f"The {self.nouns} most likely to have {self._case}"
        return f"The {f'“{label}”' if label else 'label'} of each {singular(self.nouns)}"

    @property
    def answer(self) -> str:
        summary = self.summary
        if self.is_links:
            return summary["done"]
        rows, label = count_of(self.predicted, self.nouns), summary.get("label")
        if self.outcome:
            asked = summary["forecast"]
            period = f"the {asked['horizon']} from {asked['as_of']}"
            return f"Predicted for {rows} {self._question}, in {period}."
        if not self.predicted:
            return f"All {count_of(summary['nodes'], self.nouns)} had a label already."
        known = f"from {summary['labelled']:,} known" if summary["labelled"] else "by a saved model"
        if summary["ranking"]:
            return f"Predicted which of {rows} have {self._case}, {known}."
        return f"Predicted {f'“{label}”' if label else 'labels'} for {rows}, {known}."

    @property
    def gist(self) -> str:
        """What the answers come to."""
        summary = self.summary
        if self.is_links or not self.predicted:
            return ""
        if ranking := summary["ranking"]:
            if ranking["threshold"] is None:
                return "None is flagged."
            flagged = count_of(ranking["flagged"], self.nouns)
            return f"Flagged {flagged}, with a score of {ranking['threshold']:.3g} or more."
        if (mean := summary.get("mean_predicted")) is not None:
            return f"The mean prediction is {number(mean)}."
        given = sorted(summary["classes"], key=lambda each: -each["predicted"])
        counts = [f"{each['class']} ({each['predicted']:,})" for each in given if each["predicted"]]
        return f"Most often: {', '.join(counts[:_NAMED])}." if counts else ""

    @cached_property
    def metrics(self) -> list[Quality]:
        """The leading one first. A ranking's accuracy says little, and is left out."""
        nouns, of_links = self.nouns, self.is_links
        return [
            Quality(name, **each, rivals=self._rivals(name), meaning=meaning(name, nouns, of_links))
            for name, each in self.summary["metrics"].items()
            if name != "accuracy" or not self.summary["ranking"]
        ]

    @property
    def headline(self) -> Quality | None:
        """The metric that takes the least explaining.

        The top of a ranking is left out where some of its rows may turn out to have no outcome.
        """
        is_conditional = self.outcome and self.outcome.may_lack
        plain = ["mae"] if is_conditional else ["mae", "precision_at", "recall_at"]
        found = [each for start in plain for each in self.metrics if each.name.startswith(start)]
        return next(iter(found or self.metrics), None)

    @property
    def top(self) -> int | None:
        """The K of a headline that is about the top K of this very list."""
        top = self.headline.name.partition("_at_")[2] if self.headline else ""
        is_another = self.is_borrowed or self.summary.get("only")
        return int(top) if top and not is_another and int(top) <= self.predicted else None

    @property
    def basis(self) -> str:
        """What the estimate rests on, where that is more than the known labels."""
        summary = self.summary
        if self.is_links and summary["metrics"]:
            return f"That is from {counted(summary['hidden'], 'hidden link')}."
        if not (record := summary.get("backtest")):
            return ""
        return (
            f"That is a backtest on {counted(len(record['periods']), 'period')} from "
            f"{record['periods'][0]['start'][:10]}, each predicted from earlier ones."
        )

    @property
    def scope(self) -> str:
        """Which rows the estimate is for, where those are not the ones with answers."""
        if self.metrics and self.summary.get("only"):
            return f"The estimate is for all the {self.nouns}, and not for these alone."
        if not (self.metrics and self.outcome and self.outcome.may_lack):
            return ""
        return f"The estimate is for {self.nouns} that have any {self.outcome.rows} in the period."

    @property
    def doubts(self) -> list[str]:
        """What bears on every answer: no estimate, no skill, or data that has drifted."""
        summary, doubts = self.summary, []
        if not summary["metrics"]:
            return [f"There is no estimate of how good the answers are. {summary['no_estimate']}"]
        first = self.metrics[0]
        for rival, value in list(first.rivals.items())[:1]:
            if first.value is not None and first.value <= value:
                doubts.append(f"The answers are no better than {rival}.")
        if drifted := summary.get("drift"):
            names = "; ".join(each["text"] for each in drifted)
            doubts.append(f"This data differs from the fit's in {names}.")
        return doubts

    @property
    def coverage(self) -> str:
        summary = self.summary
        if sets := summary.get("label_sets"):
            noun = "tags" if summary["task"] == "multilabel" else "classes"
            sentence = (
                f"Label sets for {100 * sets['coverage']:g}% coverage hold {sets['mean_size']:.2f} "
                f"{noun} on average; {sets['empty']:,} of them are empty."
            )
        elif intervals := summary.get("intervals"):
            sentence = (
                f"Intervals for {100 * intervals['coverage']:g}% coverage are "
                f"{figure('mae', intervals['mean_width'])} wide on average."
            )
        else:
            return ""
        if summary.get("covered") is not None:
            sentence += f" They held {summary['covered']:.1%} of the hidden labels."
        return sentence

    @property
    def importance(self) -> list[dict[str, Any]]:
        """Those with a share that shows as 1% or more."""
        return [each for each in self.summary.get("importance") or () if each["share"] > 0.005]

    @cached_property
    def alerts(self) -> list[Alert]:
        """The worst first. A warning of no known kind stands alone."""
        alerts: dict[Concern | str, Alert] = {}
        for each in caveats(self.summary):
            key = each if each.concern is Concern.OTHER else each.concern
            alert = alerts.setdefault(key, Alert(each.concern, [], []))
            alert.warnings.append(each)
            if each.subject and each.subject not in alert.subjects:
                alert.subjects.append(each.subject)
        return list(alerts.values())

    @property
    def sizes(self) -> str:
        """Of the input."""
        summary = self.summary
        if self.is_links:
            sources, edges = count_of(summary["sources"], self.nouns), summary["edges"]
            if summary["one_table"]:
                way = "with" if summary["directed"] else "without"
                return f"{sources}; {counted(edges, 'edge')}, {way} a direction."
            targets = count_of(summary["targets"], summary["target_noun"])
            return f"{sources}, {targets}; {counted(edges, 'edge')}."
        if asked := summary.get("forecast"):
            return f"{counted(summary['edges'], 'link')} between rows from before {asked['as_of']}."
        edge = " ".join([*(kind for kind in ("weighted", "directed") if summary[kind]), "edge"])
        count, has_tags = len(summary["classes"]), summary["task"] == "multilabel"
        kind = f" with {counted(count, 'tag')}" if has_tags else f" in {count:,} classes"
        return (
            f"{count_of(summary['nodes'], self.nouns)}, {counted(summary['edges'], edge)}, "
            f"{counted(summary['features'], 'feature')}; {summary['labelled']:,} known labels"
            f"{kind * bool(count)}."
        )

    @property
    def _question(self) -> str:
        assert self.outcome is not None
        return "whether " * bool(self.outcome.test) + self.outcome.in_words

    @property
    def _case(self) -> str:
        label, positive = self.summary.get("label"), self.summary["positive"]
        return f"“{label}” = {positive}" if label else f"the class “{positive}”"

    def _rivals(self, name: str) -> dict[str, float]:
        summary = self.summary
        if self.is_links:
            found = {"popularity alone": summary["baseline_metrics"]["popularity"].get(name)}
        else:
            # In random order, any part of the list has the share of cases that all of it has.
            alike = "average_precision" if name.startswith("precision_at") else name
            unchanged = (summary.get("backtest") or {}).get("same_as_last_period") or {}
            found = {
                "a blind guess": summary["blind_guess"].get(alike),
                "the same as last period": unchanged.get(name),
            }
        return {rival: value for rival, value in found.items() if value is not None}


def some(names: list[str], most: int = _NAMED) -> str:
    """The first few, and how many more there are."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")
