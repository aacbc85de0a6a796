"""A summary as text: one screen of it, or all.

Lines are left for the terminal to fold, so that a log can be searched for a sentence.
"""

from collections.abc import Sequence
from typing import Any

from graphgoblin.caveats import Concern
from graphgoblin.report.brief import Alert, Brief, Quality, some
from graphgoblin.report.figures import figure, metric_title, number, percent
from graphgoblin.report.summary import Summary
from graphgoblin.report.terminal import aligned, printable
from graphgoblin.wording import counted

HEIGHT, WIDTH = 28, 100
_SENTENCE_LINES, _MOST_ROWS = 3, 12
_SIZES = (5, _SENTENCE_LINES), (4, _SENTENCE_LINES), (3, _SENTENCE_LINES), (3, 2), (3, 1)
"""Rows of a table and lines of a sentence, in the order in which they are tried."""
_BY_CLASS = ("precision", "recall")

Paragraph = list[str]


def summary_text(summary: Summary, verbose: bool = False) -> str:
    paragraphs = (_whole if verbose else _screen)(Brief(summary))
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _screen(brief: Brief) -> list[Paragraph]:
    """The tables shrink to make room for the warnings and, at the worst, the sentences too."""
    wanted = _height([_in_full(each) for each in brief.alerts])
    least = min(wanted, _SENTENCE_LINES + 1)
    for rows, lines in _SIZES:
        paragraphs = filter(None, _head(brief, rows, False))
        head = [[_clipped(text, lines * WIDTH) for text in each] for each in paragraphs]
        room = HEIGHT - sum(_height(each) + 1 for each in head) - 1
        if room >= (wanted if rows > _SIZES[-1][0] else least):
            break
    notes = f"{counted(count, 'note')}, " if (count := len(brief.summary["notes"])) else ""
    more = (
        f"For {notes}how each column was read and the rest, give --verbose (summary() in Python)."
    )
    return [*head, [*_warnings(brief.alerts, room), more]]


def _whole(brief: Brief) -> list[Paragraph]:
    summary = brief.summary
    columns = [(each["table"], each["name"], each["use"]) for each in summary["columns"]]
    experts = [
        (_clipped(each["name"], 72), f"{each['weight']:.0%}", f"{each['range']:.1f}")
        for each in summary.get("experts", ())
    ]
    suspects = [
        (
            _called(each),
            _answer(each["label"], each["label_probability"]),
            _answer(each["suggested"], each.get("suggested_probability")),
        )
        for each in summary.get("top_suspects", ())
    ]
    return [
        *_head(brief, _MOST_ROWS, True),
        [brief.sizes, *summary["notes"]],
        _table(("Table", "column", "use"), columns, 3, len(columns)),
        _table(("Expert", "weight", "range in hops"), experts, 1, _MOST_ROWS),
        _table(("Suspect", "known label", "suggested"), suspects, 3, _MOST_ROWS)
        + [f"{summary['suspects']:,} in all" for _ in suspects[:1]],
        [f"Warning: {warning}" for warning in summary["warnings"]],
    ]


def _head(brief: Brief, rows: int, verbose: bool) -> list[Paragraph]:
    """The answer, how good it is, and what mattered, with tables of so many `rows`."""
    summary = brief.summary
    if "split" in summary:
        return _cross_validation(brief, None if verbose else 2 * rows)
    ranking = summary.get("ranking") or {"top": []}
    top = [(_clipped(_called(each), 60), f"{each['score']:.3g}") for each in ranking["top"][:rows]]
    mattered = [(percent(each["share"]), each["text"]) for each in brief.importance[:rows]]
    plain = [*brief.metrics[:1], brief.headline]
    plain += brief.metrics[-1:] * brief.is_links  # Only the AUC speaks of pairs that were given.
    metrics = [each for each in brief.metrics if verbose or each in plain]
    record = [f"{key} {ranking[key]:.0%}" for key in _BY_CLASS if ranking.get(key) is not None]
    cut = f"On the held-out labels the cut has {' and '.join(record)}." * bool(record and verbose)
    quality = [*(_estimate(brief, each) for each in metrics), brief.basis, brief.scope, cut]
    quality.append(brief.coverage)
    return [
        list(filter(None, [brief.answer, brief.gist, *quality, *brief.doubts])),
        _table((f"Top {brief.nouns}", "score"), top, 1, rows),
        ["What mattered", *(_clipped(f"{share:>5}  {text}", WIDTH) for share, text in mattered)]
        * bool(mattered),
    ]


def _estimate(brief: Brief, metric: Quality) -> str:
    value, low, high = (figure(metric.name, each) for each in metric[1:4])
    rivals = [f"; {who} gets {figure(metric.name, each)}" for who, each in metric.rivals.items()]
    return (
        f"{'When the model was fitted,' if brief.is_borrowed else 'Estimated'} "
        f"{metric_title(metric.name)}: {value} (95% interval {low} to {high}){''.join(rivals)}."
    )


def _cross_validation(brief: Brief, rows: int | None) -> list[Paragraph]:
    summary, metrics = brief.summary, brief.summary["metrics"]
    rivals = {summary["method"]: {name: each["value"] for name, each in metrics.items()}}
    scores = [
        (rival.replace("_", " "), *(figure(name, each and each[name]) for name in metrics))
        for rival, each in (rivals | summary["baseline_metrics"]).items()
    ]
    classes = [
        (
            _clipped(str(each["class"]), 60),
            f"{each['labelled']:,}",
            *(figure(key, each[key]) for key in _BY_CLASS),
        )
        for each in sorted(summary["classes"], key=lambda each: -each["labelled"])
    ]
    title = f"{summary['folds']}-fold cross-validation"
    if summary["split"] != "random":
        title += f" by {summary['split']}"
    return [
        aligned([(title, *map(metric_title, metrics)), *scores], 1),
        [brief.coverage] * bool(brief.coverage),
        _table(("Class", "labels", *_BY_CLASS), classes, 1, rows or len(classes)),
    ]


def _warnings(alerts: list[Alert], room: int) -> Paragraph:
    """A line for each kind that there is room for. From the worst on, they are told in full."""
    if not alerts:
        return []
    worst, others = _in_full(alerts[0]), alerts[1:]
    room = max(room - _height([worst]), 1)
    shown = others if len(others) <= room else others[: room - 1]
    lines = [_clipped(_in_short(each), WIDTH) for each in shown]
    if rest := others[len(shown) :]:
        lines.append(f"And {counted(sum(len(each.warnings) for each in rest), 'lesser warning')}.")
    for place, alert in enumerate(shown):
        if _height(longer := [*lines[:place], _in_full(alert), *lines[place + 1 :]]) > room:
            break
        lines = longer
    return [worst, *lines]


def _in_full(alert: Alert) -> str:
    others = len(alert.warnings) - 1
    named = (some(alert.subjects[1:], most) for most in (5, 3, 2))
    fitting = next((each for each in named if len(each) <= 70), some(alert.subjects[1:], 1))
    subjects = f": {_clipped(fitting, 70)}" * bool(fitting)
    return _clipped(
        f"Warning: {alert.warnings[0]}" + f" ({others:,} more alike{subjects})" * bool(others)
    )


def _in_short(alert: Alert) -> str:
    if alert.concern is Concern.OTHER:
        return f"Warning: {alert.warnings[0]}"
    return f"Warning: {alert.concern.meaning}" + f" ({some(alert.subjects, 1)})" * bool(
        alert.subjects
    )


def _clipped(text: str, most: int = _SENTENCE_LINES * WIDTH) -> str:
    """On one line, and cut in the middle, since a remedy comes last."""
    text, end = printable(text).replace("\n", "\\n"), most // 3
    return text if len(text) <= most else f"{text[: most - end - 1]}…{text[-end:]}"


def _height(lines: Paragraph) -> int:
    return sum(-(-len(line) // WIDTH) for line in lines)


def _table(header: Sequence[str], rows: list[Any], left: int, most: int) -> Paragraph:
    more = [f"and {len(rows) - most:,} more"] * (len(rows) > most)
    return aligned([header, *rows[:most]], left) + more if rows else []


def _called(row: Summary) -> str:
    return f"{row['name']} ({row['node']})" if row.get("name") else str(row["node"])


def _answer(value: Any, probability: float | None) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value)) or "no tag"
    text = number(value) if isinstance(value, float) else str(value)
    return text if probability is None else f"{text} ({percent(probability)})"
