"""The report: one page that needs no script, no other file and no network."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from graphgoblin.report import charts
from graphgoblin.report.findings import Findings
from graphgoblin.report.markup import Markup, table, tag
from graphgoblin.report.summary import (
    Summary,
    input_sentence,
    percent,
    prediction_text,
    region_sentences,
    summarise,
)
from graphgoblin.targets.base import UnavailableError
from graphgoblin.wording import counted

PAGE_ENDINGS = (".html", ".htm")
_ROWS = 10
_SURE = 0.9
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def write_page(findings: Findings, path: Path) -> None:
    head = tag("head", _HEAD, tag("title", _title(findings)))
    body = tag("body", view(findings), style="margin:0;background:#f4f5f8")
    path.write_text(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n", "utf-8")


def view(findings: Findings) -> Markup:
    """The page's content, whose styles reach nothing else, so that a notebook can show it."""
    summary = summarise(findings)
    if next(iter(summary["metrics"])) != "accuracy" or not summary["labelled"]:
        return tag("pre", prediction_text(summary))
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    return tag(
        "div.graphgoblin.tex2jax_ignore.mathjax_ignore",  # Notebooks would typeset "$5 to $9".
        tag("style", Markup(style)),
        tag("h1", _title(findings)),
        tag("p.lead", input_sentence(summary)),
        _headlines(findings, summary),
        *(tag("p.warning", warning) for warning in summary["warnings"]),
        *_prediction(findings, summary),
        *_trust(findings),
        *_actions(findings),
        *_reasons(findings, summary),
        *_reading(summary),
        tag("p.footer", f"Made by graphgoblin, method {findings.method}, seed {findings.seed}."),
    )


def _title(findings: Findings) -> str:
    names = [column.name for column in findings.dataset.columns if column.use == "label"]
    return f"Predictions of “{names[0]}”" if names else "Predicted labels"


def _headlines(findings: Findings, summary: Summary) -> Markup:
    # Most of the weaker suspects are the method's own errors, which would make an alarming figure.
    strong = np.count_nonzero(np.array(findings.suspects.suggested_probability, float) >= _SURE)
    low, high = summary["accuracy_interval"]
    commonest = max(each["labelled"] for each in summary["classes"]) / summary["labelled"]
    tiles = [
        (
            f"{summary['estimated_accuracy']:.1%}",
            "estimated accuracy",
            f"95% interval {low:.1%} to {high:.1%}",
        ),
        (f"{commonest:.1%}", "for a blind guess", "always the commonest class"),
        (
            f"{summary['nodes'] - summary['labelled']:,}",
            "new labels",
            f"among {summary['nodes']:,} nodes",
        ),
        (f"{strong:,}", "known labels in doubt", f"contradicted at {_SURE:.0%} or more"),
    ]
    return tag(
        "div.tiles", *(tag("div", *map(tag, ("b", "span", "small"), tile)) for tile in tiles)
    )


def _prediction(findings: Findings, summary: Summary) -> list[Markup]:
    try:
        picture, shown = charts.graph_picture(findings)
    except UnavailableError:
        picture, shown = tag("p", "The graph stayed on the cluster."), summary["nodes"]
    sample = f"A sample of {shown:,} of the {summary['nodes']:,} nodes. " * (
        shown < summary["nodes"]
    )
    colours, leading = charts.class_colours(findings), charts.leading_classes(findings)
    rows = []
    for index in leading:
        each = summary["classes"][index]
        name = charts.swatch(colours[index], each["class"])
        share = (each["labelled"] + each["predicted"]) / summary["nodes"]
        rows.append((name, f"{each['labelled']:,}", f"{each['predicted']:,}", f"{share:.0%}"))
    smaller = len(colours) - len(leading)
    classes = [table(("Class", "Known", "New", "Share"), rows, 1)]
    if smaller:
        classes.append(tag("p", f"Smaller classes, in grey: {smaller:,}."))
    classes += [tag("p", sentence) for sentence in region_sentences(summary)]
    caption = "Links pull nodes together, hardest within a class. A ring marks a known label."
    graph = _card("The graph by class", sample + caption, picture)
    counts = _card("Classes", "How many nodes each one has.", *classes)
    return [tag("div.cards.uneven", graph, tag("div.stack", counts, *_confidence(findings)))]


def _confidence(findings: Findings) -> list[Markup]:
    counts = np.histogram(findings.columns["confidence"][~findings.known], [0, 0.5, _SURE, np.inf])[
        0
    ][::-1]
    if not counts.any():
        return []
    bands = (f"{_SURE:.0%} or more", f"50% to {_SURE:.0%}", "Under 50%")
    rows = [
        (band, f"{count:,}", charts.bar(count / counts.sum()))
        for band, count in zip(bands, counts, strict=True)
    ]
    listing = table(("Confidence", "Nodes", "Share"), rows, 1)
    return [_card("New labels", "How sure the method is of them.", listing)]


def _trust(findings: Findings) -> list[Markup]:
    held_out = findings.inference.held_out
    sure = (held_out.argmax(axis=1) == findings.task.targets)[held_out.max(axis=1) >= _SURE]
    record = (
        f" At {_SURE:.0%} or more, {sure.sum():,} of {len(sure):,} known labels came out right."
    )
    return _section(
        "How far to trust it",
        _card(
            "Confusion matrix",
            "Each known label (row) against its prediction while it was hidden (column). "
            "Recall is the share of a row that came out right.",
            charts.confusion_matrix(findings),
        ),
        _card(
            "Reliability curve",
            "On the dashed line, a confidence of 80% is right 80% of the time."
            + record * bool(len(sure)),
            charts.reliability_curve(findings),
        ),
    )


def _actions(findings: Findings) -> list[Markup]:
    colours = dict(zip(findings.class_names, charts.class_colours(findings), strict=True))

    def chance(name: object, probability: float) -> Markup:
        return tag(
            "span", charts.swatch(colours[name], name), " ", tag("small", percent(probability))
        )

    suspects = findings.suspect_table().drop("name", strict=False)
    doubts = [
        (str(row[0]), chance(*row[1:3]), chance(*row[3:])) for row in suspects.head(_ROWS).rows()
    ]
    guesses = findings.next_table(_ROWS).select("node", "guess", "confidence")
    batch = [(str(row[0]), chance(*row[1:])) for row in guesses.rows()]
    return _section(
        "What to do next",
        _card(
            "Suspect labels",
            f"The least probable {len(doubts)} of the {counted(len(suspects), 'known label')} "
            "contradicted."
            if doubts
            else "The data contradicts no known label.",
            *[table(("Node", "Known label", "Suggested"), doubts, 3)] * bool(doubts),
        ),
        _card(
            "What to label next",
            "A varied batch that should teach the most, the most useful first."
            if batch
            else "Every node has a label.",
            *[table(("Node", "Present guess"), batch, 2)] * bool(batch),
        ),
    )


def _reasons(findings: Findings, summary: Summary) -> list[Markup]:
    cards = []
    if trials := findings.inference.trials:
        caption = f"The search tried {counted(len(trials), 'expert')}. A ring marks those it kept."
        cards.append(_card("Score against range", caption, charts.search_plot(findings)))
    if experts := summary["experts"]:
        rows = [(e["name"], f"{e['range']:.1f}", charts.bar(e["weight"])) for e in experts[:_ROWS]]
        caption = "Each reads the graph in its own way. Range is how many hops away it looks."
        rest = [tag("p", f"Lighter experts: {len(experts) - _ROWS}.")] * (len(experts) > _ROWS)
        listing = table(("Expert", "Range", "Weight"), rows, 1)
        cards.append(_card("Experts in the mixture", caption, listing, *rest))
    return _section("What it rests on", *cards)


def _reading(summary: Summary) -> list[Markup]:
    cards = []
    if columns := [(each["table"], each["name"], each["use"]) for each in summary["columns"]]:
        listing = table(("Table", "Column", "Use"), columns, 3)
        cards.append(_card("Columns", "How each was used, or why it was left out.", listing))
    if notes := [tag("li", note) for note in summary["notes"]]:
        cards.append(_card("Notes", "From reading the input and from the run.", tag("ul", *notes)))
    return _section("The input", *cards)


def _section(title: str, *cards: Markup) -> list[Markup]:
    return [tag("h2", title), tag("div.cards", *cards)] if cards else []


def _card(title: str, caption: str, *content: Markup) -> Markup:
    return tag("section", tag("h3", title), tag("p", caption), *content)
