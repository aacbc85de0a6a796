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
from graphgoblin.report import breakdowns, charts, diagram, picture
from graphgoblin.report.layout import positions, sample_nodes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
HOSTILE = ["<script>document.title='ran'</script>", '"><img src=x>&amp;', "Très " * 60]
EDGES, CUSTOMERS = shop(200)
CUSTOMERS = CUSTOMERS.with_columns(caught=pl.when(pl.col("fraud") == "yes").then("fraud"))
GRAPH, SEARCH, TYPES = "The graph", "Score against range", "How the data is linked"
CURVES = ["Precision against recall", "Down the list"]
# kind: (the leading figure, the drawings in order, whether the top findings have reasons)
KINDS = {
    "classes": ("estimated accuracy", [GRAPH, "Reliability", SEARCH], True),
    "ranking": ("estimated average precision", [GRAPH, *CURVES], True),
    "positives": ("estimated AUC against unlabelled nodes", [GRAPH, CURVES[1]], True),
    "numbers": ("estimated R²", [GRAPH, "Predicted against true", SEARCH], True),
    "tags": ("estimated macro average precision", [GRAPH, "Reliability", SEARCH], True),
    "table": ("estimated R²", ["Predicted against true"], True),
    "related": ("estimated average precision", [*CURVES, TYPES], True),
    "saved": ("estimated accuracy on the fitted graph", [GRAPH, "Reliability"], True),
    "paper": ("estimated accuracy", [GRAPH, "Reliability", SEARCH], False),
}
WIDTHS = 420, 1100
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
      warnings: all('.warning').map(each => [each.innerText, box(each).top]),
      first_card: box(all('section')[0]).top,
      top: all('.top tr').map(row => [...row.cells].map(cell => cell.innerText)),
      circles: all('.graph circle').length,
      confused: texts('.confusion td').reduce((sum, cell) => sum + Number(cell), 0),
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
    tables = tasks.shop(300, known=0.6).tables
    tables = {name.replace("products", "<s>items"): table for name, table in tables.items()}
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
        "unchecked": model.predict(other_edges, nodes=asking(others)),
        "paper": gg.predict(EDGES, nodes=asking(CUSTOMERS, "segment", 100), method="goblin"),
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

    value = next(iter(result.metrics.values())).value
    assert page["leading"][:2] == [f"{value:.3f}" if "R²" in leading else f"{value:.1%}", leading]
    assert page["ink"] == "rgb(255, 255, 255)"
    assert [text for text, _ in page["warnings"]] == [f"Warning. {w}" for w in summary["warnings"]]
    assert all(top < page["first_card"] for _, top in page["warnings"])

    for (title, height), start in zip(page["drawings"], drawings, strict=True):
        assert title.startswith(start)
        assert height > 100
    header, *rows = page["top"]
    assert len(rows) == 10
    assert (header[-1] == "Why") == explained
    assert all(row[-1] for row in rows)


def test_users_text_stays_text(seen):
    page = seen["classes 1100"]
    assert all(text in page["text"] for text in (*HOSTILE[:2], "<b>0"))
    assert (page["title"], page["circles"], page["confused"]) == (
        "Predictions of “<i>kind”",
        90,
        45,
    )
    assert "customers → <s>items" in seen["related 1100"]["text"]


def test_the_top_of_a_ranking_is_listed_under_the_column_of_names(results, seen):
    table = results["ranking"].to_frame(library="polars").filter(~pl.col("known")).head(10)
    header, *rows = seen["ranking 1100"]["top"]
    assert header == ["<i>who", "Score", "Why"]
    assert [row[0] for row in rows] == [f"<u>Person {node} ({node})" for node in table["node"]]
    assert_allclose([float(row[1]) for row in rows], table["score"], rtol=6e-3)
    for node, row in zip(table["node"], rows, strict=True):
        reason = next(r for r in results["ranking"].explain(node).reasons if r.kind != "other")
        size, text = row[2].splitlines()[:2]
        assert float(size.replace("−", "-")) == pytest.approx(reason.size, abs=0.006)
        assert text.startswith(reason.text)


def test_each_class_and_both_ends_of_a_number_are_among_the_top(results, seen):
    labels = {row[1].split()[0] for row in seen["saved 1100"]["top"][1:]}
    assert labels == {"books", "garden", "toys"}
    result, rows = results["table"], seen["table 1100"]["top"][1:]
    new = np.sort(result.labels[~result.known])[::-1]
    assert_allclose([float(row[1]) for row in rows], [*new[:5], *new[-5:]], rtol=1e-3)


@pytest.mark.parametrize("kind", ["positives", "unchecked"])
def test_doubtful_figures_come_with_a_warning(kind, seen):
    assert re.search("not probabilities|too few labels", str(seen[f"{kind} 1100"]["warnings"]))


def test_the_notebook_view_is_an_escaped_fragment(results):
    view = results["classes"]._repr_html_()
    assert view.lstrip().startswith("<div")
    assert not re.search("<script|<img|<html|https?:", view)


def test_a_class_that_is_a_number_does_not_run_into_its_probability():
    labels = {node: node // 10 for node in range(20) if node % 5} | {1: 1}
    view = gg.predict(nx.ring_of_cliques(2, 10), labels, effort="fast")._repr_html_()
    cells = re.findall("<td>(.*?)</td>", view.split("Suspect labels")[1], re.DOTALL)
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


def test_the_schema_carries_the_weight_of_the_paths(results):
    findings = results["related"]._findings
    weights = {path.name: path.weight for path in diagram.paths(findings.inference)}
    alone = [each for each in findings.inference.experts if each.name in weights]
    assert alone
    assert all(weights[each.name] >= each.weight for each in alone)
    boxes, (line,), _ = diagram.of(findings)
    assert [(box.name, box.size) for box in boxes] == [("customers", 300), ("<s>items", 60)]
    assert line.relations == ["orders"]
    assert 0.5 < line.weight == pytest.approx(sum(weights.values()))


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
