"""`evaluate` for links: whole fits, each of which never sees the links that test it."""

from dataclasses import replace
from itertools import islice

import numpy as np

from graphgoblin.api.calls import warn
from graphgoblin.api.links import TOP, reading
from graphgoblin.errors import InputError
from graphgoblin.links import fitting
from graphgoblin.links.estimate import assess
from graphgoblin.options import EvaluateCall, LinksCall, part
from graphgoblin.report.summary import Summary, describe_links
from graphgoblin.report.text import summary_text
from graphgoblin.targets import Estimate
from graphgoblin.wording import counted, option


class LinkEvaluation:
    """How well links were found while their fold, or period, was hidden from the whole fit."""

    def __init__(self, call: EvaluateCall) -> None:
        if call.label is not None or call.labels is not None or call.folds < 1:
            raise InputError(f"Links take no labels, and 1 or more {option('folds')}.")
        top, tested = int(call.top or TOP), []
        with reading(part(LinksCall, call), None) as (found, question):
            for number, each in enumerate(islice(question.rehearsals({}, call.seed), call.folds)):
                shown = replace(question, database=each.space.database, as_of=each.as_of)
                predictor, _ = fitting.fit(shown, top, call.seed)
                space = replace(
                    shown.space(predictor.reader.sketches, call.seed), taken=each.space.taken
                )
                tested.append(fitting.tested(predictor, replace(each, space=space), number, top))
        assessment = assess(*map(np.concatenate, zip(*tested, strict=True)), top=top)
        self._summary: Summary = describe_links(found, assessment, call.seed) | {
            "folds": len(tested),
            "done": f"Fitted anew for each of {counted(len(tested), 'fold')}.",
        }
        self.task = "links"
        self.metrics: dict[str, Estimate] = assessment.metrics
        """As for `Links`."""
        self.baseline_metrics = {"popularity": assessment.baseline}
        self.baselines = {"popularity": next(iter(assessment.baseline.values()))}
        """The leading metric of the most popular targets, on the same folds."""
        warn(self._summary["warnings"])

    def summary(self) -> Summary:
        """What `--json` prints, as plain values."""
        return dict(self._summary)

    def __repr__(self) -> str:
        return summary_text(self._summary)
