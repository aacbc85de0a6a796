"""Rows that are no nodes where no edges show them up, and names that Polars takes for patterns."""

import polars as pl
import pytest
from io_support import NUMBERS, edges_of, features_of, labels_of, load, save, shop

from graphgoblin import io
from graphgoblin.io import Tables

HEAD = "id,mass,kind,label\n"
ROWS = "".join(f"p{n},{n * 3 % 7}.5,{'abc'[n % 3]}x,{'uv'[n % 2]}\n" for n in range(12))
IDS = {f"p{n}" for n in range(12)}


@pytest.mark.parametrize(
    "text",
    [
        HEAD + ROWS,
        HEAD + ROWS + "Total,40,,\n",
        HEAD + ",kg,,\n" + ROWS,
        HEAD + ROWS + "```\n",
        "\n```csv\n" + HEAD + ROWS + "```\n",
        "~~~\n" + HEAD + ROWS + "~~~\n",
        "Here it is:\n```csv\n" + HEAD + ROWS + "```\nKind regards\n",
    ],
)
def test_what_plainly_surrounds_a_table_is_skipped(tmp_path, text):
    dataset = load(None, nodes=save(tmp_path / "t.csv", text))
    assert (set(dataset.nodes), dataset.warnings) == (IDS, ())


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (ROWS + "Total,40 kg,12 rows,\n", "totals"),
        (ROWS + "TOTAL (12),1,,\n", "totals"),
        (ROWS + "Mean,3.3,,\n", "totals"),
        (ROWS + ",43,,\n", "totals"),
        ("text,kg,text,text\n" + ROWS, "units"),
        ("-,kg,-,-\n" + ROWS, "units"),
    ],
)
def test_a_row_of_units_or_totals_is_skipped_in_a_frame_too(tmp_path, text, kind):
    path = save(tmp_path / "t.csv", HEAD + text)
    for table in (path, pl.read_csv(path)):
        dataset = load(None, nodes=table)
        assert (set(dataset.nodes), dataset.warnings) == (IDS, ())
        assert f"row of {kind}" in dataset.notes[0]


@pytest.mark.parametrize("name", ["^a.*$", "^(a$", "*"])
def test_a_name_is_never_a_pattern(name):
    edges, nodes = shop(NUMBERS)
    expected = load(edges, nodes=nodes, ignore=("spend",))
    for column, options in (
        ("spend", {"ignore": (name,)}),
        ("label", {"label": name, "ignore": ("spend",)}),
    ):
        renamed = nodes.rename({column: name})
        dataset = load(edges, nodes=renamed, **options)
        assert labels_of(dataset) == labels_of(expected)
        assert (features_of(dataset) == features_of(expected)).all()
        assert name in renamed.columns
    tables = {"nodes": nodes.rename({"age": name}), "links": edges.rename({"source": name})}
    dataset = load(
        Tables(tables, {f"links.{name}": "nodes", "links.target": "nodes"}), "nodes.label"
    )
    assert dataset.task.graph.edge_count == expected.task.graph.edge_count


@pytest.mark.parametrize("first", ["city", "label"])
def test_a_few_new_rows_keep_a_models_columns(first):
    nodes = (
        shop(NUMBERS)[1].select("city", "age", "spend", "label").select(first, pl.exclude(first))
    )
    fitted = load(None, nodes=nodes, coordinates=("age", "spend"))
    for new in (nodes[1:2], nodes[1:2].with_columns(spend=None)):
        later = io.load(None, options=io.ReadOptions(nodes=new), encoding=fitted.encoding)
        assert labels_of(later) == {0: "silver"}
        assert features_of(later).shape == (1, features_of(fitted).shape[1])


@pytest.mark.parametrize("fitted_with_edges", [False, True])
def test_near_links_keep_the_part_that_they_had_in_the_fit(fitted_with_edges):
    edges, nodes = shop(NUMBERS)
    first, second = (edges, None) if fitted_with_edges else (None, edges)
    fitted = load(first, nodes=nodes, coordinates=("age", "spend"))
    later = io.load(second, options=io.ReadOptions(nodes=nodes), encoding=fitted.encoding)
    if fitted_with_edges:
        (_, before), (_, after) = (each.task.database.relations for each in (fitted, later))
        assert (after.ends.tolist(), later.task.graph.edge_count) == (before.ends.tolist(), 0)
    else:
        assert (edges_of(later), later.task.database.is_plain) == (edges_of(fitted), True)
        assert "the edges were left out" in later.warnings[0]
