import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from shop_support import asking, shop

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.caveats import Concern
from graphgoblin.report import breakdowns, charts, diagram, picture
from graphgoblin.report.figures import rough
from graphgoblin.report.layout import positions, sample_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
HOSTILE = ["<script>document.title='ran'</script>", '"><img src=x>&amp;', "Très " * 60]
EDGES, CUSTOMERS = shop(200)
CUSTOMERS = CUSTOMERS.with_columns(caught=pl.when(pl.col("fraud") == "yes").then("fraud"))
GRAPH, SEARCH, TYPES = "The graph", "Score against range", "How the data is linked"
LIST, CURVE, SCATTER = "Down the list", "Precision against recall", "Predicted against true"
# kind: (the metric of the headline, the drawings in order, whether the top findings have reasons)
KINDS = {
    "classes": ("accuracy", [GRAPH, "Reliability", SEARCH], True),
    "ranking": ("precision_at", [LIST, GRAPH, CURVE], True),
    "positives": ("recall_at", [LIST, GRAPH], True),
    "numbers": ("mae", [SCATTER, GRAPH, SEARCH], True),
    "tags": ("macro_average_precision", [GRAPH, "Reliability", SEARCH], True),
    "table": ("mae", [SCATTER], True),
    "related": ("precision_at", [LIST, CURVE, TYPES], True),
    "saved": ("accuracy", [GRAPH, "Reliability"], True),
    "only": ("accuracy", ["Reliability"], True),
    "paper": ("accuracy", [GRAPH, "Reliability", SEARCH], False),
    "forecast": ("precision_at", ["Period by period", LIST, CURVE, TYPES], True),
    "links": ("recall_at", [], True),
    "edges": ("mae", [SCATTER, SEARCH, TYPES], True),
}
JARGON = r"--[a-z]|=[ )].*Python|(?i:log.odds|logit|expert|\bhops?\b|held.out|precision|recall|AUC)"
WIDTHS = 360, 1100
# A page of the test's own, which looks into the reports once the browser has laid them out.
PROBE = """<script>onload = () => document.body.textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll('iframe')].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const texts = selector => all(selector).map(each => each.innerText);
    const box = each => each.getBoundingClientRect();
    const outside = text => {
      const [inner, outer] = [text, text.closest('svg')].map(box);
      return inner.left < outer.left - 1 || inner.right > outer.right + 1;
    };
    return [frame.id, {
      title: page.title,
      text: page.body.innerText,
      active: all('script, img, link, [src], [href]').length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      drawings: all('svg').map(each => [each.ariaLabel, box(each).height]),
      cut_off: all('text').filter(outside).map(each => each.textContent),
      leading: texts('.tiles div:first-child *'),
      ink: getComputedStyle(all('.tiles div')[0]).color,
      warnings: texts('.warning'),
      last: texts('.details')[0],
      top: all('.top tr').map(row => [...row.cells].map(cell => cell.innerText)),
      circles: all('.graph circle').length,
    }];
  })))</script>"""


def ask(answer, edges=EDGES, **options):
    names = pl.format("<u>{}", "person").alias("<i>who")
    nodes = asking(CUSTOMERS, answer, 100).hstack(CUSTOMERS.select(names))
    return gg.predict(edges, nodes=nodes, label="label", names="<i>who", effort="fast", **options)


@pytest.fixture(scope="module")
def results():
    graph = nx.planted_partition_graph(3, 30, 0.3, 0.03, seed=0)
    labels = {f"<b>{node}": HOSTILE[node // 30] for node in range(0, 90, 2)} | {"<b>0": HOSTILE[1]}
    nx.set_node_attributes(graph := nx.relabel_nodes(graph, "<b>{}".format), labels, "<i>kind")
    model = gg.fit(EDGES, nodes=asking(CUSTOMERS, "segment", 100), effort="fast")
    other_edges, others = shop(150, seed=1)
    store = tasks.shop(300, known=0.6).tables
    tables = {name.replace("products", "<s>items"): table for name, table in store.items()}
    orders = store["orders"].select(
        "customer_id", "product_id", size=(pl.col("product_id") * pl.col("quantity")).sqrt()
    )
    orders = orders[:600].with_columns(pl.when(pl.int_range(600) % 5 > 0).then("size"))
    return {
        "classes": gg.predict(graph, "<i>kind", ignore=["block"], effort="fast"),
        "ranking": ask("fraud", positive="yes"),
        "positives": ask("caught", positive="yes"),
        "numbers": ask("spend", coverage=0.9),
        "tags": ask("likes"),
        "table": ask("spend", None),
        "related": gg.predict(
            gg.Tables(tables, keys={"orders.product_id": "<s>items.id"}),
            "customers.fraud",
            positive=1,
            ignore="value",
            names="name",
            effort="fast",
        ),
        "saved": model.predict(EDGES, nodes=asking(CUSTOMERS)),
        "only": model.predict(EDGES, nodes=asking(CUSTOMERS), only=range(0, 200, 5)),
        "unchecked": model.predict(other_edges, nodes=asking(others)),
        "paper": gg.predict(EDGES, nodes=asking(CUSTOMERS, "segment", 100), method="goblin"),
        "forecast": gg.forecast(
            gg.Tables(store),
            each="customers",
            outcome="COUNT(orders.*) = 0",
            horizon="60d",
            as_of="2025-03-01",
            ignore=["fraud", "value"],
            effort="fast",
        ),
        "links": gg.predict_links(orders.drop("size"), bipartite=True, top=5),
        "edges": gg.predict(orders, label="size", on="edges", bipartite=True, effort="fast"),
    }


@pytest.fixture(scope="module")
def seen(results, tmp_path_factory):
    """What one start of the browser saw of each kind of report, at each width."""
    if BROWSER is None:
        pytest.skip("needs Chromium on PATH")
    folder, frames = tmp_path_factory.mktemp("reports"), []
    for kind, result in results.items():
        result.report(folder / f"{kind}.html")
        frames += [f'<iframe id="{kind} {w}" src="{kind}.html" width={w}></iframe>' for w in WIDTHS]
    (folder / "probe.html").write_text(PROBE + "".join(frames))
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --allow-file-access-from-files"""
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    line = [BROWSER, *flags.split(), *as_root, f"--user-data-dir={folder / 'profile'}"]
    dom = subprocess.run(
        [*line, (folder / "probe.html").as_uri()], capture_output=True, timeout=300
    )
    return json.loads(unescape(re.search("<body>(.*)</body>", dom.stdout.decode())[1]))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_browser_shows_each_kind_of_report(kind, width, results, seen):
    page, result = seen[f"{kind} {width}"], results[kind]
    (leading, drawings, explained), summary = KINDS[kind], result.summary()
    assert (page["active"], page["overflow"], page["cut_off"]) == (0, 0, [])
    assert not re.search(r"\b(nan|inf|None)\b", page["text"])

    name = next(name for name in result.metrics if name.startswith(leading))
    assert page["leading"][0] == rough(name, result.metrics[name].value)
    assert page["ink"] == "rgb(255, 255, 255)"
    assert bool(page["warnings"]) >= bool(summary["warnings"])
    assert all(warning in page["last"] for warning in summary["warnings"])

    for (title, height), start in zip(page["drawings"], drawings, strict=True):
        assert title.startswith(start)
        assert height > min(width / 4, 100)
    header, *rows = page["top"]
    assert len(rows) == 10
    assert (header[-1] == "Why") == explained
    assert all(row[-1] for row in rows)


@pytest.mark.parametrize("kind", [*KINDS, "unchecked"])
def test_only_the_last_section_has_flags_log_odds_or_experts(kind, results, seen):
    first, last = seen[f"{kind} 1100"]["text"].split("For the analyst")
    assert not re.findall(JARGON, first)
    assert ("Experts" in last) == (kind != "links")
    assert ("node" in first) == (results[kind].summary()["noun"] == "nodes")


def test_no_kind_of_warning_is_told_to_the_reader_in_jargon():
    assert not re.findall(JARGON, " ".join(each.meaning for each in Concern))


def cells(page, table):
    """The text of each cell of the table with that class, but for its header."""
    rows = re.search(f'<table class="{table}">(.*?)</table>', page, re.DOTALL)[1].split("<tr")[2:]
    found = [re.findall("<td.*?>(.*?)</td>", row, re.DOTALL) for row in rows]
    return [[unescape(re.sub("<.*?>", "", cell)).strip() for cell in row] for row in found]


def amount(cell):
    return float(re.sub("[<>%,]", "", cell) or 0)


def headline(page):
    return unescape(re.search('class="tiles">.*?<b>(.*?)</b>', page, re.DOTALL)[1])


def with_estimates(result, **values):
    """As where the rows to predict are much harder than the labelled ones."""
    assessment = result._findings.assessment
    estimates = {
        name: next(((v, v, v) for start, v in values.items() if name.startswith(start)), each)
        for name, each in assessment.estimates.items()
    }
    return gg.Result(
        replace(result._findings, assessment=replace(assessment, estimates=estimates)), [], None
    )


@pytest.mark.parametrize("accuracy", [None, 0.73])
@pytest.mark.parametrize("kind", ["classes", "saved", "paper"])
def test_the_classes_tables_add_up_to_the_headline(kind, accuracy, results):
    result = with_estimates(results[kind], accuracy=accuracy) if accuracy else results[kind]
    page = result._repr_html_()
    *classes, total = cells(page, "classes")
    assert total[-1] == headline(page)
    for rows in (classes, cells(page, "confidence")):
        counts, right = np.array([list(map(amount, row[-2:])) for row in rows]).T
        assert counts.sum() == np.count_nonzero(~result.known)
        assert counts @ right / counts.sum() == pytest.approx(
            100 * result.estimated_accuracy, abs=1
        )


@pytest.mark.parametrize("harder", [{}, {"precision_at": 0.3, "recall_at": 0.2}])
@pytest.mark.parametrize("kind", ["ranking", "positives", "related", "forecast"])
def test_the_rankings_table_passes_through_the_headline(kind, harder, results):
    result = with_estimates(results[kind], **harder)
    page, names = result._repr_html_(), [name for name in result.metrics if "_at_" in name]
    rows = {int(amount(row[0].split()[2])): row[1:] for row in cells(page, "stops")}
    at_top = rows[int(names[0].split("_")[-1])]
    assert at_top == [rough(name, result.metrics[name].value) for name in names]
    assert at_top[0] == headline(page)
    assert result.summary()["ranking"]["flagged"] in rows
    recalls = [amount(row[-1]) for row in rows.values()]
    assert recalls == sorted(recalls)


@pytest.mark.parametrize("harder", [{}, {"mae": 500.0}])
@pytest.mark.parametrize("kind", ["numbers", "table", "edges"])
def test_the_bands_errors_add_up_to_the_headline(kind, harder, results):
    page = with_estimates(results[kind], **harder)._repr_html_()
    shares, *_, errors = np.array([list(map(amount, row)) for row in cells(page, "bands")]).T
    assert np.average(errors, weights=shares) == pytest.approx(amount(headline(page)), rel=0.02)


def test_an_estimate_for_all_rows_is_not_split_over_a_few(seen):
    text = seen["only 1100"]["text"]
    assert "not for these alone" in text
    assert not re.search("By confidence|cluster|label next", text)


def test_rows_go_by_their_tables_own_names_unasked(results, seen):
    assert all(
        re.match(r"Customer (\d+) \(\1\)$", row[0]) for row in seen["forecast 1100"]["top"][1:]
    )
    assert re.search(r"\nCustomer (\d+) \(\1\) ", str(results["forecast"]))


def test_an_edge_is_listed_by_its_ends(seen):
    assert all(re.match(r"\d+ → \d+ \(\d+\)$", row[0]) for row in seen["edges 1100"]["top"][1:])


def test_users_text_stays_text(seen):
    page = seen["classes 1100"]
    assert all(text in page["text"] for text in (*HOSTILE[:2], "<b>0"))
    assert (page["title"], page["circles"]) == ("The “<i>kind” of each node", 90)
    assert "<s>items" in seen["related 1100"]["text"]


def test_the_top_of_a_ranking_is_listed_by_name(results, seen):
    table = results["ranking"].to_frame(library="polars").filter(~pl.col("known")).head(10)
    header, *rows = seen["ranking 1100"]["top"]
    assert header == ["Node", "Chance", "Why"]
    assert [row[0] for row in rows] == [f"<u>Person {node} ({node})" for node in table["node"]]
    assert [row[1] for row in rows] == [rough("", score) for score in table["score"]]
    for node, row in zip(table["node"], rows, strict=True):
        reason = next(r for r in results["ranking"].explain(node).reasons if r.kind != "other")
        assert row[2].splitlines()[:2] == ["▲" if reason.size > 0 else "▼", reason.text]


def test_each_class_and_both_ends_of_a_number_are_among_the_top(results, seen):
    labels = {row[1].split()[0] for row in seen["saved 1100"]["top"][1:]}
    assert labels == {"books", "garden", "toys"}
    result, rows = results["table"], seen["table 1100"]["top"][1:]
    new = np.sort(result.labels[~result.known])[::-1]
    assert_allclose([float(row[1]) for row in rows], [*new[:5], *new[-5:]], rtol=1e-3)


@pytest.mark.parametrize("kind", ["positives", "unchecked"])
def test_doubtful_figures_come_with_a_warning(kind, seen):
    assert re.search("not probabilities|too few known", str(seen[f"{kind} 1100"]["warnings"]))


def test_the_notebook_view_is_an_escaped_fragment(results):
    view = results["classes"]._repr_html_()
    assert view.lstrip().startswith("<div")
    assert not re.search("<script|<img|<html|https?:", view)


def test_a_class_that_is_a_number_does_not_run_into_its_probability():
    labels = {node: node // 10 for node in range(20) if node % 5} | {1: 1}
    view = gg.predict(nx.ring_of_cliques(2, 10), labels, effort="fast")._repr_html_()
    cells = re.findall("<td>(.*?)</td>", view.split("Known answers to check")[1], re.DOTALL)
    node, known, _ = ("".join(unescape(re.sub("<.*?>", "", cell)).split()) for cell in cells[:3])
    assert node == "1"
    assert re.fullmatch(r"1\(<?\d+%\)", known)


@pytest.mark.parametrize(
    ("graph", "labels", "options"),
    [
        (nx.path_graph(2), {0: "a", 1: "b"}, {}),
        (nx.empty_graph(5), {0: "a", 1: "b"}, {}),
        (nx.path_graph(6), {0: "a", 1: "a", 4: "b", 5: "b"}, {"positive": "a"}),
        (nx.path_graph(5), {0: 1e-30, 1: 1.5e-30, 4: 3e-30}, {}),
        (nx.path_graph(5), {0: ["a", "b"], 1: ["a"], 4: []}, {}),
        (nx.ring_of_cliques(12, 3), {node: f"c{node // 3}" for node in range(36) if node % 3}, {}),
    ],
    ids=["all labelled", "no edges", "a short ranking", "tiny numbers", "few tags", "many classes"],
)
def test_odd_jobs_get_a_sound_report(graph, labels, options):
    view = gg.predict(graph, labels, coverage=0.5, effort="fast", **options)._repr_html_()
    assert "What to label next" in view
    assert not re.search(r"\b(nan|inf|None)\b", view)


def test_the_curves_are_those_of_scikit_learn(results):
    from sklearn import metrics

    findings = results["ranking"]._findings
    held, truth = findings.assessment.held, findings.target.values == findings.target.positive
    given = truth, held.matrix[:, findings.target.positive]
    precision, recall, _ = metrics.precision_recall_curve(*given, sample_weight=held.weights)
    ((_, xs, ys),) = charts.precision_against_recall(findings).lines
    assert_allclose(xs, np.unique(recall))
    assert_allclose(ys[1:], [precision[np.isclose(recall, x)].max() for x in xs[1:]])


def test_the_tags_own_figures_average_to_the_leading_one(results):
    result = results["tags"]
    mean = np.mean([each.average_precision for each in breakdowns.by_tag(result._findings)])
    assert mean == pytest.approx(result.metrics["macro_average_precision"].value)


@pytest.mark.parametrize("values", [[0, 1], [-3e-9, 7e-9], [1e6, 1e6 + 3], [5, 5], [-2e200, 1e200]])
def test_ticks_enclose_the_values_and_read_back(values):
    axis = charts.Axis.around("", values)
    assert axis.values[0] <= values[0] <= values[1] <= axis.values[-1]
    assert 2 <= len(set(axis.labels)) == len(axis.labels) <= 7
    assert_allclose([float(label.replace(",", "")) for label in axis.labels], axis.values)


def test_the_schema_marks_the_relations_that_were_read(results):
    boxes, (line,), _ = diagram.of(results["related"]._findings)
    assert [(box.name, box.size) for box in boxes] == [("customers", 300), ("<s>items", 60)]
    assert (line.relations, line.is_used) == (["orders"], True)


def test_the_answers_colour_the_picture_but_do_not_move_it(results):
    findings = results["saved"]._findings
    shuffled = np.random.default_rng(0).permutation(findings.inference.predictions)
    other = replace(findings, inference=replace(findings.inference, predictions=shuffled))
    first, second = picture.of(findings), picture.of(other)
    assert [dot.colour for dot in first.nodes] != [dot.colour for dot in second.nodes]
    assert_array_equal(first.edges, second.edges)


def test_a_sample_of_a_large_graph_keeps_edges_and_its_layout_keeps_them_short():
    links = nx.to_scipy_sparse_array(nx.grid_2d_graph(100, 100), dtype=np.float32)
    random = np.random.default_rng(0)
    nodes = sample_nodes(links, 200, random)
    links = links[nodes][:, nodes]
    points = positions(links, random)
    sources, targets = links.nonzero()
    assert 200 <= len(nodes) < min(220, len(sources) / 2)
    assert (
        np.linalg.norm(points[sources] - points[targets], axis=1).mean() < pdist(points).mean() / 5
    )
