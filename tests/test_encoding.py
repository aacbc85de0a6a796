"""Blocks say what the features are, and a fit's encoding reads later input alike."""

import tracemalloc
from collections import namedtuple
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from io_support import features_of, labels_of, load, uses_of
from numpy.testing import assert_allclose
from scipy import sparse

from graphgoblin import InputError, io
from graphgoblin.api import model_file

SIZE = 60
RANDOM = np.random.default_rng(0)
WORDS = ["red", "green", "cheap", "fast", "late", "good"]
NODES = pl.DataFrame(
    {
        "id": range(SIZE),
        "spend": [None if node % 7 == 0 else RANDOM.lognormal(0, 3) for node in range(SIZE)],
        "rooms": RANDOM.integers(1, 5, SIZE),
        "member": RANDOM.random(SIZE) < 0.5,
        "city": RANDOM.choice(["Köln", "New York", "Oslo"], SIZE),
        "AlbumId": RANDOM.integers(100, 110, SIZE),
        "zip": RANDOM.choice(["01234", "55555", "90210"], SIZE),
        "joined": [date(2020, 1, 1) + timedelta(37 * node) for node in range(SIZE)],
        "seen": [datetime(2020, 1, 1) + timedelta(hours=node**2) for node in range(SIZE)],
        "opens": [time(node % 24, node) for node in range(SIZE)],
        "note": [" ".join(RANDOM.choice(WORDS, 4)) for _ in range(SIZE)],
        "likes": [WORDS[node % 4 : node % 6] for node in range(SIZE)],
        "vector": RANDOM.normal(size=(SIZE, 3)).tolist(),
        "label": [["gold", "tin", None][node % 3] for node in range(SIZE)],
    }
)
WIDE = NODES.select("id", "label", **{f"w{n}": pl.Series(RANDOM.random(SIZE)) for n in range(40)})


def later(first, nodes=None, labels=None, features=None, **options):
    options = io.ReadOptions(nodes=nodes, **options)
    return io.load(None, labels, features, options=options, encoding=first.encoding)


def blocks_of(dataset):
    """{(name, kind): (parts, values)}."""
    blocks = dataset.task.table.blocks
    values = np.split(features_of(dataset), np.cumsum([block.width for block in blocks]), axis=1)
    assert values[-1].size == 0 < values[-2].size == len(dataset.nodes) * blocks[-1].width
    return {(one.name, one.kind): (one.parts, part) for one, part in zip(blocks, values)}  # noqa: B905


@pytest.fixture(scope="module")
def first():
    return load(None, nodes=NODES)


def test_blocks_describe_the_features_exactly(first):
    blocks = blocks_of(first)
    measures = {name for name, kind in blocks if kind == "measure"}
    assert measures == {"spend", "rooms", "joined", "seen", "opens"}
    for name in measures:
        values = blocks[name, "measure"][1]
        assert_allclose([values.mean(), values.std()], [0, 1], atol=1e-5)
    assert blocks["spend", "flag"][0] == ("missing",)
    assert blocks["spend", "flag"][1].ravel().tolist() == NODES["spend"].is_null().to_list()
    assert blocks["member", "flag"][1].ravel().tolist() == NODES["member"].to_list()
    for name in ["rooms", "city", "AlbumId", "zip"]:
        parts, values = blocks[name, "category"]
        assert np.array_equal(values, NODES[name].cast(pl.String).to_numpy()[:, None] == parts)
    for name, lists in [("note", NODES["note"].str.split(" ")), ("likes", NODES["likes"])]:
        parts, values = blocks[name, "counts"]
        assert values.tolist() == [[row.count(word) for word in parts] for row in lists.to_list()]
    assert_allclose(blocks["vector", "unknown"][1], NODES["vector"].to_list(), rtol=1e-6)
    assert len(blocks) == 14


def test_the_parts_of_a_wide_block_are_its_columns():
    parts, values = blocks_of(load(None, nodes=WIDE))["w0 to w39", "unknown"]
    assert_allclose(values, WIDE.select(parts).to_numpy(), rtol=1e-6)


@pytest.mark.parametrize("nodes", [NODES, WIDE], ids=["mixed", "wide"])
def test_the_order_and_names_of_columns_do_not_change_a_fit(nodes):
    kept = {"id", "label", "AlbumId"}
    other = nodes[::-1, ::-1].rename(lambda name: name if name in kept else f"{name[::-1]}_")
    assert np.array_equal(*(features_of(load(None, nodes=one)) for one in (nodes, other)))


@pytest.mark.parametrize("nodes", [NODES, WIDE], ids=["mixed", "wide"])
@pytest.mark.parametrize("rows", [1, 25])
def test_some_rows_in_a_csv_file_get_the_features_that_they_had_in_a_frame(tmp_path, nodes, rows):
    whole = load(None, nodes=nodes)
    table = nodes.head(rows).drop("label")[:, ::-1].with_columns(extra=1.5)
    table.rename(str.upper).to_pandas().to_csv(tmp_path / "new.csv", index=False)
    dataset = later(whole, tmp_path / "new.csv", id="id")
    assert_allclose(features_of(dataset), features_of(whole)[:rows], atol=1e-6)
    assert dataset.task.table.blocks == whole.task.table.blocks
    assert uses_of(dataset)["EXTRA"] == "left out: not in the model"
    assert len(dataset.task.labelled) == len(dataset.warnings) == 0
    assert dataset.classes.tolist() == ["gold", "tin"]


def test_new_values_and_gaps_are_no_error(first):
    row = NODES.head(2).with_columns(
        city=pl.Series(["Lima", "OSLO"]),
        note=pl.Series(["unheard red", None]),
        rooms=pl.Series([None, 1e300]),
        zip=pl.Series([1234, 7]),
        vector=None,
    )
    blocks = blocks_of(later(first, row))

    def held(name, kind):
        parts, values = blocks[name, kind]
        return [np.array(parts)[row > 0].tolist() for row in values]

    assert held("city", "category") == [[], ["Oslo"]]
    assert held("note", "counts") == [["red"], []]
    assert held("zip", "category") == [["01234"], []]
    typical = blocks_of(first)["rooms", "measure"][1]
    assert_allclose(blocks["rooms", "measure"][1][0], np.median(typical), atol=1e-6)
    assert_allclose(blocks["vector", "unknown"][1][0], np.mean(NODES["vector"].to_list(), 0), 1e-5)


@pytest.mark.parametrize(
    ("texts", "ambiguous", "plain"),
    [
        (["1/31/2024", "3/4/2024"], "2/1/2024", "2024-02-01"),
        (["1,5", "2000,25"], "1.234", "1234"),
        (["1,5", "2000,25"], "1,234", "1,2340"),
        (["58:07", "1:02:03"], "8:07", "0:08:07"),
    ],
)
def test_what_reads_two_ways_is_read_as_in_the_fit(texts, ambiguous, plain):
    first = load(None, nodes=NODES.select("id", "label", value=pl.Series(texts * 30)))
    one, other = (later(first, pl.DataFrame({"value": [text]})) for text in (ambiguous, plain))
    assert features_of(one) == features_of(other)
    assert not one.warnings


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (NODES.drop("city", "zip"), "2 columns that the node table lacks: .*'city'"),
        (NODES.with_columns(spend="city"), "'spend' was read as: number.* such as '"),
        (NODES.with_columns(joined="rooms"), "'joined' was read as: date"),
        (NODES.with_columns(pl.col("vector").list.head(2)), "rows of 3 numbers.*'vector'.* have 2"),
        (NODES.with_columns(label=pl.lit("lead")), "no class 'lead'.* 'gold', 'tin'"),
    ],
)
def test_later_input_that_does_not_fit_is_refused(first, nodes, message):
    with pytest.raises(InputError, match=message):
        later(first, nodes)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"city": "note"}, "'city' .* has no value that the model knows"),
        ({"spend": None}, "'spend' .* is empty"),
    ],
)
def test_a_column_unlike_the_first_is_warned_of(first, change, warning):
    (told,) = later(first, NODES.with_columns(**change)).warnings
    assert pl.Series([told]).str.contains(warning).all()


@pytest.mark.parametrize("factor", [1e-9, 0.01, 60, 1e9])
def test_a_column_in_another_unit_is_refused(first, factor):
    with pytest.raises(InputError, match=r"'rooms' .* as if in another unit"):
        later(first, NODES.with_columns(pl.col("rooms") * factor))


def test_an_array_must_come_again_and_as_wide():
    array = RANDOM.random((SIZE, 4))
    first = load(None, {0: "a", 1: "b"}, array)
    assert np.array_equal(features_of(later(first, features=array[:9])), features_of(first)[:9])
    with pytest.raises(InputError, match="rows of 4 numbers, but those of the features have 3"):
        later(first, features=array[:, :3])
    with pytest.raises(InputError, match=r"fitted on an array .* --features"):
        later(first, NODES)


@pytest.mark.parametrize(
    ("labels", "options", "given", "expected"),
    [
        ({0: 1, 1: 2, 2: 3}, {}, {5: "3"}, {5: 3}),
        ({0: True, 1: False}, {}, {5: "TRUE", 6: "0"}, {5: True, 6: False}),
        ({0: "a", 1: "b", 2: "c"}, {"positive": "b"}, {5: "B", 6: "z"}, {5: "b", 6: "not b"}),
        ({0: "a", 1: "b"}, {}, {}, {}),
    ],
)
def test_later_labels_get_the_numbers_of_the_fit(labels, options, given, expected):
    nodes = NODES.drop("label")
    first = load(None, labels, nodes=nodes, **options)
    dataset = later(first, nodes, given)
    assert labels_of(dataset) == expected
    assert dataset.classes.tolist() == first.classes.tolist()
    assert dataset.positive == first.positive


def test_later_tags_and_numbers_keep_their_task():
    nodes = NODES.drop("label")
    tags = load(None, {0: ["a", "b"], 1: ["c"]}, nodes=nodes)
    assert later(tags, nodes, {5: "c;a"}).task.target.values.tolist() == [[True, False, True]]
    assert later(tags, nodes).task.target.values.shape == (0, 3)
    with pytest.raises(InputError, match="no tag 'd'"):
        later(tags, nodes, {5: ["d"]})
    numbers = load(None, {0: 0.5, 1: 2}, nodes=nodes, task="regression")
    assert later(numbers, nodes, {5: 3}).task.target.values.tolist() == [3]


def test_a_column_that_was_not_the_label_is_not_taken_for_it_later():
    first = load(None, {0: "gold", 1: "tin"}, nodes=NODES)
    assert len(later(first, NODES).task.labelled) == 0
    assert len(later(first, NODES, "label").task.labelled) == 40


def test_a_feature_named_like_labels_stays_one_when_labels_come_apart():
    nodes = NODES.rename({"label": "tier", "city": "class"})
    first = load(None, "tier", nodes=nodes)
    assert np.array_equal(features_of(later(first, nodes, {1: "tin"})), features_of(first))


@pytest.mark.parametrize(
    "classes",
    [
        [1, 2],
        [False, True],
        ["1", 2, 2**70, b"\xff", Fraction(1, 3), ("a", (1, None))],
        [Decimal("1.10"), Decimal(2)],
        [date(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC), time(8, 7), timedelta(-1, 0, 1)],
    ],
)
def test_a_stored_encoding_gives_the_same_features_and_classes(tmp_path, classes):
    first = load(None, dict(enumerate(classes)), nodes=NODES, task="classification")
    model_file.write(first.encoding, tmp_path / "stored")
    stored = replace(first, encoding=model_file.read(tmp_path / "stored", io.Encoding))
    again = later(stored, NODES, dict(enumerate(classes)))
    assert repr(labels_of(again)) == repr(dict(enumerate(classes)))
    assert np.array_equal(features_of(again), features_of(first))


def test_a_class_of_a_type_of_the_user_comes_back_as_its_plain_kind():
    pair = namedtuple("pair", "a b")
    first = load(None, {0: pair(1, 2), 1: pair(1, 3)}, nodes=NODES)
    assert first.encoding.class_values.tolist() == [(1, 2), (1, 3)]


def test_memory_follows_the_values_of_a_sparse_matrix():
    places = RANDOM.integers(200, size=1000), RANDOM.integers(2**24, size=1000)
    matrix = sparse.csr_array((RANDOM.random(1000), places), (200, 2**24))
    tracemalloc.start()
    first = load(None, {0: "a", 1: "b"}, matrix)
    again = later(first, features=matrix[:50])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
    columns = list(map(int, first.task.table.blocks[0].parts))
    assert_allclose(features_of(first), matrix[:, columns].toarray(), rtol=1e-6)
    assert first.task.features.nnz == matrix.nnz
    assert np.array_equal(features_of(again), features_of(first)[:50])
