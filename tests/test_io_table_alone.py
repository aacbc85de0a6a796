"""Rows that are no nodes where no edges show them up, and names that Polars takes for patterns."""

import polars as pl
import pytest
from io_support import NUMBERS, features_of, labels_of, load, save, shop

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
def test_a_doubtful_first_or_last_row_gets_a_warning(tmp_path, text, kind):
    path = save(tmp_path / "t.csv", HEAD + text)
    for table in (path, pl.read_csv(path)):
        assert f"If it is a row of {kind}, remove it." in load(None, nodes=table).warnings[0]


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
