"""A held-out example is denied all that the rows to predict lack: values, links and twins."""

import numpy as np
import polars as pl
import pytest

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.graph.twins import grouped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SIZE, KNOWN = 600, 400
RANDOM = np.random.default_rng(0)
IDS = np.arange(SIZE)
AREA = RANDOM.normal(size=SIZE)
PRICE = 100 + 20 * AREA + 8 * RANDOM.normal(size=SIZE)
IS_SOLD = pl.col("id") < KNOWN
HOUSES = pl.DataFrame({"id": IDS, "area": AREA, "price": PRICE})
HOUSES = HOUSES.with_columns(price=pl.when(IS_SOLD).then("price"))
SALES = pl.DataFrame({"id": IDS + 1000, "house_id": IDS, "tax": PRICE / 5})


def assert_right_and_honest(result):
    errors = (result.labels - PRICE[result.nodes.astype(int)])[~result.known]
    truth = 1 - np.mean(errors**2) / PRICE[KNOWN:].var()
    assert truth > 0.8
    assert abs(result.metrics["r2"].value - truth) < 0.06


def used(dataset):
    database = dataset.task.database
    return {block.name for each in (*database.tables, *database.relations) for block in each.blocks}


def read(**tables):
    return io.load(gg.Tables({"houses": HOUSES} | tables), "houses.price")


@pytest.mark.parametrize("gap", [None, "", "\\N", "n/a", "pending", 0, float("nan")])
def test_a_column_that_the_rows_to_predict_lack_is_left_out(gap):
    taxes = [str(tax) if isinstance(gap, str) else tax for tax in PRICE[:KNOWN] / 5]
    houses = HOUSES.with_columns(tax=pl.Series(taxes + [gap] * (SIZE - KNOWN), strict=False))
    dataset = read(houses=houses)
    assert used(dataset) == {"area"}
    assert any("'tax'" in note and "rows to predict lack" in note for note in dataset.notes)


@pytest.mark.parametrize("answer", ["classes", "tags", "positives"])
def test_so_it_is_for_every_task(answer):
    is_dear, options = pl.col("price") > 100, io.ReadOptions(label="price")
    label = {"tags": pl.when(is_dear).then(["dear"]).otherwise(["cheap", "old"])}.get(
        answer, is_dear
    )
    known = IS_SOLD & is_dear if answer == "positives" else IS_SOLD
    houses = HOUSES.with_columns(price=pl.when(known).then(label), tax=pl.when(known).then("price"))
    if answer == "positives":
        options = io.ReadOptions(label="price", positive=True)
    assert used(io.load(gg.Tables({"houses": houses}), options=options)) == {"area"}


def test_a_linked_table_and_its_columns_are_left_out_at_any_distance():
    assert not read(sales=SALES.head(KNOWN)).task.database.relations
    blank = SALES.with_columns(tax=pl.when(pl.col("house_id") < KNOWN).then("tax"), agent=AREA)
    assert used(read(sales=blank)) == {"area", "agent"}
    receipts = pl.DataFrame({"id": IDS + 5000, "sale_id": IDS + 1000, "sum": PRICE}).head(KNOWN)
    far = read(sales=SALES.drop("tax"), receipts=receipts)
    assert [each.source for each in far.task.database.relations] == ["sales"]


def test_the_answers_and_the_estimate_are_then_right_and_a_model_agrees():
    tables = gg.Tables({"houses": HOUSES, "sales": SALES.head(KNOWN)})
    assert_right_and_honest(result := gg.predict(tables, "houses.price"))
    again = gg.fit(tables, "houses.price").predict(tables)
    np.testing.assert_allclose(again.labels, result.labels, rtol=1e-4)
    assert not any("Fit it again" in each for each in again.summary()["warnings"])


def test_edges_and_an_array_s_columns_that_only_labelled_nodes_have():
    order, labels = np.argsort(PRICE[:KNOWN]), dict(enumerate(PRICE[:KNOWN]))
    edges = pl.DataFrame({"source": order[:-1], "target": order[1:]})
    assert_right_and_honest(gg.predict(edges, nodes=HOUSES, label="price"))
    features = np.column_stack([AREA, np.where(IDS < KNOWN, PRICE, np.nan)])
    assert_right_and_honest(gg.predict(None, labels, features))


def test_a_column_that_half_of_them_lack_is_hidden_as_often():
    houses = HOUSES.with_columns(tax=pl.when(IS_SOLD | (pl.col("id") % 2 == 0)).then(PRICE / 5))
    assert_right_and_honest(result := gg.predict(None, nodes=houses, label="price"))
    assert np.abs(result.labels - PRICE)[KNOWN::2].mean() < 3


def test_what_is_merely_rare_or_marks_a_favoured_class_is_kept():
    random = np.random.default_rng(0)
    is_fraud = random.random(4000) < 0.05
    known = np.isin(np.arange(4000), [np.flatnonzero(is_fraud == each)[:50] for each in (0, 1)])
    table = pl.DataFrame(
        {
            "label": np.where(known, is_fraud, np.nan),
            "complaint": np.where(is_fraud, random.random(4000), np.nan),
            "rare": np.where(random.random(4000) < 0.02, random.random(4000), np.nan),
        },
        nan_to_null=True,
    )
    assert used(io.load(None, options=io.ReadOptions(nodes=table))) == {"complaint", "rare"}


def noisy_rows(size, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(size, 8))
    return rows, np.where(rows[:, 0] + 1.5 * random.normal(size=size) > 0, "yes", "no")


@pytest.mark.parametrize("jitter", [0, 0.02])
@pytest.mark.parametrize("count", [100, 300])
def test_repeated_rows_do_not_predict_each_other(jitter, count):
    rows, truth = noisy_rows(count + 600)
    copies = rows[:count] + jitter * np.random.default_rng(1).normal(size=(count, 8))
    labels = dict(enumerate(np.tile(truth[:count], 2)))
    result = gg.predict(None, labels, np.vstack([copies, rows]))
    _, low, high = result.metrics["accuracy"]
    assert low < np.mean(result.labels[-600:] == truth[count:]) < high < 0.85


def test_twins_count_if_the_rows_to_predict_have_them_too():
    rows, truth = noisy_rows(300)
    known = np.flatnonzero(np.random.default_rng(0).random(1500) < 0.5)
    labels = dict(zip(known.tolist(), np.tile(truth, 5)[known], strict=True))
    result = gg.predict(None, labels, np.tile(rows, (5, 1)))
    assert result.estimated_accuracy > 0.9
    assert np.mean((result.labels == np.tile(truth, 5))[~result.known]) > 0.9


def test_with_every_row_labelled_only_repeats_beyond_chance_are_grouped():
    rows, truth = noisy_rows(200)
    assert gg.evaluate(None, np.tile(truth, 2), np.tile(rows, (2, 1)), folds=2).accuracy < 0.8
    flags = io.load(None, truth, (rows[:, :4] > 0).astype(float)).task
    assert grouped(flags, np.random.default_rng(0))[0].examples.groups is None


@pytest.mark.parametrize("whole", [True, False])
def test_tracks_of_an_album_share_a_fold_if_whole_albums_are_blank(whole):
    random = np.random.default_rng(0)
    albums = np.arange(1500) // 10
    genres = random.integers(2, size=150)[albums]
    known = albums < 50 if whole else random.random(1500) < 0.33
    tracks = {"id": range(1500), "album_id": albums, "genre": np.where(known, genres, np.nan)}
    tracks["tempo"] = genres + random.normal(size=1500)
    tables = {"tracks": pl.DataFrame(tracks), "albums": pl.DataFrame({"id": range(150)})}
    result = gg.predict(gg.Tables(tables), "tracks.genre")
    truth = np.mean((result.labels == genres)[~known])
    assert truth > (0.62 if whole else 0.93)
    assert abs(result.estimated_accuracy - truth) < 0.07


def test_a_few_empty_nodes_do_not_cost_a_labelled_graph_its_edges_or_features():
    edges = pl.DataFrame({"source": IDS[:-6], "target": IDS[1:-5]})
    features = np.where(IDS[:, None] < SIZE - 5, RANDOM.random((SIZE, 3)), 0)
    task = io.load(edges, dict(enumerate(PRICE[:-5])), features).task
    assert (task.graph.edge_count, task.features.shape) == (SIZE - 6, (SIZE, 3))
