"""Bad input gets one `InputError`, with the file, an example and the remedy."""

import gzip
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
import scipy.io
from io_support import load, save, save_book
from scipy import sparse

from graphgoblin import InputError
from graphgoblin.io import Tables
from graphgoblin.io.limits import LIMITS

EDGES = "source,target\na,b\nb,c\nc,d\n"
LABELS = {"a": "x", "d": "y"}
MATRIX = sparse.eye_array(4, k=1)
ENDS = {0: "x", 3: "y"}


@pytest.fixture
def edges(tmp_path):
    return save(tmp_path / "edges.csv", EDGES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "edges.csv is empty"),
        (",,\n,,\n", "edges.csv is empty"),
        ("source,target\n", "no edges in edges.csv"),
        ("a::b\nb::d\n", "no edges in edges.csv.* comma, tab"),
        (EDGES + "d,\n", "an end is missing in 1 row, such as 'd', None"),
        (",b,0.5\na,b,1\nb,d,1\n", "an end is missing in 1 row"),
        (EDGES + "d,e,f\n", "the row 'd', 'e', 'f' has more fields than the header"),
        ("a,b\nb,c,d\nc,d\n", "too many fields in 1 row, such as 'b', 'c', 'd'"),
        (EDGES + 'd,"e\nf,g\n', "the line 'd,\"e' has a stray quote"),
        ("a,knows,b\nb,likes,c\nc,knows,d\n", "which two columns .* --source"),
        ("0,a,b\n1,b,c\n2,c,d\n", "which two columns"),
        (
            "from,to,weight\na,b,1\nb,d,-2\n",
            "edges.csv, the edge from 'b' to 'd' has the weight '-2'",
        ),
        ("from,to,weight\na,b,inf\nb,d,2\n", "has the weight 'inf', but weights must be finite"),
        ("from,to,weight\na,b,\nb,d,2\n", "has no weight.* --ignore"),
        ("from,to,weight 1,weight 2\na,d,1,2\n", "Both 'weight 1' and 'weight 2' .* --weight"),
        ("1,2\n2,3\n", "ids such as 'a' match no node of edges.csv, such as '1', '2'"),
        ("from,to\nZoë,a\n".encode("cp1252"), "Cannot read edges.csv as utf-8 .* --encoding"),
        (EDGES.encode("utf-16"), "Cannot read edges.csv as utf-8 .* --encoding"),
        (EDGES.encode("utf-16-le"), "is binary, or is not utf-8 .* --encoding"),
    ],
)
def test_bad_edges(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(save(tmp_path / "edges.csv", content), LABELS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\n", "no rows in nodes.csv"),
        ("id,label\na,\nb,\n", "No node has a label in the column 'label' of nodes.csv"),
        ("id,label\na,x\nb,x\n", "have the same class in the column 'label' of nodes.csv"),
        ("id,label\na,x\nb,y\na,y\n", "'a' has two different labels in nodes.csv: 'x' and 'y'"),
        (
            "id,label,age\na,x,1\nb,y,2\na,x,3\n",
            "'a' has two different rows .* 'age' is '1' and '3'",
        ),
        ("id,label\na,x\n,y\nb,y\n", "the row None, 'y' has no id"),
        (",y\na,x\nb,y\n", "the row None, 'y' has no id"),
        ("id,team,age\na,x,1\nb,y,2\n", "which column of nodes.csv holds the labels.* 'team'"),
        ("a,1,2\nb,2,1\n", "It has no header: give --label .* from 1 to 3"),
        ("id,label\nA,x\nB,y\n", "No column of nodes.csv matches .* 'A', 'x', .* 'a', 'b'"),
        ("id,boss_id,label\na,b,x\nb,c,y\nc,a,y\n", "Both 'id' and 'boss_id' could be .* --id"),
        ("id,code,label\na,b,x\nb,c,y\nc,d,y\nz,a,x\n", "Both 'code' and 'id' could be"),
    ],
)
def test_bad_nodes(edges, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(edges, nodes=save(tmp_path / "nodes.csv", content))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "team"}, "no file or column 'team' of labels for nodes.csv.* 'id', 'label'"),
        ({"id": "key"}, "no column 'key' .* --id .* 'id', 'label'"),
        ({"ignore": ["age"]}, "no column 'age' .* --ignore"),
        ({"ignore": [3]}, "no column 3 .* give 'weight' to --ignore"),
        ({"source": "start"}, "no column 'start' in edges.csv.* 'source', 'target'"),
        ({"source": 1, "target": 1}, "which two columns"),
        ({"weight": "km"}, "no column 'km' in edges.csv"),
        ({"encoding": "klingon"}, "as klingon text"),
        ({"labels": "labels.csv"}, "There is no file labels.csv"),
        ({"nodes": None}, "There are no labels.* --labels"),
    ],
)
def test_bad_options(edges, tmp_path, options, message):
    nodes = save(tmp_path / "nodes.csv", "id,label\na,x\nd,y\n")
    with pytest.raises(InputError, match=message):
        load(edges, **{"nodes": nodes} | options)


def numbered(first, size):
    return pl.DataFrame({"source": range(first, size - 1), "target": range(first + 1, size)})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((7, ENDS), "Cannot read edges from a int"),
        (([(0, 1), (2,)], ENDS), "not all pairs of nodes"),
        ((MATRIX, {"x", "y"}), "Cannot read labels from a set"),
        ((nx.Graph(), ENDS), "no nodes in the graph"),
        ((np.ones((4, 5)), ENDS), "must be square"),
        ((np.full((4, 4), "a"), ENDS), "The matrix in the graph holds <U1"),
        ((-MATRIX, ENDS), "In the graph: Edge weights must be finite and not negative"),
        ((nx.Graph([(0, 3, {"weight": np.nan})]), ENDS), "the edge from 0 to 3 has no weight"),
        ((MATRIX, "club"), "no file or column 'club'"),
        ((MATRIX, {}), "no rows in the labels"),
        ((MATRIX, {1: "x", 4: "y"}), "The id 4 in the labels matches no node.* from 0 to 3"),
        ((numbered(1, 5), pd.Series(list("xyxy"))), "from 0, and the other from 1"),
        ((numbered(0, 4), {0: "x", 9: "y"}), "the same class.* Left out 1 label"),
        (
            (MATRIX, np.ones((4, 4, 2))),
            r"shape \(4, 4, 2\) in the labels. Give one class for each node",
        ),
        ((numbered(0, 30), {node: f"n{node}" for node in range(30)}), "look like names"),
        ((MATRIX, ENDS, np.ones((3, 2))), "3 rows in the features, but 4 nodes in the graph"),
        ((MATRIX, ENDS, pd.DataFrame({"size": [0.5, 1.5]})), "of its 2 rows .* the 4 nodes"),
        ((MATRIX, ENDS, np.ones((4, 2, 2))), "Features must be a matrix of numbers"),
        ((MATRIX, ENDS, np.full((4, 2), np.inf)), "infinite"),
        ((MATRIX, ENDS, [[1], [2, 3], [], []]), "differ in length"),
        ((MATRIX, ENDS, pd.DataFrame({"rank": [3, 1, 2, 0]}, index=[1, 0, 2, 3])), "Both"),
        ((numbered(1, 5), {1: "x", 2: "y"}, np.eye(4)), "which node each of the 4 rows"),
    ],
)
def test_bad_objects(given, message):
    with pytest.raises(InputError, match=message):
        load(*given)


TABLE = [["a", "b"], ["b", "d"]]
BROKEN = {"adj_data": [1], "adj_indices": [9], "adj_indptr": [0, 1, 1], "adj_shape": [2, 2]}
VERSION_7_3 = b"MATLAB 7.3".ljust(124) + b"\0\x02IM"


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        *(
            (f"cut.{ending}", lambda path: save(path, "not that"), f"Cannot read cut.{ending}: ")
            for ending in [
                "csv.gz",
                "parquet",
                "xlsx",
                "json",
                "graphml",
                "gml",
                "mtx",
                "npz",
                "mat",
            ]
        ),
        ("a.zip", lambda path: save(path, "PK"), "Unpack it"),
        ("a.dot", lambda path: save(path, "graph {}"), "DOT: a format that is not read"),
        ("a.pt", lambda path: save(path, "PK"), "is a pickle"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), "Cannot read a.npy: Object arrays"),
        ("a.json", lambda path: save(path, "[1]"), "not all pairs of nodes"),
        ("a.mat", lambda path: save(path, VERSION_7_3), "Save it with the flag -v7"),
        (
            "a.mat",
            lambda path: scipy.io.savemat(path, {"p": np.eye(2), "q": np.eye(2)}),
            "'p', 'q'",
        ),
        ("a.npz", lambda path: np.savez(path, **BROKEN), "Cannot read a.npz: indices"),
        ("a.npz", lambda path: np.savez(path, edges=[[0, -1]]), "pairs of node numbers"),
        ("a.npz", lambda path: np.savez(path, edges=[[0, 2]], y=[0, 1]), "ends at node 2 of 2"),
        ("a.npz", lambda path: np.savez(path, edges=[[0, 1]], weight=[1, 2]), "for each edge"),
        ("a.xlsx", lambda path: save_book(path, May=TABLE, June=TABLE), "sheets: 'May', 'June'"),
        ("folder", lambda path: path.mkdir(), "a folder, but not one of Parquet parts"),
    ],
)
def test_bad_files(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name, LABELS)


def test_features_among_other_arrays_must_be_called_so(tmp_path):
    np.savez(tmp_path / "both.npz", p=np.eye(4), q=np.eye(4))
    with pytest.raises(InputError, match=r"has the arrays 'p', 'q'. Save the features alone"):
        load(MATRIX, ENDS, tmp_path / "both.npz")


def test_a_matrix_has_no_column_of_weights():
    with pytest.raises(InputError, match="Leave out --weight"):
        load(MATRIX, ENDS, weight="km")


def test_an_attribute_that_repeats_cannot_be_the_id(tmp_path):
    path = save(tmp_path / "a.gml", 'graph [ node [ id 0 town "x" ] node [ id 3 town "x" ] ]')
    with pytest.raises(InputError, match=r"'town' of a.gml is missing or repeated"):
        load(path, ENDS, id="town")


@pytest.mark.parametrize("unit", LIMITS)
def test_each_limit_refuses_with_its_remedy(monkeypatch, edges, tmp_path, unit):
    given = (
        edges,
        LABELS,
        pl.DataFrame({"id": list("abcd"), "p": [0.5, 1, 2, 4], "q": [3.0, 0.5, 1, 9]}),
    )
    if unit == "bytes of markup":
        given = save_book(tmp_path / "edges.xlsx", Sheet=TABLE), LABELS
    if unit == "bytes of arrays":
        np.save(tmp_path / "graph.npy", MATRIX.toarray())
        given = tmp_path / "graph.npy", ENDS
    options = {}
    if unit == "rows":
        given = Tables({"nodes": given[2]}), LABELS
    if unit in ("types", "relations"):
        typed = pl.DataFrame({"source": ["a", "d"], "target": ["x", "x"], "type": ["p", "q"]})
        kinds = pl.DataFrame({"id": list("adx"), "kind": list("uuv")})
        given, options = (
            (typed, {"a": 0, "d": 1}, kinds),
            {"node_type": "kind", "edge_type": "type"},
        )
    load(*given, **options)
    monkeypatch.setitem(LIMITS, unit, (1, "Use less."))
    with pytest.raises(InputError, match=f"more than 1 {unit} in .*, the limit. Use less"):
        load(*given, **options)


def test_a_small_file_cannot_unpack_past_the_limit(monkeypatch, tmp_path):
    monkeypatch.setitem(LIMITS, "bytes of text", (10_000, ""))
    with pytest.raises(InputError, match="more than 10,000 bytes of text"):
        load(save(tmp_path / "edges.csv.gz", gzip.compress(b"a,d\n" * 10_000)), LABELS)


@pytest.mark.parametrize(
    ("size", "unit"), [("9000000000 9000000000 1", "nodes"), ("4 4 9000000000", "edges")]
)
def test_a_declared_size_is_refused_before_it_is_allocated(tmp_path, size, unit):
    text = f"%%MatrixMarket matrix coordinate pattern general\n{size}\n1 2\n"
    with pytest.raises(InputError, match=f"{unit} in huge.mtx, the limit"):
        load(save(tmp_path / "huge.mtx", text), ENDS)


def test_a_job_that_cannot_fit_in_memory_is_refused(monkeypatch, edges):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=50))
    with pytest.raises(InputError, match=r"Predicting 2 classes for 4 nodes .* larger machine"):
        load(MATRIX, ENDS)
    with pytest.raises(InputError, match=r"Reading edges.csv would take .* Parquet"):
        load(edges, LABELS)


def test_a_mark_that_marks_nothing_is_warned_of():
    (warning,) = load(numbered(0, 9), {0: "a", 1: "b"}, unlabelled="none").warnings
    assert "No label in the labels is 'none'" in warning
