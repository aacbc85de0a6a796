"""What a file declares is believed, in each format as the field's tools write it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from io_support import edges_of, labels_of, load, save, uses_of

from graphgoblin import InputError
from graphgoblin.io import ReadOptions
from graphgoblin.io.formats import FORMATS
from graphgoblin.io.log import Log
from graphgoblin.io.sources import read_graph

ENDS = {"a": "x", "c": "y"}
PATH = {("a", "b"): 1, ("b", "c"): 1}
WEIGHTED = {("a", "b"): 1, ("b", "c"): 0.25}
MIXED = {("a", "b"): 1, ("b", "c"): 1, ("c", "b"): 1}
NODES = '<node id="a"/><node id="b"/><node id="c"/>'
GML = 'node [ id 1 label "a" ] node [ id 2 label "b" ] node [ id 3 label "c" ]'
PAJEK = '*Vertices 3\n1 "a" 0.1 0.2 0.5 ic Red\n2 b\n3 "c"\n'
LINKS = [{"source": "a", "target": "b"}, {"source": "b", "target": "c"}]


def edges(second=""):
    return f'<edge source="a" target="b"/><edge source="b" target="c" {second}/>'


def graphml(body, keys="", default="undirected"):
    return f'<graphml>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


def gexf(edges, nodes=NODES, top=""):
    graph = f"<graph {top or '>'}<nodes>{nodes}</nodes><edges>{edges}</edges></graph>"
    return f'<gexf xmlns="http://www.gexf.net/1.3">{graph}</gexf>'


FILES = [
    ("g.graphml", graphml(NODES + edges('directed="false"'), default="directed"), MIXED, True),
    ("g.xml", '<?xml version="1.0"?>\n' + graphml(NODES + edges()), PATH, False),
    (
        "g.graphml",
        graphml(
            NODES + edges()[:-2] + '><data key="w">5e-1</data></edge>',
            '<key id="w" for="all" attr.name="weight" attr.type="long"><default>2</default></key>',
        ),
        WEIGHTED,
        False,
    ),
    ("g.gexf", gexf(edges('type="mutual"'), top='defaultedgetype="directed">'), MIXED, True),
    ("g.gexf", gexf(edges('weight="0.25"')), WEIGHTED, False),
    (
        "g.gml",
        f"graph [ {GML} edge [ source 1 target 2 value 4e-05 ] # ]\n"
        "edge [ source 2 target 3 value 1E-5 ] directed 1 ]",
        WEIGHTED,
        True,
    ),
    ("g.net", PAJEK + "*Arcs\n1 2\n*Edges\n2 3 1 c Blue\n", MIXED, True),
    ("g.txt", "% Made by hand\n*network N\n" + PAJEK + "*edgeslist\n2 1 3\n", PATH, False),
    ("g.net", PAJEK + "*Matrix\n0 4 0\n0 0 1\n0 0 0\n", WEIGHTED, True),
    ("g.sif", "b pp a c\n", PATH, False),
    ("g.sif", "a\tbinds to\tb\nb\tpd\tc\nc\n", PATH, False),
    ("g.tgf", "1 a\n2 b\n3 c\n#\n1 2 knows well\n2 3\n", PATH, False),
    ("g.txt", "1 a\n2 b\n3 c\n#\n1 2\n2 3\n", PATH, False),
    ("g.adjlist", "a\tb\nb\ta,c\n", PATH, False),
    ("g.csv", ",a,b,c,Total\na,0,4,0,4\nb,4,0,1,5\nc,0,1,0,1\nTotal,4,5,1,10\n", WEIGHTED, False),
    ("g.csv", "```csv\nfrom,to\na,b\nb,c\n```\n", PATH, False),
    ("g.adjlist", "a: b\nb: a c\n", PATH, False),
    ("g.adjlist", "a;b\nb;a;c\n", PATH, False),
    (
        "g.gdf",
        "nodedef>name VARCHAR,label VARCHAR\na,'Lee, A'\nb,x\nc,x\n"
        "edgedef>node1 VARCHAR,node2 VARCHAR,directed BOOLEAN default false\na,b,true\nb,c\n",
        MIXED,
        True,
    ),
    ("g.csv", "Source,Target,Type\na,b,Directed\nb,c,Undirected\n", MIXED, True),
    ("g.txt", "# Directed graph: g.txt\n# FromNodeId\tToNodeId\na\tb\nb\tc\n", PATH, True),
    ("out.g", "% asym posweighted\n% 2 3 3\na b 4 1200\nb c 1 1300\n", WEIGHTED, True),
    ("out.g", "% sym signed\na b -1\nb c 1\n", PATH, False),
    ("out.g", "% sym dynamic\na b 1 1\na c 1 2\nb c +1 3\nc a -1 4\n", PATH, False),
    ("g.txt", "a b {'weight': np.float64(4.0), 'k': 'x, y'}\nb c {}\n", WEIGHTED, False),
    ("g.csv", "# Saved\na;b;{'weight': 4}\nb;c;{'weight': 1}\n", WEIGHTED, False),
    ("g.csv", "id,links\na,\"['b']\"\nb,\"['a', 'c']\"\nc,[]\n", PATH, False),
    ("g.csv", "id,links\na,b\nb,a c\nc,\n", PATH, False),
    ("g.csv", "Ties in May\nname,c,a,b\na,,,4\nb,1,4,\nc,,,1\n", WEIGHTED, False),
    ("g.txt", "a b c\na 0 1 0\nb 0 0 1\nc 0 0 0\n", PATH, True),
    ("g.txt", "from to weight\n1 a b 4\n5 b c 1\n", WEIGHTED, False),
    (
        "g.csv",
        "source,target,weight\na,b,4\nb,c,1\nTotal,,5\nSource: our survey\n",
        WEIGHTED,
        False,
    ),
    (
        "g.json",
        {
            "nodes": [{"name": name} for name in "abc"],
            "links": [
                {"source": 0, "target": 1, "value": 4},
                {"source": 1, "target": 2, "value": 1},
            ],
        },
        WEIGHTED,
        False,
    ),
    ("g.json", [{"data": row} for row in [*({"id": name} for name in "abc"), *LINKS]], PATH, False),
    (
        "g.json",
        {"graph": {"directed": True, "nodes": {name: {} for name in "abc"}, "edges": LINKS}},
        PATH,
        True,
    ),
    (
        "g.txt",
        {
            "options": {"type": "mixed"},
            "nodes": [{"key": name, "attributes": {}} for name in "abc"],
            "edges": [LINKS[0], LINKS[1] | {"undirected": True}],
        },
        MIXED,
        True,
    ),
    ("g.json", [["a", "b", 4], ["b", "c", 1]], WEIGHTED, False),
]


@pytest.mark.parametrize(("name", "text", "expected", "directed"), FILES, ids=[f[0] for f in FILES])
def test_edges_weights_and_direction(tmp_path, name, text, expected, directed):
    path = save(tmp_path / name, text if isinstance(text, str) else json.dumps(text))
    dataset = load(path, ENDS)
    assert (edges_of(dataset), dataset.task.graph.directed) == (expected, directed)
    assert not dataset.warnings
    assert not load(path, ENDS, directed=False).task.graph.directed


@pytest.mark.parametrize(
    "text",
    [
        "3 3 2\n2 1\n3 2\n",
        "2 1\n3 2\n",
        "%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
        "%%MatrixMarket matrix coordinate real symmetric \n% Note\n\n2 1\n3 2\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n% 3 3 2\n2 1 1\n3 2 1\n",
    ],
)
def test_matrix_market_without_its_first_lines(tmp_path, text):
    assert edges_of(load(save(tmp_path / "g.mtx", text), {0: 1, 2: 2})) == {(0, 1): 1, (1, 2): 1}


@pytest.mark.parametrize(
    ("name", "text", "first", "second"),
    [
        ("out.g", "% bip unweighted\n1 1\n2 1\n2 3\n", "12", "13"),
        ("g.net", '*Vertices 3 2\n1 "a"\n2 "b"\n3 "p"\n*Edges\n1 3\n3 2\n', "ab", "p"),
        ("g.csv", ",p,q,r,s\na,1,0,0,1\nb,0,1,1,0\n", "ab", "pqrs"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "01", "012"),
    ],
)
def test_two_modes(tmp_path, name, text, first, second):
    network = read_graph(save(tmp_path / name, text), [], ReadOptions(), Log())
    assert ["".join(map(str, network.ids[mode])) for mode in network.modes] == [first, second]
    assert set(network.edges.sources) <= set(network.modes[0])
    assert set(network.edges.targets) <= set(network.modes[1])


def test_gexf_defaults_and_types(tmp_path):
    kinds = {"kind": "string", "tags": "liststring", "v": "listfloat", "n": "short", "d": "date"}
    declared = "".join(f'<attribute id="{k}" title="{k}" type="{t}"/>' for k, t in kinds.items())
    declared = declared.replace("/>", "><default>newt</default></attribute>", 1)
    given = {"kind": "toad", "tags": "p|q", "v": "[0.5, 2]", "n": "7", "d": "2024-01-02"}
    values = "".join(f'<attvalue for="{key}" value="{value}"/>' for key, value in given.items())
    nodes = NODES.replace("/>", f"><attvalues>{values}</attvalues></node>", 1)
    text = gexf(edges(), nodes, f'><attributes class="node">{declared}</attributes>')
    frame = read_graph(save(tmp_path / "g.gexf", text), [], ReadOptions(), Log()).attributes.frame
    assert frame.row(0) == ("toad", ["p", "q"], [0.5, 2], 7, "2024-01-02")
    assert frame.row(1) == ("newt", None, None, None, None)


def test_nested_graphs_are_read_as_one(tmp_path):
    inner = f'<node id="b"><graph>{NODES[:14]}{edges()}</graph></node><node id="c"/>'
    dataset = load(save(tmp_path / "g.graphml", graphml(inner)), ENDS)
    assert edges_of(dataset) == PATH
    assert "2 graphs of g.graphml, nested" in dataset.warnings[0]


def test_a_pajek_project_gives_its_partitions(tmp_path):
    text = f"*Network g\n{PAJEK}*Edges\n1 2\n2 3\n*Partition side\n*Vertices 3\n1\n1\n2\n"
    assert labels_of(load(save(tmp_path / "g.paj", text), "side")) == {"a": 1, "b": 1, "c": 2}


def test_neo4j_export_of_nodes_and_edges_together(tmp_path):
    text = (
        "_id,_labels,zone,_start,_end,_type\na,:T,x,,,\nb,:T,,,,\nc,:T,y,,,\n,,,a,b,R\n,,,b,c,R\n"
    )
    path = save(tmp_path / "all.csv", text)
    for dataset in load(path, "zone"), load(path, "zone", nodes=path):
        assert (edges_of(dataset), labels_of(dataset)) == (PATH, ENDS)


@pytest.mark.parametrize("index", [pd.RangeIndex(2, -1, -1, name="id"), pd.RangeIndex(2, -1, -1)])
def test_an_index_that_parquet_holds_as_bounds(tmp_path, index):
    pd.DataFrame({"label": ["y", None, "x"]}, index=index).to_parquet(tmp_path / "n.parquet")
    assert labels_of(load([(0, 1), (1, 2)], nodes=tmp_path / "n.parquet")) == {0: "x", 2: "y"}


def test_a_folder_of_parts_gives_its_partitions_as_columns(tmp_path):
    pl.DataFrame({"id": ["a", "c"], "label": ["x", "y"]}).write_parquet(
        tmp_path / "nodes", partition_by="label"
    )
    (tmp_path / "nodes" / "_SUCCESS").touch()
    assert labels_of(load(list(PATH), nodes=tmp_path / "nodes")) == ENDS


@pytest.mark.parametrize(
    ("name", "text", "called"),
    [
        ("g.txt", "DL N=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET's DL"),
        ("g.txt", "digraph G {\n a -> b\n}\n", "DOT"),
        ("g.txt", "c A graph\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.csv", "<!DOCTYPE html>\n<html>", "a web page"),
        ("g.csv", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("g.rds", "X", "R's own format"),
    ],
)
def test_a_format_that_is_not_read_is_refused_by_name(tmp_path, name, text, called):
    with pytest.raises(InputError, match=f"{called}: a format that is not read"):
        load(save(tmp_path / name, text), ENDS)


@pytest.fixture
def data():
    torch, geometric = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.data")
    return geometric.Data(
        edge_index=torch.tensor([[0, 1, 2], [1, 2, 3]]),
        edge_attr=torch.tensor([[4.0], [2], [1]]),
        pos=torch.ones(4, 2),
        x=torch.eye(4, dtype=torch.float16),
        y=torch.tensor([0, 1, -1, 1]),
        train_mask=torch.tensor([True, True, False, False]),
        test_mask=torch.tensor([[False, True], [False, False], [True, False], [True, True]]),
    )


def test_a_mask_hides_the_other_labels_wherever_they_are_given(data):
    table = pl.DataFrame({"id": [3, 2, 1, 0], "label": [1, -1, 1, 0]})
    for given in {}, {"labels": data.y}, {"labels": table}, {"nodes": table, "label": "label"}:
        dataset = load(data, mask="train_mask", **given)
        assert (labels_of(dataset), dataset.warnings) == ({0: 0, 1: 1}, ())
    assert labels_of(load(data, mask="test_mask:2")) == {0: 0, 3: 1}
    with pytest.raises(InputError, match=r"2 splits. Name one, such as 'test_mask:1'"):
        load(data, mask="test_mask")
    with pytest.raises(InputError, match="one of: 'train_mask', 'test_mask'"):
        load(data, mask="train")


def test_a_train_mask_is_obeyed_unless_the_user_has_chosen_the_labels(data):
    assert labels_of(load(data)) == {0: 0, 1: 1}
    assert labels_of(load(data, mask="all")) == {0: 0, 1: 1, 3: 1}
    for every in (np.array([0, 1, 0, 1]), dict(enumerate([0, 1, 0, 1]))):
        assert labels_of(load(data, every)) == {0: 0, 1: 1}
    assert labels_of(load(data, {0: 0, 3: 1})) == {0: 0, 3: 1}
    del data.train_mask
    assert labels_of(load(data)) == {0: 0, 1: 1}
    data.train_idx = data.y.new_tensor([0, 3])
    assert labels_of(load(data)) == {0: 0, 3: 1}


def test_the_weights_that_pyg_takes_from_networkx_are_kept(data):
    data.weight = data.edge_attr[:, 0]
    assert list(edges_of(load(data)).values()) == [1, 0.5, 0.25]


def test_what_a_data_holds_and_is_unused_is_told(data):
    dataset = load(data)
    assert all(uses_of(dataset)[key].startswith("left out") for key in ("edge_attr", "pos"))
    assert "weight='edge_attr'" in dataset.notes[0]
    assert list(edges_of(load(data, weight="edge_attr")).values()) == [1, 0.5, 0.25]


def test_an_edge_index_alone(data):
    dataset = load(data.edge_index, [0, None, None, 1, None], np.eye(5))
    assert list(edges_of(dataset)) == [(0, 1), (1, 2), (2, 3)]
    assert (len(dataset.nodes), dataset.task.graph.directed) == (5, True)


def test_the_manual_and_the_message_list_every_format(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "inputs.md").read_text("utf-8")
    with pytest.raises(InputError, match="There is no format 'dot'") as refusal:
        load(save(tmp_path / "g.txt", "a b"), ENDS, format="dot")
    assert all(f"`{name}`" in manual and name in str(refusal.value) for name in FORMATS)


def test_the_graphs_own_tags_are_no_features_beside_labels_given_apart(data):
    data.y = data.test_mask.long()
    dataset = load(data, {0: "a", 1: "b"}, mask="train_mask")
    assert not any(block.name.startswith("y") for block in dataset.task.table.blocks)
