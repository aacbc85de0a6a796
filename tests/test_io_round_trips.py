"""Random graphs, written by the field's tools, keep their nodes, edges, weights and direction."""

import json
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from io_support import load
from scipy import sparse

igraph = pytest.importorskip("igraph")
rustworkx = pytest.importorskip("rustworkx")

IDS = {
    "text": lambda node: f"{['ash', 'Zoe', 'n.', 'x-'][node % 4]}{node}",
    "spaced": lambda node: f"{['Ana', 'Zoë', 'Li & Co,'][node % 3]} {node}",
    "numbers": lambda node: 3 * node + 1,
    "from 0": lambda node: node,
}


def random_graph(seed, ids, *, weighted, lone, loops=True):
    """Odd seeds are directed. The nodes are in no order, unless they are 0 to N-1."""
    random = np.random.default_rng(seed)
    size = int(random.integers(12, 30))
    graph = nx.DiGraph() if seed % 2 else nx.Graph()
    graph.add_nodes_from(range(size) if ids == "from 0" else random.permutation(size).tolist())
    ring = random.permutation(size - lone)
    pairs = [*zip(ring, np.roll(ring, 1), strict=True), *random.choice(ring, (size, 2))]
    for source, target in random.permutation(pairs).tolist():
        weight = float(random.choice([1e-05, 0.25, 1, 3, 1200.5, 2e7]))
        if loops or source != target:
            graph.add_edge(source, target, **{"weight": weight} if weighted else {})
    return nx.relabel_nodes(graph, IDS[ids])


def assert_same(dataset, graph):
    nodes = list(map(str, dataset.nodes))
    assert sorted(nodes) == sorted(map(str, graph))
    expected = nx.to_numpy_array(nx.relabel_nodes(graph, str), nodes)
    found = dataset.task.graph
    assert found.directed == graph.is_directed()
    np.testing.assert_allclose(found.adjacency.toarray(), expected / expected.max(), rtol=1e-5)
    assert not dataset.warnings


def as_igraph(graph, key="name"):
    made = igraph.Graph.from_networkx(graph, vertex_attr_hashable=key)
    made.vs[key] = list(map(str, made.vs[key]))
    return made


def as_json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph)))


def frame(graph):
    return nx.to_pandas_edgelist(graph)


def triples(graph):
    return frame(graph).to_numpy(float)


def matrix(graph):
    return nx.to_scipy_sparse_array(graph)


def in_parts(graph, path):
    path.mkdir()
    for part in range(3):
        frame(graph)[part::3].to_parquet(path / f"part-{part}.parquet")


def as_matlab_pairs(graph, path):
    entries = matrix(graph).tocoo()
    edges = np.column_stack([entries.row + 1.0, entries.col + 1.0, entries.data])
    scipy.io.savemat(path, {"edges": edges, "x": np.eye(len(graph))})


# What a format cannot hold: "direction", "weights", "loops", "lone" nodes, "spaces" or "ids".
FILES = {
    "networkx.graphml": (nx.write_graphml, ""),
    "networkx.gexf": (nx.write_gexf, ""),
    "networkx.gml": (nx.write_gml, ""),
    "networkx.net": (nx.write_pajek, ""),
    "networkx.graphml.gz": (nx.write_graphml, ""),
    "node-link.json": (as_json(nx.node_link_data), ""),
    "links.json": (as_json(lambda graph: nx.node_link_data(graph, edges="links")), ""),
    "adjacency.json": (as_json(nx.adjacency_data), ""),
    "cytoscape.cyjs": (as_json(nx.cytoscape_data), ""),
    "lists.json": (as_json(nx.to_dict_of_lists), "direction weights"),
    "networkx.adjlist": (nx.write_adjlist, "direction weights spaces"),
    "multiline.adjlist": (nx.write_multiline_adjlist, "direction"),
    "networkx.edgelist": (nx.write_edgelist, "direction lone spaces"),
    "tabs.edgelist": (lambda g, path: nx.write_edgelist(g, path, delimiter="\t"), "direction lone"),
    "weighted.edgelist": (nx.write_weighted_edgelist, "direction lone spaces"),
    "igraph.graphml": (lambda graph, path: as_igraph(graph).write(str(path)), ""),
    "igraph.gml": (lambda graph, path: as_igraph(graph).write(str(path)), ""),
    "igraph.net": (lambda graph, path: as_igraph(graph, "name").write(str(path)), ""),
    "igraph.ncol": (lambda graph, path: as_igraph(graph).write(str(path)), "direction lone spaces"),
    "igraph.lgl": (lambda graph, path: as_igraph(graph).write(str(path)), "direction spaces"),
    "igraph.txt": (lambda g, path: as_igraph(g).write_adjacency(str(path)), "ids weights loops"),
    "pandas.csv": (lambda graph, path: frame(graph).to_csv(path), "direction lone"),
    "bare.tsv": (
        lambda graph, path: frame(graph).to_csv(path, sep="\t", header=False, index=False),
        "direction lone",
    ),
    "german.csv": (lambda g, path: frame(g).to_csv(path, sep=";", decimal=","), "direction lone"),
    "pandas.parquet": (lambda graph, path: frame(graph).to_parquet(path), "direction lone"),
    "parts.parquet": (in_parts, "direction lone"),
    "pandas.feather": (lambda graph, path: frame(graph).to_feather(path), "direction lone"),
    "pandas.xlsx": (lambda graph, path: frame(graph).to_excel(path), "direction lone"),
    "columns.json": (lambda graph, path: frame(graph).to_json(path), "direction lone"),
    "records.json": (lambda g, path: frame(g).to_json(path, orient="records"), "direction lone"),
    "pandas.jsonl": (
        lambda graph, path: frame(graph).to_json(path, orient="records", lines=True),
        "direction lone",
    ),
    "matrix.csv": (lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path), ""),
    "matrix.xlsx": (lambda graph, path: nx.to_pandas_adjacency(graph).to_excel(path), ""),
    "matrix.parquet": (lambda graph, path: nx.to_pandas_adjacency(graph).to_parquet(path), ""),
    "header.csv": (lambda g, path: nx.to_pandas_adjacency(g).to_csv(path, index=False), ""),
    "matrix.txt": (lambda graph, path: np.savetxt(path, matrix(graph).toarray()), "ids"),
    "numpy.txt": (lambda graph, path: np.savetxt(path, triples(graph)), "ids direction lone"),
    "edges.npy": (lambda graph, path: np.save(path, triples(graph)), "ids direction lone"),
    "matrix.npy": (lambda graph, path: np.save(path, matrix(graph).toarray().astype(">f8")), "ids"),
    "scipy.mtx": (lambda graph, path: scipy.io.mmwrite(path, matrix(graph)), "ids"),
    "dense.mtx": (lambda graph, path: scipy.io.mmwrite(path, matrix(graph).toarray()), "ids"),
    "scipy.npz": (lambda graph, path: sparse.save_npz(path, matrix(graph)), "ids"),
    "scipy.mat": (lambda graph, path: scipy.io.savemat(path, {"A": matrix(graph)}), "ids"),
    "pairs.mat": (as_matlab_pairs, "ids"),
}
OBJECTS = {
    "networkx": (lambda graph: graph, ""),
    "igraph": (igraph.Graph.from_networkx, ""),
    "rustworkx": (rustworkx.networkx_converter, ""),
    "rustworkx, attributes": (lambda graph: rustworkx.networkx_converter(graph, True), ""),
    "edge view": (lambda graph: graph.edges, "direction lone"),
    "with data": (lambda graph: graph.edges(data=True), "direction lone"),
    "triples": (lambda graph: frame(graph).to_records(index=False).tolist(), "direction lone"),
    "records": (lambda graph: frame(graph).to_records(index=False), "direction lone"),
    "pairs": (lambda graph: np.array(graph.edges), "direction lone weights"),
    "edge_index": (lambda graph: np.array(matrix(graph).nonzero()), "ids lone weights"),
    "neighbours": (nx.to_dict_of_lists, "direction weights"),
    "column of lists": (
        lambda graph: pd.DataFrame(nx.to_dict_of_lists(graph).items(), columns=["id", "friends"]),
        "direction weights",
    ),
    "matrix frame": (nx.to_pandas_adjacency, ""),
    "nested lists": (lambda graph: matrix(graph).toarray().tolist(), "ids"),
    "float16": (lambda graph: matrix(graph).toarray().astype(np.float16), "ids weights"),
}


def cases(lacks):
    kinds = (
        ["from 0"] if "ids" in lacks else [k for k in IDS if k != "spaced" or "spaces" not in lacks]
    )
    for seed in range(8):
        weighted = seed % 3 > 0 and "weights" not in lacks
        graph = random_graph(
            seed,
            kinds[seed // 2 % len(kinds)],
            weighted=weighted,
            lone="lone" not in lacks,
            loops="loops" not in lacks,
        )
        labels = {node: place % 2 for place, node in enumerate(graph) if place < 8}
        yield graph, labels, {"directed": graph.is_directed()} if "direction" in lacks else {}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_graph_that_was_written(tmp_path, name):
    write, lacks = FILES[name]
    for place, (graph, labels, options) in enumerate(cases(lacks)):
        with warnings.catch_warnings(action="ignore"):
            write(graph, path := tmp_path / f"{place}-{name}")
        labels |= {0: 0} if "ids" in lacks else {}
        assert_same(load(path, labels, **options), graph)


@pytest.mark.parametrize("kind", OBJECTS)
def test_an_object_gives_the_graph_that_it_holds(kind):
    convert, lacks = OBJECTS[kind]
    for graph, labels, options in cases(lacks):
        dataset = load(convert(graph), labels, **options)
        assert_same(dataset, graph)
