"""Links between near nodes."""

import numpy as np
import polars as pl
import pytest
from io_support import edges_of, load
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances, haversine_distances

from graphgoblin import InputError, io

SIZE = 100
RANDOM = np.random.default_rng(0)
# Around the pole and across the date line, where degrees are no distances.
PLACES = pl.DataFrame(
    {"Latitude": RANDOM.uniform(70, 90, SIZE), "shop_lng": RANDOM.uniform(-180, 180, SIZE)}
)
LABELS = {0: "a", 1: "b"}


def linked(places, graph=None):
    return load(graph, LABELS, nodes=places.with_row_index("id"), coordinates=places.columns)


def nearest(distances):
    ends = np.argsort(distances)[:, 1:11].tolist()
    return {(min(one, other), max(one, other)) for one, row in enumerate(ends) for other in row}


ON_THE_GLOBE = nearest(haversine_distances(np.radians(PLACES.to_numpy())))


@pytest.mark.parametrize(
    "places",
    [
        PLACES,
        PLACES[:, ::-1],
        PLACES.with_columns(pl.col("shop_lng") % 360),
        PLACES.select(pl.all().cast(pl.String).str.replace(".", ",", literal=True)),
    ],
    ids=["latitude first", "longitude first", "0 to 360", "decimal commas"],
)
def test_latitude_and_longitude_link_the_nearest_on_the_globe(places):
    dataset = linked(places)
    assert set(edges_of(dataset)) == ON_THE_GLOBE
    assert {block.name for block in dataset.task.table.blocks} == set(PLACES.columns)


def test_other_coordinates_are_flat():
    places = pl.DataFrame(RANDOM.normal(5e6, 1, (SIZE, 3)), ["x", "y", "z"])
    assert set(edges_of(linked(places))) == nearest(euclidean_distances(places.to_numpy() - 5e6))


def test_beside_edges_the_links_are_a_relation():
    dataset = linked(PLACES, sparse.eye_array(SIZE, k=1))
    _, near = dataset.task.database.relations
    assert set(zip(near.starts, near.ends, strict=True)) == ON_THE_GLOBE
    assert dataset.task.graph.edge_count == SIZE - 1


def test_a_later_table_is_linked_by_the_same_columns():
    options = io.ReadOptions(nodes=PLACES.rename(str.upper))
    later = io.load(None, options=options, encoding=linked(PLACES[:30]).encoding)
    assert set(edges_of(later)) == ON_THE_GLOBE


def test_a_gap_or_a_stray_value_leaves_its_node_unlinked():
    strays = pl.DataFrame({"Latitude": [None, 999.0], "shop_lng": [5.0, 5.0]})
    dataset = linked(pl.concat([PLACES, strays]))
    assert set(edges_of(dataset)) == ON_THE_GLOBE
    assert "1 node are not on the globe, such as 999 in 'Latitude'" in dataset.warnings[0]


def test_many_rows_at_one_spot_make_no_hubs_and_no_islands():
    graph = linked(PLACES[np.arange(2000) % 4]).task.graph
    degrees = graph.adjacency.sum(axis=1)
    assert 10 <= degrees.min() <= degrees.max() < 30
    assert connected_components(graph.adjacency)[0] == 1


@pytest.mark.parametrize(
    ("places", "message"),
    [
        (PLACES.select(lon="Latitude", lat="shop_lng"), "not on the globe.* swapped"),
        (PLACES.with_columns(Latitude=pl.lit("north")), "such as 'north', so it is no coordinate"),
        (PLACES.with_columns(Latitude=None), "No node has all of the coordinates"),
        (pl.DataFrame(RANDOM.random((SIZE, 9))), "at most 8 different columns"),
    ],
)
def test_bad_coordinates(places, message):
    with pytest.raises(InputError, match=message):
        linked(places)
