import json
import os
import re
import shutil
import subprocess
from html import unescape

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import graphgoblin as gg
from graphgoblin.report.layout import positions, sample_nodes

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
CLASSES = ["<script>document.title='ran'</script>", '"><img src=x>&amp;', "Très " * 60]
HEADINGS = [
    "The graph by class",
    "Confusion matrix",
    "Reliability curve",
    "Suspect labels",
    "What to label next",
    "Score against range",
    "Experts in the mixture",
]
# A page of the test's own, which looks into the report once the browser has laid it out.
PROBE = """<iframe src="report.html" width="{width}" height="600" onload="
  const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({{
    title: page.title,
    text: page.body.innerText,
    active: all('script, img, link, [src], [href]').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    figures: all('svg').map(figure => figure.getBoundingClientRect().height),
    circles: all('svg')[0].querySelectorAll('circle').length,
    confused: all('.confusion td').reduce((sum, cell) => sum + Number(cell.textContent), 0),
    tile: getComputedStyle(all('.tiles div')[0]).color,
  }})"></iframe>"""


@pytest.fixture(scope="module")
def result():
    graph = nx.planted_partition_graph(3, 30, 0.3, 0.03, seed=0)
    labels = {f"<b>{node}": CLASSES[node // 30] for node in range(0, 90, 2)} | {"<b>0": CLASSES[1]}
    nx.set_node_attributes(graph := nx.relabel_nodes(graph, "<b>{}".format), labels, "<i>kind")
    return gg.predict(graph, "<i>kind", ignore=["block"])


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
@pytest.mark.parametrize("width", [420, 1100])
def test_a_browser_shows_the_whole_report_with_users_text_as_text(result, width, tmp_path):
    result.report(tmp_path / "report.html")
    (tmp_path / "probe.html").write_text(PROBE.format(width=width))
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --allow-file-access-from-files"""
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    line = [BROWSER, *flags.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run(
        [*line, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120
    )
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom.stdout.decode())[1]))
    for text in (*HEADINGS, *CLASSES[:2], "<b>0", f"{result.estimated_accuracy:.1%}"):
        assert text in seen["text"]
    assert (seen["title"], seen["active"], seen["overflow"]) == ("Predictions of “<i>kind”", 0, 0)
    assert (seen["circles"], seen["confused"], seen["tile"]) == (90, 45, "rgb(255, 255, 255)")
    assert len(seen["figures"]) == 3
    assert min(seen["figures"]) > 150


def test_the_notebook_view_is_an_escaped_fragment(result):
    view = result._repr_html_()
    assert view.startswith("<div")
    assert all(heading in view for heading in HEADINGS)
    assert not re.search("<script|<img|<html|https?:", view)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("graph", "labels"),
    [
        (nx.path_graph(2), {0: "a", 1: "b"}),
        (nx.empty_graph(5), {0: "a", 1: "b"}),
        (nx.ring_of_cliques(30, 4), {node: f"c{node // 4}" for node in range(120) if node % 4}),
    ],
    ids=["all labelled", "no edges", "many classes"],
)
def test_odd_graphs_get_a_sound_report(graph, labels):
    view = gg.predict(graph, labels, coverage=0.5)._repr_html_()
    assert all(heading in view for heading in HEADINGS)
    assert not re.search(r"\b(nan|inf)\b", view)


def test_a_sample_of_a_large_graph_keeps_edges_and_its_layout_keeps_them_short():
    links = nx.to_scipy_sparse_array(nx.grid_2d_graph(100, 100), dtype=np.float32)
    random = np.random.default_rng(0)
    nodes = sample_nodes(links, 200, random)
    links = links[nodes][:, nodes]
    points = positions(links, np.zeros(len(nodes), int), random)
    sources, targets = links.nonzero()
    assert 200 <= len(nodes) < min(220, len(sources) / 2)
    assert (
        np.linalg.norm(points[sources] - points[targets], axis=1).mean() < pdist(points).mean() / 5
    )
