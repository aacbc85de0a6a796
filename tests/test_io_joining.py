"""Ids and classes come back as given, and every row reaches its own node."""

import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from io_support import (
    NAMES,
    NUMBERS,
    content_of,
    edges_of,
    features_of,
    labels_of,
    load,
    save,
    shop,
    uses_of,
)

import graphgoblin as gg
from graphgoblin import InputError

AWKWARD = ["007", "7", "1234567890123456789", "1234567890123456788", "NA", "null", "1e3", "1000"]
CHAIN = pl.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
ENDS = {0: "x", 3: "y"}


def chain(ids):
    return pl.DataFrame({"source": ids[:-1], "target": ids[1:]})


def test_ids_and_classes_in_files_come_back_exactly(tmp_path):
    labels = dict(zip(AWKWARD, ["-1", "1.10", "1.1", "NA", "01", "True"], strict=False))
    chain(AWKWARD).write_csv(tmp_path / "edges.csv")
    path = save(tmp_path / "labels.csv", "\n".join(map(",".join, labels.items())))
    with pytest.warns(UserWarning, match="'7' and '007' are two nodes"):
        result = gg.predict(tmp_path / "edges.csv", path, unlabelled="")
    assert sorted(result.nodes) == sorted(AWKWARD)
    assert labels.items() <= dict(zip(result.nodes, result.labels, strict=True)).items()


@pytest.mark.parametrize(
    "ids", [[2**63 + 1, 2**63 + 2, 5], [2**70, 1, -1], [(0, 1), (1, 0), (1, 1)], [1, "1", 2.5]]
)
def test_ids_and_classes_of_objects_come_back_exactly(ids):
    dataset = load(nx.path_graph(ids), {ids[0]: ids[1], ids[1]: ids[0]})
    assert repr(dataset.nodes.tolist()) == repr(ids)
    assert labels_of(dataset) == {ids[0]: ids[1], ids[1]: ids[0]}


def test_integer_classes_with_gaps_stay_integers():
    for kind in ("category", "Int64"):
        labels = pd.Series([-1, None, None, 2], dtype=object).astype(kind)
        assert repr(load(CHAIN, labels).classes.tolist()) == "[-1, 2]"


def test_a_number_finds_its_own_text_only():
    assert labels_of(load(chain(["007", "7", "8"]), {7: "x", 8: "y"})) == {"7": "x", "8": "y"}


def test_ends_of_two_types_meet():
    edges = pl.DataFrame({"source": [1, 2], "target": ["2", "hub"]})
    assert list(edges_of(load(edges, {1: "x", "hub": "y"}))) == [("1", "2"), ("2", "hub")]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_columns_changes_nothing(tmp_path, seed):
    random = np.random.default_rng(seed)
    edges, nodes = shop([NAMES, NUMBERS][seed % 2])
    if seed > 1:
        nodes = nodes.hstack(pl.DataFrame(random.poisson(0.2, (len(nodes), 40))))

    def loaded(change):
        for name, table in (("edges", edges), ("nodes", nodes)):
            change(table).write_csv(tmp_path / f"{name}.csv")
        return load(tmp_path / "edges.csv", nodes=tmp_path / "nodes.csv")

    given = loaded(lambda table: table)
    shuffled = loaded(
        lambda table: table[random.permutation(table.height), random.permutation(table.width)]
    )
    assert content_of(shuffled) == content_of(given)
    assert np.array_equal(features_of(shuffled), features_of(given))


def test_nodes_of_one_table_only_are_kept_and_counted():
    nodes = pl.DataFrame({"id": ["z", "c", "b"], "label": ["x", "y", None], "flag": [1, 0, 1]})
    dataset = load(chain(list("abc")), nodes=nodes)
    assert dataset.nodes.tolist() == list("abcz")
    assert sorted(features_of(dataset).T.tolist()) == [[0, 1, 0, 1], [1, 0, 0, 0]]
    assert dataset.notes == (
        "Kept 1 node of the edge table not in the node table: 'a'.",
        "Kept 1 node of the node table not in the edge table: 'z'.",
    )


def test_the_id_column_is_the_one_that_matches_the_edges():
    nodes = pl.DataFrame({"id": [90, 70, 80, 60], "new_id": [3, 1, 2, 0], "label": list("yxyx")})
    dataset = load(CHAIN, nodes=nodes)
    assert labels_of(dataset) == {0: "x", 1: "x", 2: "y", 3: "y"}
    assert uses_of(dataset)["id"] == "left out: another id"


@pytest.mark.parametrize(
    "features",
    [
        np.array([0, 1, 1, 0]),
        pd.DataFrame({"flag": [0, 1, 1, 0]}),
        pd.DataFrame({"flag": [1, 1, 0, 0]}, index=[2, 1, 3, 0]),
        pd.Series({3: 0, 2: 1, 1: 1, 0: 0}),
        pl.DataFrame({"paper": ["2", "0", "3", "1"], "flag": [1, 0, 0, 1]}),
    ],
)
def test_features_reach_their_nodes(features):
    dataset = load(CHAIN.reverse(), ENDS, features)
    assert features_of(dataset).ravel().tolist() == [0, 1, 1, 0]
    assert not dataset.warnings


def test_rows_without_ids_are_numbered_unless_the_graph_has_another_order():
    table = pd.DataFrame({"flag": [0, 1, 0, 1]})
    dataset = load(chain([0, 1, 3]), ENDS, table)
    flags = dict(zip(dataset.nodes.tolist(), features_of(dataset).ravel().tolist(), strict=True))
    assert flags == {0: 0, 1: 1, 2: 0, 3: 1}
    with pytest.raises(InputError, match="may follow either"):
        load(nx.path_graph([3, 1, 2, 0]), ENDS, table)


@pytest.mark.parametrize("spelling", ["u{}", "{:03}"])
def test_rows_are_not_taken_in_order_beside_ids_spelled_otherwise(spelling):
    nodes = pl.DataFrame({"user": [spelling.format(11 - node) for node in range(12)], "paid": 1})
    with pytest.raises(InputError, match=r"'user' .* looks like ids.*--ignore"):
        load(chain(list(range(12))), ENDS, nodes)
    assert "first row is node 0" in str(
        load(chain(list(range(12))), ENDS, nodes, ignore="user").notes
    )


def test_none_is_the_default_of_every_option(tmp_path):
    edges = save(tmp_path / "edges.csv", "source,target\né,b\n")
    assert load(edges, {"é": 1, "b": 2}, ignore=None, encoding=None).nodes.tolist() == ["b", "é"]


def test_an_array_follows_the_node_table_where_ids_are_not_row_numbers():
    nodes = pl.DataFrame({"id": list("cab"), "label": ["x", "y", None]})
    dataset = load(chain(list("abc")), features=np.array([3.0, 1, 2]), nodes=nodes)
    assert features_of(dataset).ravel().tolist() == [1, 2, 3]


def test_columns_can_be_named_in_any_case_or_by_position():
    edges = pl.DataFrame({"Km": [1, 4], "Here": list("ab"), "There": list("bc")})
    nodes = pl.DataFrame({"Fare Zone": [1, 0, 2], "Stop": list("abc"), "size": [0, 1, 1]})
    columns = {"source": 3, "target": "here", "weight": "KM", "id": "2", "label": "fare_zone"}
    dataset = load(edges, nodes=nodes, **columns, ignore=[-1], directed=True, unlabelled="0")
    expected = {("b", "a"): 0.25, ("c", "b"): 1}, {"a": 1, "c": 2}, None
    assert content_of(dataset)[1:] == expected


def test_the_ends_are_the_columns_that_share_values():
    edges = chain(list("abcdef")).select(kind=pl.lit("call"), caller="source", callee="target")
    assert ("a", "b") in edges_of(load(edges, {"a": 1, "b": 2}, directed=True))


def test_repeated_edges_add_their_weights_and_otherwise_count_once():
    edges = pl.DataFrame({"from": [0, 1, 1, 2], "to": [1, 0, 3, 3], "weight": [1, 3, 2, 0]})
    assert edges_of(load(edges, ENDS)) == {(0, 1): 1, (1, 3): 0.5}
    assert edges_of(load(edges, ENDS, ignore="weight")) == {(0, 1): 1, (1, 3): 1, (2, 3): 1}


ZOE = unicodedata.normalize("NFD", "Zoë")


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        ((CHAIN, ENDS | {9: "x"}), "Left out 1 label in the labels for ids .* such as 9"),
        ((CHAIN, {0: "x", 3: "y", 7: "x", 8: "x", 9: "y"}), "Left out 3 labels"),
        (
            (chain([f"{node:,}" for node in range(950, 1040)]), dict(enumerate("xy" * 45, 950))),
            "Many ids in the labels, such as 1000, match no node",
        ),
        ((chain(["a", "b", "A"]), {"a": 1, "b": 2}), "The ids 'A' and 'a' are two nodes"),
        ((CHAIN, {0: "1", 1: "01", 3: "2"}), "'1' and '01' in the labels are two classes"),
    ],
)
def test_what_may_be_a_slip_is_warned_of(given, warning):
    assert pl.Series(load(*given).warnings, dtype=pl.String).str.contains(warning).any()


SHUFFLED = nx.path_graph([3, 1, 2, 0])
ROUNDED = [float(1234567890123456000 + 137 * node) for node in range(60)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((chain(["a", "b", "1.23457E+18"]), {"a": 1, "b": 2}), "have lost digits"),
        ((chain(ROUNDED), {ROUNDED[0]: 1, ROUNDED[9]: 2}), "have lost digits"),
        ((chain(list(map(int, ROUNDED))), {int(ROUNDED[0]): 1}), "have lost digits"),
        ((chain([f"{123456789012345 + n}000" for n in range(30)]), ENDS), "lost digits"),
        ((chain(np.arange(2**25, 2**25 + 9, dtype=np.float32)), ENDS), "have lost digits"),
        ((SHUFFLED, ENDS, np.eye(4)), "in the order 3, 1, 2.* may follow either"),
        ((SHUFFLED, ["x", "y", None, None]), "may follow either"),
        (
            (CHAIN, ENDS, pl.DataFrame({"size": [0.5, 1, 2, 4], "rank": [3, 2, 0, 1]})),
            "'rank' of the feature table may be the node ids.* --id.* --ignore",
        ),
        (
            (CHAIN.with_columns(Type=pl.Series(["Directed", "Directd", "Directed"])), ENDS),
            "has 'Directd' in 1 row.* --directed",
        ),
    ],
)
def test_what_may_be_read_two_ways_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        load(*given)


def test_rows_that_are_given_their_ids_reach_their_nodes():
    dataset = load(SHUFFLED, ENDS, dict(zip(sorted(SHUFFLED), np.eye(4), strict=True)))
    assert features_of(dataset).argmax(axis=1).tolist() == dataset.nodes.tolist()


def test_a_blank_or_a_space_in_gephis_type_keeps_the_direction():
    edges = CHAIN.with_columns(Type=pl.Series(["Directed ", None, "directed"]))
    assert load(edges, ENDS).task.graph.directed


def test_letter_case_spaces_and_accents_split_no_id():
    edges = pl.DataFrame({"source": ["ann", "bob", "Zoë"], "target": ["bob", "Zoë", "ann"]})
    nodes = pl.DataFrame(
        {"id": ["ann", "bob", "Zoë"], "age": [3.5, 1, 2], "label": ["x", "y", None]}
    )
    clean = content_of(load(edges, nodes=nodes))
    typed = nodes.with_columns(id=pl.Series(["Ann", "bob ", ZOE]))
    assert content_of(load(edges, nodes=typed)) == clean
    typed = edges.with_columns(target=pl.Series(["BOB", "Zoë ", "ann"]))
    assert content_of(load(typed, nodes=nodes)) == clean
    assert labels_of(load(edges, {" ANN": "x", "Bob": "y"})) == {"ann": "x", "bob": "y"}


def test_letter_case_tells_ids_apart_in_codes_and_where_a_table_lists_both():
    codes = ["aB3x", "Ab3X", "q7Zk", "ab3x"]
    assert len(load(chain(codes), {"q7Zk": 1, "ab3x": 2}).nodes) == 4
    genes = ["TP53", "Tp53", "BRCA1", "EGFR"]
    assert len(load(chain(genes), dict(zip(genes, "xyxy", strict=True))).nodes) == 4


@pytest.mark.parametrize(("ids", "gap"), [(["ann", "bob", "cy"], "NA"), ([0, 1, 2], -1)])
def test_an_end_that_is_a_gap_is_no_node(ids, gap):
    dataset = load(chain([*ids[:2], gap, ids[2]]), {ids[0]: "x", ids[1]: "y"})
    assert (dataset.nodes.tolist(), list(edges_of(dataset))) == (ids, [(ids[0], ids[1])])
    assert "NA" in load(chain(["ZA", "NA", "AO"]), {"ZA": "x", "AO": "y"}).nodes


def test_rows_whose_id_is_a_gap_are_left_out(tmp_path):
    path = save(tmp_path / "labels.csv", "person,kind\n0,x\nNA,y\nNA,x\n3,y\n")
    assert labels_of(load(CHAIN, path)) == ENDS


@pytest.mark.parametrize("title", ["Total", "Grand total (EUR)", None])
def test_a_frames_row_of_totals_is_no_node(title):
    table = pd.DataFrame({"id": [f"s{row}" for row in range(20)], "y": np.arange(20) ** 1.5})
    summed = pd.concat([table, pd.DataFrame({"id": [title], "y": [table.y.sum()]})])
    assert len(load(None, nodes=summed.reset_index(drop=True)).nodes) == 20
    table.loc[20] = ["Total", 7.5]  # A company.
    assert len(load(None, nodes=table).nodes) == 21


def test_ends_of_two_kinds_are_kept_apart_or_asked_about():
    random = np.random.default_rng(0)
    edges = pl.DataFrame(
        {"user_id": np.arange(200) % 40, "movie_id": random.integers(20, size=200)}
    )
    labels = pl.DataFrame({"user_id": range(10), "label": list("xy") * 5})
    assert [table.size for table in load(edges, labels).task.database.tables] == [40, 20]
    with pytest.raises(InputError, match=r"fit both ends.* --id"):
        load(edges, labels.rename({"user_id": "id"}))
    assert len(load(edges, labels.rename({"user_id": "id"}), id="movie_id").nodes) == 20
    with pytest.raises(InputError, match=r"--bipartite.* --format edges"):
        load(edges.rename({"movie_id": "mentor_id"}), labels)
    assert len(load(edges, labels, format="edges").task.database.tables) == 1


def test_nodes_and_classes_renamed_in_the_same_order_give_the_same_task():
    edges, nodes = shop(NUMBERS)
    renamed = shop([f"customer {number}" for number in NUMBERS])
    one = load(edges, nodes=nodes).task
    other = load(renamed[0], nodes=renamed[1].with_columns(label="Tier " + pl.col("label"))).task
    assert (one.graph.adjacency != other.graph.adjacency).nnz == 0
    assert np.array_equal(one.features, other.features)
    assert np.array_equal(one.target.values, other.target.values)
