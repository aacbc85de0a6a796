"""Delimited text, as people and spreadsheets save it, reads as the clean file does."""

import csv
import gzip
import re
from io import StringIO

import pytest
from io_support import NAMES, NUMBERS, content_of, edges_of, labels_of, load, save, shop, uses_of


def written(rows, **dialect):
    text = StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def decimal_commas(rows):
    def german(cell):
        return f"{cell:,.2f}".translate(str.maketrans(",.", ".,"))

    return [[german(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]


def padded(rows):
    return [[f" {cell} " if cell is not None else None for cell in row] for row in rows]


def blank(rows, first=None):
    return [first] + [None] * (len(rows[0]) - 1)


SAVED = {
    "byte-order mark": lambda rows: "\ufeff" + written(rows),
    "CRLF": lambda rows: written(rows, lineterminator="\r\n"),
    "CR": lambda rows: written(rows, lineterminator="\r"),
    "no last line end": lambda rows: written(rows)[:-1],
    "tabs": lambda rows: written(rows, delimiter="\t"),
    "bars": lambda rows: written(rows, delimiter="|"),
    "decimal commas": lambda rows: written(decimal_commas(rows), delimiter=";"),
    "hint for Excel": lambda rows: "sep=;\n" + written(rows, delimiter=";"),
    "all quoted": lambda rows: written(rows, quoting=csv.QUOTE_ALL),
    "padded": lambda rows: written(padded(rows)),
    "space before quotes": lambda rows: re.sub(r',(?=")', ", ", written(rows)),
    "trailing separators": lambda rows: written([[*row, None, None] for row in rows]),
    "empty first column": lambda rows: written([[None, *row] for row in rows]),
    "empty rows": lambda rows: written([*rows[:3], [], blank(rows), *rows[3:], blank(rows), []]),
    "title": lambda rows: written([["Customers in March"], [], *rows]),
    "title of one word": lambda rows: written([blank(rows, "Customers"), blank(rows), *rows]),
    "details": lambda rows: written([["Exported by", "Kim"], ["Rows", len(rows)], [], *rows]),
    "comments": lambda rows: f"# One, two\n% three\n{written(rows[:4])}# four\n{written(rows[4:])}",
    "header in capitals": lambda rows: written(
        [[f"{name.upper()} " for name in rows[0]], *rows[1:]]
    ),
    "header in a comment": lambda rows: "# " + written(rows),
    "header repeated": lambda rows: written([*rows[:9], rows[0], *rows[9:]]),
    "pandas index": lambda rows: written(
        [[place - 1 if place else None, *row] for place, row in enumerate(rows)]
    ),
    "rows reversed": lambda rows: written([rows[0], *rows[:0:-1]]),
    "columns reversed": lambda rows: written([row[::-1] for row in rows]),
}


@pytest.mark.parametrize("ids", [NAMES, NUMBERS], ids=["names", "numbers"])
@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, way, ids):
    edges, nodes = tables = shop(list(map(str, ids)))
    paths = [
        save(tmp_path / f"{place}.csv", SAVED[way]([table.columns, *table.rows()]))
        for place, table in enumerate(tables)
    ]
    dataset = load(paths[0], nodes=paths[1])
    assert content_of(dataset) == content_of(load(edges, nodes=nodes))
    assert not dataset.warnings


@pytest.mark.parametrize("ids", [NAMES, NUMBERS], ids=["names", "numbers"])
@pytest.mark.parametrize("above", ["", "Friends in March\n\n", "Friends in March,\n,\n"])
def test_files_need_no_header(tmp_path, ids, above):
    edges, nodes = shop(list(map(str, ids)))
    tables = edges.drop("weight"), nodes["id", "label"]
    paths = [
        save(tmp_path / f"{place}.csv", above + written(table.rows()))
        for place, table in enumerate(tables)
    ]
    assert content_of(load(*paths)) == content_of(load(*tables))


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n",
        "  1   2\n  2\t3  \n",
        "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "% sym unweighted\n% 2 3 3\n1 2 \n2 3 \n",
        "#comment\n1,2\n//  another\n2,3\n",
        "Friends of the shop\n1 2\n2 3\n",
        "Friends\n1,2\n2,3\n",
        "1 2 {}\n2 3 {}\n",
        "id1,id2\n1,2\n2,3\n",
        "node_id\tnode_id\n1\t2\n2\t3\n",
        ",0,1\n0,1,2\n1,2,3\n",
        '"from" "to"\n"7" 1 2\n"8" 2 3\n',
        "Source,Target,Type,Id,Label\n1,2,Undirected,0,\n2,3,Undirected,1,\n",
        "node_1,node_2,rating\n1,2,1\n2,3,2\n",
    ],
)
def test_edge_lists_of_other_programs(tmp_path, text):
    dataset = load(save(tmp_path / "edges.txt", text), {1: "x", 3: "y"})
    assert edges_of(dataset) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize("text", ["1 2 2\n2 3 1\n", "1;2;3,0\n2;3;1,5\n"])
def test_a_third_column_of_numbers_is_the_weight_unless_ignored(tmp_path, text):
    given = save(tmp_path / "edges.txt", text), {1: "x", 3: "y"}
    assert edges_of(load(*given)) == {("1", "2"): 1, ("2", "3"): 0.5}
    assert "was read as weights" in load(*given).notes[0]
    assert not load(*given, ignore=["weight"]).task.graph.weighted


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_can_be_named(tmp_path, encoding):
    path = save(tmp_path / "edges.txt", "from\tto\r\nZoë\tJosé\r\n".encode(encoding))
    dataset = load(path, {"Zoë": 1, "José": 2}, encoding=encoding)
    assert dataset.nodes.tolist() == ["José", "Zoë"]


def test_gzip_and_an_ending_in_capitals(tmp_path):
    path = save(tmp_path / "EDGES.CSV.GZ", gzip.compress(b"a,b\nb,c\n"))
    assert list(edges_of(load(path, {"a": 1, "c": 2}))) == [("a", "b"), ("b", "c")]


def test_quoted_text_keeps_separators_line_breaks_and_marks_of_comments(tmp_path):
    ids = ["a,b", 'say "x"', "one\n# two", "#tag"]
    path = save(tmp_path / "edges.csv", written([("from", "to"), ids[:2], ids[2:], ids[::-3]]))
    assert sorted(load(path, {"a,b": 1, "#tag": 2}).nodes) == sorted(ids)


def test_skipped_comments_are_told_and_doubtful_ones_warned_of(tmp_path):
    path = save(tmp_path / "edges.csv", "a,b\n# 1,c\nb,c\n#x,c\nc,d\nd,e\n")
    dataset = load(path, {"a": 1, "c": 2})
    assert dataset.notes == ("Skipped 1 comment line in edges.csv, such as '# 1,c'.",)
    assert "'#x,c' of edges.csv was read as a row" in dataset.warnings[0]


def test_a_doubtful_header_is_warned_of_and_can_be_overruled(tmp_path):
    given = save(tmp_path / "edges.csv", "Ann,Bob\nCy,Di\nDi,Ed\n"), {"Cy": 1, "Ed": 2}
    assert "--no-header" in load(*given).warnings[0]
    assert ("Ann", "Bob") in edges_of(load(*given, header=False))
    assert not load(*given, header=True).warnings


def test_a_first_row_is_not_a_header_because_its_id_is_unknown(tmp_path):
    edges = save(tmp_path / "edges.csv", "1,2\n2,3\n")
    dataset = load(edges, save(tmp_path / "labels.csv", "lost,red\n1,red\n3,blue\n"))
    assert uses_of(dataset)["2"] == "label"
    assert "such as 'lost'" in dataset.warnings[0]


def test_a_header_is_not_an_edge_because_a_category_has_its_name(tmp_path):
    edges = save(tmp_path / "edges.csv", "buyer,seller\na,b\nb,c\nc,d\nd,e\n")
    rows = zip("abcde", ["buyer", "seller", "buyer", "seller", "buyer"], strict=True)
    dataset = load(edges, save(tmp_path / "labels.csv", written([("id", "label"), *rows])))
    assert list(labels_of(dataset)) == dataset.nodes.tolist() == list("abcde")
