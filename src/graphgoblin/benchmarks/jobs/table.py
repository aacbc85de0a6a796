"""A row for each job, with the methods side by side, and the means of each group."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from statistics import fmean, geometric_mean

from graphgoblin.benchmarks.jobs.runs import CLOSED_FORM, JobOutcome
from graphgoblin.benchmarks.parts import Row
from graphgoblin.benchmarks.runner import TREES
from graphgoblin.report.terminal import printable


def rows(outcomes: Iterable[JobOutcome], methods: Sequence[str]) -> Iterator[Row]:
    finished: list[JobOutcome] = []
    for group, members in groupby(outcomes, lambda outcome: outcome.job.group):
        start = len(finished)
        for outcome in members:
            finished.append(outcome)
            for refusal in outcome.refusals:
                print(printable(refusal), file=sys.stderr)
            job, figures = outcome.job, _figures([outcome], methods)
            yield {"job": job.path.name, "metric": job.metric, **figures, "made by": job.made_by}
        yield {"job": f"**{group}**", **_figures(finished[start:], methods)}
    if len({outcome.job.group for outcome in finished}) > 1:
        yield {"job": "**all**", **_figures(finished, methods)}


def _score(outcomes: Sequence[JobOutcome], values: list[float]) -> str:
    """Errors are in their own units, so they have no mean with other scores."""
    are_errors = {outcome.job.metric == "mae" for outcome in outcomes}
    if True not in are_errors:
        return f"{100 * fmean(values):.1f}"
    return "" if False in are_errors else f"{fmean(values):.3g}"


def _figures(outcomes: Sequence[JobOutcome], methods: Sequence[str]) -> Row:
    """Mean scores and geometric mean seconds. They are blank unless the method ran every job."""
    row: Row = {}
    for method in methods:
        headings = [method, f"{method}, s"] + (
            [] if method in (TREES, CLOSED_FORM) else [f"{method}, estimate"]
        )
        cells = dict.fromkeys(headings, "")
        if all(method in outcome.results for outcome in outcomes):
            results = [result for outcome in outcomes for result in outcome.results[method]]
            cells[method] = _score(outcomes, [result.accuracy for result in results])
            cells[f"{method}, s"] = f"{geometric_mean(result.seconds for result in results):.2f}"
            estimates = [result.estimate for result in results if result.estimate is not None]
            if len(estimates) == len(results):
                cells[f"{method}, estimate"] = _score(outcomes, estimates)
        row |= cells
    return row
