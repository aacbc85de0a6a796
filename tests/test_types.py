"""One graph whose nodes or edges have types, or whose edges have columns."""

import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from graphgoblin.errors import InputError
from graphgoblin.graph import dense
from graphgoblin.io import ReadOptions, Tables, load

RATINGS = pl.DataFrame({"user_id": [1, 1, 2, 3, 4], "movie_id": [1, 2, 2, 7, 7]})
NODES = pl.DataFrame(
    {
        "id": ["a1", "a2", "a3", "p1", "p2", "p3", "v1"],
        "kind": ["author"] * 3 + ["paper"] * 3 + ["venue"],
        "age": [30.5, 41, 52, None, None, None, None],
        "pages": [None, None, None, 8.5, 12, 30, None],
        "label": ["x", "y", None, None, None, None, None],
    }
)
EDGES = pl.DataFrame(
    [
        ("a1", "p1", "wrote"),
        ("p2", "a2", "wrote"),
        ("a3", "p1", "read"),
        ("p1", "p3", "read"),
        ("p3", "v1", "in"),
        ("a1", "a3", "knows"),
    ],
    ["source", "target", "type"],
    orient="row",
)


def read(graph, labels=None, features=None, encoding=None, **options):
    return load(graph, labels, features, options=ReadOptions(**options), encoding=encoding)


def pairs(dataset):
    return {
        each.name: (each.source, each.target, np.c_[each.starts, each.ends].tolist())
        for each in dataset.task.database.relations
    }


def columns(dataset):
    return {
        each.name: {block.name for block in each.blocks}
        for each in dataset.task.database.tables[1:]
    }


def test_user_1_and_movie_1_are_two_nodes():
    dataset = read(RATINGS, {1: "f", 4: "m"}, bipartite=True)
    assert dataset.nodes.tolist() == [1, 2, 3, 4]
    assert pairs(dataset) == {"edges": ("user", "movie", [[0, 0], [0, 1], [1, 1], [2, 2], [3, 2]])}
    assert dataset.task.graph.edge_count == 0
    assert dataset.warnings == ()
    assert read(RATINGS, {1: "f", 7: "m"}, bipartite=True).nodes.tolist() == [1, 2, 7]


def test_labels_that_fit_both_sides_are_placed_by_name_or_refused():
    labels = {1: "f", 2: "m"}
    for edges in (RATINGS, RATINGS.with_columns(pl.col("movie_id").clip(1, 2))):
        with pytest.raises(InputError, match=r"fit both ends.* --id"):
            read(edges, labels, bipartite=True)
    movies = pl.DataFrame({"movie_id": [0, 1, 2], "label": [None, "f", "m"]})
    for options, nodes in [
        ({"labels": labels, "id": "movie_id"}, [1, 2, 7]),
        ({"nodes": movies}, [0, 1, 2, 7]),
    ]:
        dataset = read(RATINGS, bipartite=True, **options)
        assert dataset.nodes.tolist() == nodes
        assert_array_equal(
            dataset.nodes[dataset.task.database.relations[0].ends], RATINGS["movie_id"]
        )
        assert dataset.warnings == ()


def test_each_side_may_have_its_own_table():
    users = pl.DataFrame({"user_id": [1, 2, 3, 4], "label": ["f", "m", None, None]})
    movies = pl.DataFrame({"movie_id": [7, 2, 1], "length": [70.5, 20, 10]})
    (movie,) = read(RATINGS, features=movies, nodes=users, bipartite=True).task.database.tables[1:]
    assert np.argsort(dense(movie.features)[:, 0]).tolist() == [0, 1, 2]


def test_the_rows_and_columns_of_a_matrix_are_two_sides():
    matrix = np.array([[0, 2, 0, 0, 0], [0, 0, 0, 0, 0], [1, 0, 0, 0, 0], [0, 1, 0, 0, 0]])
    for graph in (matrix, sparse.csr_array(matrix)):
        dataset = read(graph, ["a", None, "b", None], bipartite=True)
        assert pairs(dataset) == {"edges": ("source", "target", [[0, 1], [2, 0], [3, 1]])}
        assert dataset.nodes.tolist() == [0, 1, 2, 3]
        assert dataset.task.database.relations[0].weightings[0][1].tolist() == [2, 1, 1]


def test_networkx_tells_the_sides_by_its_usual_attribute():
    graph = nx.davis_southern_women_graph()
    dataset = read(graph, {"E1": "early", "E14": "late"}, bipartite=True)
    assert len(dataset.nodes) == 14
    assert dataset.task.database.tables[1].size == 18
    assert len(dataset.task.database.relations[0].starts) == graph.number_of_edges()
    with pytest.raises(InputError, match="Cannot tell the two sides"):
        read(nx.path_graph(4), {0: "a", 2: "b"}, bipartite=True)


def test_types_have_their_own_nodes_and_columns():
    dataset = read(EDGES, nodes=NODES, node_type="kind", edge_type="type")
    assert dataset.nodes.tolist() == ["a1", "a2", "a3"]
    assert [block.name for block in dataset.task.table.blocks] == ["age"]
    assert columns(dataset) == {"paper": {"pages"}, "venue": set()}
    assert pairs(dataset) == {
        "in": ("paper", "venue", [[2, 0]]),
        "knows": ("author", "author", [[0, 2]]),
        "read (author → paper)": ("author", "paper", [[2, 0]]),
        "read (paper → paper)": ("paper", "paper", [[0, 2]]),
        "wrote": ("author", "paper", [[0, 0], [1, 1]]),
    }
    assert dense(dataset.task.graph.adjacency).tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert dataset.warnings == ()


def test_a_position_counts_every_column_of_the_edges():
    edges = EDGES.select("type", pl.row_index("turn") % 2, "source", "target")
    assert set(pairs(read(edges, nodes=NODES, edge_type=1))) == set(EDGES["type"])


def test_a_type_or_relation_that_new_data_lacks_is_empty():
    fitted = read(EDGES, nodes=NODES, node_type="kind", edge_type="type")
    nodes = NODES.filter(pl.col("kind") == "author").drop("label")
    edges = pl.DataFrame({"source": ["a1", "a2"], "target": ["a2", "a3"], "type": ["knows", "new"]})
    dataset = read(edges, nodes=nodes, encoding=fitted.encoding)
    assert {name: ends for name, (*_, ends) in pairs(dataset).items()} == {
        name: [[0, 1]] if name == "knows" else [] for name in pairs(fitted)
    }
    assert dataset.task.database.tables[1].features.shape == (0, 1)
    assert any("'new'" in warning for warning in dataset.warnings)
    with pytest.raises(InputError, match="no nodes of the type author"):
        read(EDGES, nodes=NODES.with_columns(kind=pl.lit("paper")), encoding=fitted.encoding)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"a1": 0, "a2": 1, "p1": 1}}, "several types have labels: 2 of 'author', 1 of"),
        ({"node_type": "sort"}, "no column 'sort'.*'kind'"),
        ({"edge_type": "sort"}, "no column 'sort'.*'type'"),
        ({"nodes": None, "labels": {"a1": 0, "a2": 1}}, "nodes have no columns"),
        ({"nodes": NODES.with_columns(pl.col("id").replace("v1", "a3"))}, "its own ids"),
    ],
)
def test_bad_types_get_a_message(options, message):
    with pytest.raises(InputError, match=message):
        read(EDGES, **{"nodes": NODES, "node_type": "kind"} | options)


def test_the_columns_of_a_plain_graphs_edges_are_weightings():
    edges = pl.DataFrame(
        {
            "source": [5, 6, 7, 8],
            "target": [6, 7, 8, 5],
            "weight": [1.0, 2, 3, 4],
            "rating": [-10, 3, None, 1],
            "when": ["2024-01-01", "2024-01-11", "2024-01-21", "2024-01-21"],
            "channel": ["web", "web", "web", "shop"],
        }
    )
    labels = {5: "a", 6: "b"}
    dataset = read(edges, labels)
    (relation,) = dataset.task.database.relations
    weightings = dict(relation.weightings)
    recency = weightings.pop("recent when")
    assert {name: values.tolist() for name, values in weightings.items()} == {
        "weight": [1, 2, 3, 4],
        "rating below 0": [10, 0, 0, 0],
        "rating above 0": [0, 3, 0, 1],
        "channel is web": [1, 1, 1, 0],
    }
    assert_allclose(recency, recency[1] ** np.array([2, 1, 0, 0]), rtol=1e-5)
    assert recency[1] < 0.5
    assert not relation.directed
    assert dataset.task.graph.weighted
    assert [column.name for column in dataset.columns].count("rating") == 1
    assert read(edges, labels, ignore=["rating", "when", "channel"]).task.database.is_plain


def test_there_are_six_weightings_at_most():
    random = np.random.default_rng(0)
    edges = pl.DataFrame(random.normal(size=(50, 9))).with_columns(source=pl.row_index(), target=0)
    assert len(read(edges, {0: "a", 1: "b"}).task.database.relations[0].weightings) == 6


def test_hetero_data():
    torch = pytest.importorskip("torch")
    geometric = pytest.importorskip("torch_geometric")
    data = geometric.data.HeteroData()
    data["paper"].x = torch.eye(3)
    data["paper"].y = torch.tensor([0, 1, 1])
    data["paper"].train_mask = torch.tensor([True, True, False])
    data["author"].x = torch.tensor([[1.0, 2], [3, 4]])
    data["venue"].num_nodes = 1
    data["author", "writes", "paper"].edge_index = torch.tensor([[0, 1, 1], [2, 0, 1]])
    data["author", "writes", "paper"].edge_attr = torch.tensor([[0.5], [1.5], [2.5]])
    data["paper", "cites", "paper"].edge_index = torch.tensor([[0], [1]])
    data["paper", "in", "venue"].edge_index = torch.tensor([[2], [0]])
    data = geometric.transforms.ToUndirected()(data)
    dataset = read(data, mask="train_mask")
    assert dataset.task.labelled.tolist() == [0, 1]
    assert pairs(dataset) == {
        "cites": ("paper", "paper", [[0, 1]]),
        "writes": ("author", "paper", [[0, 2], [1, 0], [1, 1]]),
        "in": ("paper", "venue", [[2, 0]]),
    }
    assert dense(dataset.task.graph.adjacency).tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert dense(dataset.task.database.tables[1].features).tolist() == [[1, 2], [3, 4]]
    assert dataset.task.database.relations[0].weightings[0][1].tolist() == [0.5, 1.5, 2.5]
    assert pairs(read(data, encoding=dataset.encoding)) == pairs(dataset)
    turned = data.clone()
    turned["writes"].edge_index = data["writes"].edge_index.T
    assert pairs(read(turned, mask="train_mask")) == pairs(dataset)
    data["author"].y = torch.tensor([0, 1])
    with pytest.raises(InputError, match="which of the types 'paper', 'author' has the labels"):
        read(data)
    assert read(data, "author.y").task.table.name == "author"
    apart = read(data, {0: "new", 1: "old"}, id="author")
    assert (apart.task.table.name, apart.classes.tolist()) == ("author", ["new", "old"])


@pytest.mark.parametrize("name", ["dblp-authors", "imdb-genres", "molecules", "yelp-spam"])
def test_the_keys_of_real_tables_are_inferred(shared, name):
    job = json.loads((shared / "jobs" / name / "job.json").read_text())
    dataset = load(Tables(shared / "jobs" / name / "tables"), f"{job['table']}.target")
    keys = [key for table in dataset.encoding.schema.tables for key in table.keys]
    assert set(map(str, keys)) == {f"{child} → {parent}" for child, parent in job["keys"].items()}


def test_a_model_without_types_warns_of_them():
    labels = {1: "x", 2: "y"}
    encoding = read(RATINGS, labels, format="edges").encoding
    dataset = read(RATINGS, labels, bipartite=True, id="user_id", encoding=encoding)
    assert any("fitted without types" in each for each in dataset.warnings)


def test_a_model_warns_of_a_relation_that_has_no_edges():
    edges = pl.DataFrame({"source": ["a1", "a2"], "target": ["a2", "a3"], "amount": [1.5, 2.5]})
    encoding = read(edges, nodes=NODES).encoding
    assert not read(edges, nodes=NODES, encoding=encoding).warnings
    assert "have no edges here" in read(None, nodes=NODES, encoding=encoding).warnings[-1]
