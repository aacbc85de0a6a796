"""A doubtful file gets a message that names the cause, and following its remedy mends it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from io_support import edges_of, labels_of, load, save

from graphgoblin import InputError

RING = [(node, node % 12 + 1) for node in range(1, 13)]
CHORDS = [(node, (node + 3) % 12 + 1) for node in range(1, 13)]
LABELS = {1: "x", 7: "y"}


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def pairs_of(dataset):
    return {frozenset(map(int, pair)) for pair in edges_of(dataset)}


def said(*given, notes=False, **options):
    try:
        dataset = load(*given, **options)
        return " ".join(dataset.warnings + dataset.notes * notes)
    except InputError as error:
        return str(error)


EVEN = [(*ring, chord[1]) for ring, chord in zip(RING, CHORDS, strict=True)]
ALL_PAIRS = [(*pair, int(pair in RING)) for pair in product(range(1, 13), repeat=2)]
# Each: the file, the cause, the remedy as it is said and as it is followed, and the true edges.
DOUBTS = [
    (lines(EVEN, " "), "adjacency list", "--format adjlist", {"format": "adjlist"}, RING + CHORDS),
    (
        lines(EVEN[:3] + RING[3:], " "),
        "adjacency list",
        "--format adjlist",
        {"format": "adjlist"},
        RING + CHORDS[:3],
    ),
    (
        lines([*RING[:11], (12, 1, 2, 3, 4, 5, 6)]),
        "adjacency list",
        "--format adjlist",
        {"format": "adjlist"},
        RING + [(12, node) for node in range(2, 7)],
    ),
    (lines([("a", "b", "tied"), *ALL_PAIRS]), "every pair", "--weight", {"weight": "tied"}, RING),
    (lines([(0, 1), *RING]), "pandas' numbering", "--header", {"header": True}, RING),
    (lines([(20, 12), *RING]), "counts of", "--no-header", {"header": False}, [(20, 12), *RING]),
    (
        lines([("pupil", "one", "two"), *EVEN]),
        "adjacency list",
        "--format adjlist --header",
        {"format": "adjlist", "header": True},
        RING + CHORDS,
    ),
    (
        lines([(u, "pp", v) for u, v in RING], " "),
        "kind of edge",
        "--format sif",
        {"format": "sif"},
        RING,
    ),
    (lines([(50, 70), *RING]), "holds counts", "--header", {"header": True}, RING),
    (lines(RING, "::"), "no edges", "--separator", {"separator": "::"}, RING),
    (
        lines([("user", "mentor"), *RING]),
        "different things",
        "--format edges",
        {"format": "edges"},
        RING,
    ),
]


@pytest.mark.parametrize(
    ("text", "cause", "remedy", "options", "expected"), DOUBTS, ids=[d[1] for d in DOUBTS]
)
def test_a_remedy_works(tmp_path, text, cause, remedy, options, expected):
    path = save(tmp_path / "graph.txt", text)
    assert cause in (message := said(path, LABELS, notes=True))
    assert remedy in message
    dataset = load(path, LABELS, **options)
    assert (pairs_of(dataset), dataset.warnings) == (set(map(frozenset, expected)), ())


def test_a_cross_table_is_a_matrix_although_its_rows_and_columns_differ():
    sources, targets = np.array([*RING[:11], *CHORDS[:6]]).T
    assert pairs_of(load(pd.crosstab(sources, targets), LABELS)) == set(
        map(frozenset, RING[:11] + CHORDS[:6])
    )


def test_ends_that_are_only_0_and_1_are_refused(tmp_path):
    assert "only 0 and 1" in said(save(tmp_path / "g.txt", lines(np.eye(9, 4, dtype=int))), LABELS)


def test_a_matrix_that_is_not_square(tmp_path):
    rows = [(node, *(int(node % step == 0) for step in (2, 3, 5))) for node in range(2, 14)]
    path = save(tmp_path / "graph.csv", lines([("pupil", "chess", "choir", "drama"), *rows]))
    assert "only 0 and 1" in (message := said(path, {2: "x", 3: "y"}, source=1, target=2))
    assert "--format matrix" in message
    assert {"2", "12"} <= set(load(path, {2: "x", 3: "y"}, format="matrix").nodes)


@pytest.mark.parametrize("gap", ["NA", "null", "nan", "\\N", "-1"])
def test_an_end_that_may_be_a_gap(tmp_path, gap):
    path = save(tmp_path / "graph.csv", lines([("from", "to"), *RING, (1, gap), (gap, 7)]))
    assert pairs_of(load(path, LABELS)) == set(map(frozenset, RING))
    assert "Left out 2 edges" in said(path, LABELS)
    assert gap in load(path, LABELS, nodes=save(tmp_path / "n.csv", f"id\n1\n2\n{gap}\n")).nodes


@pytest.mark.parametrize(
    "header",
    ["buyer_id,seller_id", "employee_id,manager_id", "paper,cited_paper", "id1,id2", "a,b"],
)
def test_two_columns_of_one_kind_get_no_warning(tmp_path, header):
    assert said(save(tmp_path / "graph.csv", f"{header}\n{lines(RING)}"), LABELS) == ""


def test_two_columns_of_ids_are_the_ends_beside_ratings(tmp_path):
    rows = [(100 + row, 1 + row % 7, 1 + row % 5) for row in range(60)]
    path = save(tmp_path / "graph.csv", lines([("userId", "movieId", "rating"), *rows]))
    assert pairs_of(load(path, LABELS)) == {frozenset(row[:2]) for row in rows}


@pytest.mark.parametrize("text", ["id,label\na,x\nb,y\nc,\n", "age,id,label\n5,a,x\n5,b,y\n7,c,\n"])
def test_a_table_of_nodes_given_as_the_graph(tmp_path, text):
    assert "--nodes and leave out GRAPH" in said(path := save(tmp_path / "nodes.csv", text))
    assert labels_of(load(None, nodes=path)) == {"a": "x", "b": "y"}


@pytest.mark.parametrize("spelling", ["{}.0", "{:.18e}", "{:.1e}"])
def test_whole_numbers_spelled_as_floats(tmp_path, spelling):
    floats = save(tmp_path / "f.txt", lines([map(spelling.format, pair) for pair in RING], " "))
    labels = save(tmp_path / "l.csv", lines((spelling.format(k), v) for k, v in LABELS.items()))
    whole = save(tmp_path / "w.txt", lines(RING))
    assert labels_of(load(floats, LABELS)) == labels_of(load(whole, labels)) == {"1": "x", "7": "y"}
    assert set(labels_of(load(floats, labels))) == set(map(spelling.format, LABELS))


def test_a_round_number_as_r_writes_it(tmp_path):
    path = save(tmp_path / "e.csv", "from,to\n99999,1e+05\n100000,100001\n")
    assert load(path, {99999: 1, 100000: 2}).nodes.tolist() == ["99999", "100000", "100001"]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("header", ["", "name,label\n"])
def test_rows_in_node_order(tmp_path, first, header):
    edges = save(tmp_path / "e.txt", lines(np.array(RING[::-1]) - 1 + first))
    rows = [(f"n{node}", node // 6)[not header :] for node in range(12)]
    dataset = load(edges, save(tmp_path / "l.txt", header + lines(rows)))
    assert labels_of(dataset) == {str(node + first): str(node // 6) for node in range(12)}
    assert f"first row is node {first}" in str(dataset.notes + dataset.warnings)


@pytest.mark.parametrize(
    "text",
    [
        "age,id,label\n#N/A,1,x\n20,2,\n21,3,\n#DIV/0!,7,y\n",
        "#Row\tGene\tlabel\n900\t1\tx\n901\t7\ty\n",
        "id,age,label\n,years,\n1,20,x\n2,21,\n7,22,y\n",
        "age,id,label\n#####,1,x\n20,2,\n#####,7,y\n",
        "gene status\n1 x\n7 y\n1 x\n",
        "id,spend,label\n1,5,x\n7,6,y\nGrand Total,11,\n",
        "label\tage\n1\tx\t20\n7\ty\t30\n",
        'id,text,label\n1,"a b\n# c d\ne f\ng h",x\n7,"a b\nc d\ne f\ng h",y\n',
        "id;text;label\n1;one, two, three;x\n7;four, five, six;y\n",
    ],
)
def test_awkward_tables_of_nodes(tmp_path, text):
    label = "status" if "status" in text else "label"
    dataset = load(
        save(tmp_path / "e.csv", lines(RING)), label, nodes=save(tmp_path / "n.txt", text)
    )
    assert (labels_of(dataset), len(dataset.nodes)) == ({"1": "x", "7": "y"}, 12)


def test_long_cells_of_many_lines_do_not_hide_the_separator(tmp_path):
    text = "the quick brown fox\n" * 3000
    pd.DataFrame({"id": range(1, 13), "text": text, "label": list("xy" * 6)}).to_csv(
        path := tmp_path / "n.csv", index=False
    )
    assert len(labels_of(load(RING, nodes=path))) == 12


def test_totals_and_units_in_a_table_without_a_graph(tmp_path):
    text = "size,rooms,label\n(m2),-,\n50.5,2,x\n71.5,3,y\n64,3,x\nTotal,8,\n"
    dataset = load(None, nodes=save(tmp_path / "n.csv", text))
    assert labels_of(dataset) == {0: "x", 1: "y", 2: "x"}


def test_a_separator_is_for_the_files_that_have_it(tmp_path):
    edges = save(tmp_path / "e.txt", "a,1 b,2\nb,2 c,3\n")
    dataset = load(edges, save(tmp_path / "l.txt", "a,1\tx\nc,3\ty\n"), separator="space")
    assert labels_of(dataset) == {"a,1": "x", "c,3": "y"}
