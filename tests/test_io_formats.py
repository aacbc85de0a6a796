"""Each kind of object and file gives the graph that was put into it, and is left unchanged."""

import json
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from io_support import (
    NAMES,
    NUMBERS,
    content_of,
    edges_of,
    features_of,
    labels_of,
    load,
    save,
    save_book,
    shop,
    uses_of,
)
from scipy import sparse

from graphgoblin import InputError

PATH = np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0]])
EDGES = {(0, 1): 1, (1, 2): 0.5}
LABELS = {0: "x", 2: "y"}
FEATURES = np.array([[0.5, 1], [2, 3], [4, -1]], np.float32)

FRAMES = {
    "lazy": pl.DataFrame.lazy,
    "arrow": pl.DataFrame.to_arrow,
    "pandas": pl.DataFrame.to_pandas,
    "pandas on arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas, nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "pandas, objects": lambda frame: frame.to_pandas().astype(object),
    "pandas, shuffled": lambda frame: frame.to_pandas().sample(frac=1, random_state=0),
    "pandas, indexed": lambda frame: frame.to_pandas().set_index(frame.columns[0]),
}


@pytest.mark.parametrize("ids", [NAMES, NUMBERS], ids=["names", "numbers"])
@pytest.mark.parametrize("kind", FRAMES)
def test_data_frames(kind, ids):
    edges, nodes = shop(ids)
    dataset = load(FRAMES[kind](edges), "label", nodes=FRAMES[kind](nodes))
    assert content_of(dataset) == content_of(load(edges, nodes=nodes))
    assert dataset.nodes.tolist() == sorted(ids)


@pytest.mark.parametrize(
    ("ending", "write"),
    [(".parquet", "write_parquet"), (".xlsx", "write_excel"), (".jsonl", "write_ndjson")],
)
def test_files_of_tables(tmp_path, ending, write):
    edges, nodes = shop(NAMES)
    getattr(edges, write)(tmp_path / f"edges{ending}")
    getattr(nodes, write)(tmp_path / f"nodes{ending}")
    dataset = load(tmp_path / f"edges{ending}", nodes=tmp_path / f"nodes{ending}")
    assert content_of(dataset) == content_of(load(edges, nodes=nodes))


def test_one_workbook_with_titles_and_numbers_for_ids(tmp_path):
    edges, nodes = shop(NUMBERS)
    book = save_book(
        tmp_path / "shop.xlsx",
        About=[["Made", "today"], ["By", "Kim"]],
        Nodes=[["Our customers"], [], nodes.columns, *nodes.rows()],
        Edges=[[None, *row] for row in [edges.columns, [], *edges.rows()]],
    )
    edges, nodes = shop(list(map(str, NUMBERS)))
    assert content_of(load(book, nodes=book)) == content_of(load(edges, nodes=nodes))


def test_small_numbers_in_a_workbook_keep_their_digits(tmp_path):
    rows = [["from", "to", "weight"], [1, "1.10", 1e-12], ["007", 1.5, 4e-12]]
    dataset = load(save_book(tmp_path / "edges.xlsx", Sheet=rows), {1: "x", "007": "y"})
    assert edges_of(dataset) == {("1", "1.10"): 0.25, ("007", "1.5"): 1}


@pytest.mark.parametrize(
    "kind", [np.array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array]
)
def test_matrices(kind):
    dataset = load(kind(PATH), LABELS, kind(FEATURES))
    assert content_of(dataset) == ([0, 1, 2], EDGES, LABELS, FEATURES.tolist())


def test_an_asymmetric_matrix_is_directed_unless_told():
    assert load(np.triu(PATH), LABELS).task.graph.directed
    assert not load(np.triu(PATH), LABELS, directed=False).task.graph.directed


@pytest.mark.parametrize(
    "labels",
    [
        ["x", None, "y"],
        np.ma.masked_equal(["x", "?", "y"], "?"),
        pl.Series(["x", None, "y"]),
        pl.Series(["x", None, "y"]).to_arrow(),
        pd.Series(["x", np.nan, "y"]),
        pd.Series({2: "y", 0: "x"}, dtype="category"),
        {np.int32(0): np.str_("x"), "1": pd.NA, 2: "y"},
        pd.DataFrame({"team": ["y", "x"], "node": [2, 0]}),
    ],
)
def test_kinds_of_labels(labels):
    assert labels_of(load(PATH, labels)) == LABELS


@pytest.mark.parametrize(
    ("kind", "edges"),
    [
        (nx.Graph, {("c", "a"): 1, ("a", "b"): 0.5}),
        (nx.DiGraph, {("c", "a"): 0.5, ("a", "c"): 1, ("a", "b"): 0.5}),
        (nx.MultiGraph, {("c", "a"): 1, ("a", "b"): 0.25}),
        (nx.MultiDiGraph, {("c", "a"): 1, ("a", "c"): 1, ("a", "b"): 0.5}),
    ],
)
def test_networkx(kind, edges):
    graph = kind()
    graph.add_nodes_from([("c", {"team": 1, "size": 2.5}), ("a", {"size": 1}), ("b", {"team": 2})])
    graph.add_edges_from([("c", "a"), ("c", "a"), ("a", "c", {"weight": 2}), ("a", "b")])
    dataset = load(graph, "team")
    assert dataset.nodes.tolist() == ["c", "a", "b"]
    assert (edges_of(dataset), labels_of(dataset)) == (edges, {"c": 1, "b": 2})
    assert uses_of(dataset)["size"] == "number, 1 gap filled and flagged"


@pytest.mark.parametrize(
    "form", [nx.Graph, nx.to_pandas_edgelist, partial(nx.to_pandas_adjacency, weight="count")]
)
def test_ignored_weights_are_left_out_of_a_graph_a_table_and_a_named_matrix(form):
    graph = nx.Graph((f"n{node}", f"n{node + 1}", {"count": 1.5**node}) for node in range(6))
    dataset = load(form(graph), {"n0": "x", "n2": "y"}, ignore=["weight"])
    assert edges_of(dataset) == dict.fromkeys(graph.edges, 1)
    assert "left out: ignored" in uses_of(dataset).values()
    assert dataset.task.database.is_plain


@pytest.mark.parametrize("ending", ["graphml", "gexf", "gml"])
@pytest.mark.parametrize("ids", [("Zoë", "Ana", "Li"), (30, 10, 20)])
def test_files_of_attributed_graphs(tmp_path, ending, ids):
    graph = nx.DiGraph([(ids[1], ids[0], {"weight": 2}), (ids[1], ids[2], {"weight": 1})])
    getattr(nx, f"write_{ending}")(graph, path := tmp_path / f"graph.{ending}")
    first, second, third = map(str, ids)
    dataset = load(path, {ids[0]: "x", ids[2]: "y"})
    assert edges_of(dataset) == {(second, first): 1, (second, third): 0.5}
    assert labels_of(dataset) == {first: "x", third: "y"}


def test_gml_may_repeat_an_edge(tmp_path):
    nodes = 'node [ id 5 label "Same" value 0 ] node [ id 6 label "Same" value 1 ]'
    text = f"graph [ {nodes} {'edge [ source 5 target 6 ] ' * 2}]"
    dataset = load(save(tmp_path / "graph.gml", text), label="value")
    assert (edges_of(dataset), labels_of(dataset)) == ({("5", "6"): 1}, {"5": 0, "6": 1})


def test_pyg():
    torch, geometric = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.data")
    data = geometric.Data(
        x=torch.tensor(FEATURES, requires_grad=True),
        edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]),
        edge_weight=torch.tensor([2.0, 2, 1, 1]),
        y=torch.tensor([1, -1, 0]),
    )
    assert labels_of(load(data, "y")) == {0: 1, 2: 0}  # −1 means no label.
    assert labels_of(load(data, "y", unlabelled="")) == {0: 1, 1: -1, 2: 0}
    assert labels_of(load(data, "y", unlabelled=-1)) == {0: 1, 2: 0}
    # The classes in `y` must not become a feature.
    assert content_of(load(data, LABELS)) == ([0, 1, 2], EDGES, LABELS, FEATURES.tolist())


def save_parts(path, matrix):
    parts = {
        f"adj_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(path, **parts)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("graph.mtx", scipy.io.mmwrite),
        ("graph.npz", sparse.save_npz),
        ("graph.npz", save_parts),
        ("graph.npy", lambda path, matrix: np.save(path, matrix.toarray())),
        ("graph.mat", lambda path, matrix: scipy.io.savemat(path, {"Problem": {"A": matrix}})),
    ],
)
def test_files_of_matrices(tmp_path, name, write):
    write(tmp_path / name, sparse.csr_array(PATH))
    np.save(tmp_path / "features.npy", FEATURES)
    dataset = load(tmp_path / name, LABELS, tmp_path / "features.npy")
    assert content_of(dataset) == ([0, 1, 2], EDGES, LABELS, FEATURES.tolist())


def test_a_format_that_counts_from_1_is_numbered_as_the_other_inputs_are(tmp_path):
    scipy.io.mmwrite(path := tmp_path / "graph.mtx", sparse.csr_array(PATH))
    with pytest.raises(InputError, match="Add node 0 or node 3"):
        load(path, {1: "x", 2: "y"})
    assert edges_of(load(path, {0: None, 1: "x", 2: "y"})) == EDGES
    later = {(source + 1, target + 1): weight for (source, target), weight in EDGES.items()}
    assert content_of(load(path, {1: "x", 3: "y"}))[:3] == ([1, 2, 3], later, {1: "x", 3: "y"})


def test_labels_with_a_column_for_each_class_are_never_features(tmp_path):
    for group, use in ([[0, 1], [0, 0], [1, 0]], "label"), (np.ones((3, 2)), "left out: several"):
        scipy.io.savemat(tmp_path / "a.mat", {"network": PATH, "group": sparse.csc_array(group)})
        dataset = load(tmp_path / "a.mat", "group" if use == "label" else {0: 1, 2: 0})
        assert content_of(dataset)[2:] == ({0: 1, 2: 0}, None)
        assert uses_of(dataset)["group"].startswith(use)


def test_edges_counted_by_pandas():
    calls = pd.DataFrame({"from": [0, 1, 0], "to": [1, 2, 1]})
    assert edges_of(load(calls.value_counts(), LABELS)) == EDGES


def test_an_archive_of_edges_features_and_labels(tmp_path):
    arrays = {
        "edges": [[0, 1], [1, 2], [1, 2]],
        "node_features": FEATURES,
        "node_labels": [4, 4, 7],
    }
    np.savez(tmp_path / "graph.npz", **arrays, train_mask=[1, 0, 1], names=np.array([{}], object))
    expected = {(0, 1): 1, (1, 2): 1}, {0: 4, 1: 4, 2: 7}, FEATURES.tolist()
    assert content_of(load(tmp_path / "graph.npz", mask="all"))[1:] == expected
    assert labels_of(load(tmp_path / "graph.npz")) == {0: 4, 2: 7}
    np.savez(tmp_path / "graph.npz", **arrays, idx_train=[1, 2], idx_test=[0])
    assert labels_of(load(tmp_path / "graph.npz")) == {1: 4, 2: 7}


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"2": [9, 5], "0": [5], "1": [9, 5, 1]}, [[1, 0], [1, 1], [1, 1]]),
        ({"2": [0.5, 2], "0": [1, 1], "1": [3, 0]}, [[1, 1], [3, 0], [0.5, 2]]),
        ({"2": {"member": True}, "0": {"member": False}, "1": {"member": True}}, [[0], [1], [1]]),
    ],
    ids=["tokens", "vectors", "records"],
)
def test_features_as_json_or_a_mapping(tmp_path, features, expected):
    for given in (features, save(tmp_path / "features.json", json.dumps(features))):
        assert features_of(load(PATH, LABELS, given)).tolist() == expected


def test_inputs_are_never_changed():
    def inputs():
        unsorted = sparse.csr_array(([2.0, 0, 1, 1], [2, 1, 0, 0], [0, 2, 4, 4]), shape=(3, 3))
        edges, nodes = (table.to_pandas() for table in shop(NAMES))
        yield unsorted, dict(LABELS), unsorted.astype(np.float32)
        yield PATH.copy(), ["x", None, "y"], np.where(FEATURES > 3, np.nan, FEATURES)
        yield nx.karate_club_graph(), "club", None
        yield edges, nodes.set_index("id")["label"], nodes

    def plain(value):
        if isinstance(value, nx.Graph):
            return nx.node_link_data(value)
        if sparse.issparse(value):
            return value.data.tolist(), value.indices.tolist(), value.indptr.tolist()
        return value.to_csv() if hasattr(value, "iloc") else repr(value)

    for given, untouched in zip(inputs(), inputs(), strict=True):
        load(*given)
        assert list(map(plain, given)) == list(map(plain, untouched))


def test_a_large_matrix_passes_with_no_copy_of_its_features_and_no_loop_over_nodes():
    size, calls = 2**20, []
    features = np.zeros((size, 17), np.float32)
    labels = {node: node % 3 for node in np.arange(0, size, 16)}
    graph = sparse.eye_array(size, k=1, format="csr")
    sys.setprofile(lambda *_: calls.append(None))
    try:
        dataset = load(graph, labels, features)
    finally:
        sys.setprofile(None)
    assert np.shares_memory(dataset.task.features, features)
    assert len(calls) < len(labels) / 2


def test_text_files_need_no_heavy_import(tmp_path):
    for name, table in zip(("edges", "nodes"), shop(NAMES), strict=True):
        table.write_csv(tmp_path / f"{name}.csv")
    program = (
        "import sys; from graphgoblin import io; "
        "io.load('edges.csv', options=io.ReadOptions(nodes='nodes.csv')); "
        "print({'sklearn', 'networkx', 'pandas', 'pyarrow', 'torch'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b"set()"
    )
