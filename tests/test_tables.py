"""Related tables: their sources, their keys, and what is said of bad ones."""

import re
import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal

from graphgoblin.errors import InputError
from graphgoblin.graph import dense
from graphgoblin.io import ReadOptions, Tables, as_tables, features, load
from graphgoblin.io.values import rows_named
from graphgoblin.synthetic.shop import shop

SHOP = shop(200, known=0.8).tables
SHOP["customers"] = SHOP["customers"].drop("value", "name")
KEY = {"orders.product_id": "products.id"}


def read(tables, label="customers.fraud", keys=None, encoding=None, **options):
    options = ReadOptions(label=label, **options)
    return load(Tables(tables, keys), options=options, encoding=encoding)


def changed(table, *expressions, **named):
    return SHOP | {table: SHOP[table].with_columns(*expressions, **named)}


def relations(dataset):
    return {each.name: each for each in dataset.task.database.relations}


def joins(dataset):
    return {name: (each.source, each.target) for name, each in relations(dataset).items()}


def outline(dataset):
    """Everything of a database that a fitted model relies on."""
    database = dataset.task.database
    return (
        [(each.name, each.blocks, each.features.shape[1]) for each in database.tables[1:]],
        [
            (each.name, each.source, each.target, each.blocks, [w for w, _ in each.weightings])
            for each in database.relations
        ],
        dataset.task.table.blocks,
    )


def assert_same(one, other):
    assert list(map(str, one.nodes)) == list(map(str, other.nodes))
    assert_array_equal(one.task.labelled, other.task.labelled)
    assert outline(one) == outline(other)
    for first, second in zip(
        one.task.database.relations, other.task.database.relations, strict=True
    ):
        assert_array_equal([first.starts, first.ends], [second.starts, second.ends])
        assert_allclose(dense(first.features), dense(second.features), atol=1e-5)


def test_a_table_with_two_keys_is_a_relation_with_columns():
    dataset = read(SHOP)
    database, orders = dataset.task.database, relations(dataset)["orders"]
    assert dataset.task.table.name == "customers"
    assert [(each.name, each.size) for each in database.tables[1:]] == [("products", 40)]
    assert_array_equal(dataset.nodes[orders.starts], SHOP["orders"]["customer_id"])
    assert_array_equal(SHOP["products"]["id"][orders.ends], SHOP["orders"]["product_id"])
    assert {block.name for block in orders.blocks} == {"quantity", "payment", "date"}
    assert {block.name for block in dataset.task.table.blocks} == {"region", "age"}
    assert dataset.task.graph.edge_count == 0
    assert "orders.customer_id → customers.id, orders.product_id → products.id" in dataset.notes[0]
    assert dataset.warnings == ()


def test_the_order_of_the_targets_rows_does_not_matter():
    shuffled = SHOP["customers"].sample(fraction=1, shuffle=True, seed=0)
    assert_same(read(SHOP | {"customers": shuffled}), read(SHOP))


def test_every_kind_of_source_gives_the_same(tmp_path):
    for ending in ("csv", "parquet"):
        (tmp_path / ending).mkdir()
        for name, frame in SHOP.items():
            getattr(frame, f"write_{ending}")(tmp_path / ending / f"{name}.{ending}")
    (tmp_path / "csv/README.md").write_text("No table.")
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        for name, frame in SHOP.items():
            frame.write_excel(book, name)
        book.add_worksheet("Sheet4")
    paths = {name: tmp_path / f"csv/{name}.csv" for name in SHOP}
    frames = {name: frame.to_pandas() for name, frame in SHOP.items()}
    frames["products"] = frames["products"].set_index("id")
    for source in (tmp_path / "csv", tmp_path / "parquet", tmp_path / "shop.xlsx"):
        assert_same(load(source, "customers.fraud"), read(SHOP))
    for source in (paths, frames):
        assert_same(read(source), read(SHOP))


def test_what_holds_one_graph_is_not_taken_for_tables(tmp_path):
    for part in range(2):
        SHOP["orders"].write_parquet(tmp_path / f"{part}.parquet")
    assert as_tables(tmp_path) == tmp_path
    SHOP["orders"].write_excel(tmp_path / "graph.xlsx", "edges")
    assert as_tables(tmp_path / "graph.xlsx", label="fraud") == tmp_path / "graph.xlsx"
    shutil.copy(tmp_path / "graph.xlsx", tmp_path / "0.xlsx")
    with pytest.raises(InputError, match=r"Both 0\.parquet and 0\.xlsx would be the table 0"):
        read(tmp_path)


def test_a_table_that_is_referred_to_is_a_type_and_its_keys_are_relations():
    returns = pl.DataFrame({"OrderID": [3, 5, 5], "reason": ["late", "late", "broken"]})
    dataset = read(SHOP | {"returns": returns})
    assert joins(dataset) == {
        "customer": ("orders", "customers"),
        "product": ("orders", "products"),
        "order": ("returns", "orders"),
    }
    assert relations(dataset)["order"].ends.tolist() == [2, 4, 4]


def test_rows_are_not_lost_for_a_key_that_is_mostly_empty():
    seldom = pl.when(pl.col("id") % 10 == 0).then("product_id")
    dataset = read(changed("orders", product_id=seldom))
    assert [len(each.starts) for each in relations(dataset).values()] == [2000, 200]


def test_keys_to_the_same_table_and_two_keys_to_one_table():
    tables = changed("customers", referrer=pl.when(pl.col("id") > 1).then(pl.col("id") - 1))
    tables["gifts"] = pl.DataFrame({"giver": [5, 6], "taker": [9, 9]})
    tables["twins"] = pl.DataFrame({"customer1_id": [20], "customer2_id": [30]})
    keys = {"customers.referrer": "customers", "gifts.giver": "customers.id"}
    dataset = read(tables, keys=keys | {"Gifts.Taker": "Customers.ID"})
    found = relations(dataset)
    assert [found[name].directed for name in ("referrer", "gifts", "twins")] == [True, True, False]
    pairs = set(
        zip(*(dataset.nodes[end] for end in dataset.task.graph.adjacency.nonzero()), strict=True)
    )
    assert pairs == {(n, n - 1) for n in range(2, 201)} | {(5, 9), (6, 9), (20, 30), (30, 20)}
    assert "referrer" not in {block.name for block in dataset.task.table.blocks}


@pytest.mark.parametrize(
    ("key", "column"),
    [
        *(("id", name) for name in ("CustomerID", "customer", "billing_customer_id", "buyer_id")),
        ("customer_no", "customer_no"),
        ("account", "account"),
        ("CustomerKey", "customerkey"),
    ],
)
def test_keys_are_inferred_from_usual_names(key, column):
    tables = SHOP | {
        "customers": SHOP["customers"].rename({"id": key}),
        "orders": SHOP["orders"].rename({"customer_id": column}),
    }
    assert_same(read(tables), read(SHOP))


def test_tables_may_share_their_id():
    tables = {
        name: frame.rename({"product_id": "sku"}, strict=False) for name, frame in SHOP.items()
    }
    tables["products"] = tables["products"].rename({"id": "sku"})
    tables["stock"] = pl.DataFrame({"sku": [3, 1], "count": [0, 12]})
    assert joins(read(tables)) == {
        "orders": ("customers", "products"),
        "sku": ("stock", "products"),
    }


def test_text_keys_are_inferred_from_their_values():
    orders = SHOP["orders"].with_columns(customer_id=pl.format("C{}", "customer_id"))
    tables = changed("customers", id=pl.format("C{}", "id"))
    dataset = read(tables | {"orders": orders.rename({"customer_id": "who"})})
    assert_array_equal(dataset.nodes[relations(dataset)["orders"].starts], orders["customer_id"])


def test_numbers_that_merely_lie_among_the_ids_are_no_keys():
    dataset = read(changed("customers", orders=pl.col("age"), store_id=pl.col("id") % 7 + 1))
    assert joins(dataset) == {"orders": ("customers", "products")}
    assert any("'store_id' of customers looks like a key" in note for note in dataset.notes)


def test_keys_match_as_integers_floats_or_text():
    for kind in (pl.Float64, pl.String, pl.UInt16):
        assert_same(read(changed("orders", pl.col("customer_id").cast(kind))), read(SHOP))
    assert_same(read(changed("orders", customer_id=pl.format("{}.0", "customer_id"))), read(SHOP))


def test_options_name_a_column_with_its_table_or_in_the_targets():
    tables = changed("customers", name=pl.format("Shopper {}", "id"), login=pl.col("id") * 7)
    ignore = ["age", "orders.payment", "logs"]
    dataset = read(tables | {"logs": "absent.csv"}, names="customers.name", ignore=ignore)
    assert dataset.names[0] == "Shopper 1"
    assert {block.name for block in dataset.task.table.blocks} == {"region", "login"}
    assert {block.name for block in relations(dataset)["orders"].blocks} == {"quantity", "date"}
    assert_same(read(SHOP, "fraud"), read(SHOP))
    dataset = read(tables, id="customers.login", keys={"orders.customer_id": "customers.id"})
    assert_array_equal(
        dataset.nodes[relations(dataset)["orders"].starts], 7 * SHOP["orders"]["customer_id"]
    )


def test_labels_may_come_from_elsewhere():
    dataset = load(Tables(SHOP), {3: "a", 7: "b"}, options=ReadOptions(id="products.id"))
    assert dataset.task.table.name == "products"
    assert dataset.nodes[dataset.task.labelled].tolist() == [3, 7]


def test_keys_without_a_match_are_counted():
    lost = pl.when(pl.col("id") <= 3).then(999).otherwise("customer_id")
    dataset = read(changed("orders", customer_id=lost))
    orders = relations(dataset)["orders"]
    assert "customers.id has no match in 3 of 2,000 rows, such as 999." in dataset.warnings[0]
    assert_array_equal(dict(orders.weightings)["quantity"], SHOP["orders"]["quantity"][3:])


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (changed("products", pl.col("id").clip(2)), {"keys": KEY}, r"id repeats: 2 is in 2 rows"),
        (changed("customers", pl.col("id").clip(2)), {"id": "id"}, r"customers\.id repeats"),
        (changed("customers", pl.col("id").replace(4, None)), {"id": "id"}, "missing in 1 row"),
        (SHOP, {"label": "clients.fraud"}, "no table 'clients'.*'customers', 'products'"),
        (SHOP, {"label": "customers.churn"}, "'churn'.*'fraud'"),
        (SHOP, {"label": None}, "Cannot tell which of the tables"),
        (SHOP, {"keys": {"order.customer_id": "customers.id"}}, "no table 'order'"),
        (SHOP, {"keys": {"orders.buyer": "customers.id"}}, "no column 'buyer' in the table orders"),
        (SHOP, {"keys": {"orders.payment": "customers.id"}}, "No value of the key orders.payment"),
        (SHOP, {"keys": {"orders": "customers.id"}}, "names no column"),
        (SHOP, {"keys": {"orders.id+date": "customers.id"}}, "as many columns"),
        (SHOP, {"ignore": "orders.price"}, "no column 'price' in orders"),
        (SHOP, {"ignore": "orders"}, "No key links 'products' to customers"),
        (SHOP, {"names": "products.category"}, "takes a column of customers"),
        (SHOP, {"bipartite": True}, "is for one graph"),
        (SHOP | {"customers": SHOP["customers"].clear()}, {}, "no rows in customers"),
        ({}, {}, "no tables"),
    ],
)
def test_bad_input_gets_a_message(tables, options, message):
    with pytest.raises(InputError, match=message):
        read(tables, **options)


def test_a_row_that_is_no_data_is_left_out():
    total = pl.DataFrame({"id": ["Total"], "price": [812.5]})
    products = pl.concat([SHOP["products"], total], how="diagonal_relaxed")
    dataset = read(SHOP | {"products": products})
    assert_same(dataset, read(SHOP))
    assert dataset.task.database.tables[1].size == 40
    assert "Left out the row 'Total' of products, which is no data." in dataset.notes


@pytest.mark.parametrize("table", SHOP)
@pytest.mark.parametrize("count", [3, 10_000])
def test_copies_of_rows_count_once(table, count):
    dataset = read(SHOP | {table: pl.concat([SHOP[table], SHOP[table][:count]])})
    assert_same(dataset, read(SHOP))
    assert any(f"rows of {table} that repeat another in full" in note for note in dataset.notes)


def test_a_flaw_in_a_guessed_id_costs_no_row_its_answer():
    dataset = read(changed("customers", pl.col("id").replace({4: None, 9: 8})))
    assert {*dataset.nodes} == {*range(1, 201), "(row 4)", "8 (row 9)"} - {4, 9}
    kept = SHOP["orders"].filter(~pl.col("customer_id").is_in([4, 9]))["customer_id"]
    assert dataset.nodes[relations(dataset)["orders"].starts].tolist() == kept.to_list()
    assert "missing or repeats in 2 rows" in dataset.warnings[-1]


def test_the_label_is_never_a_key():
    tables = changed("customers", tier_id=pl.col("fraud")) | {"tiers": pl.DataFrame({"id": [0, 1]})}
    for keys in (None, {"customers.tier_id": "tiers.id"}):
        dataset = read(tables, "customers.tier_id", keys, ignore="fraud")
        assert list(relations(dataset)) == ["orders"]


def test_an_empty_table_keeps_its_keys():
    assert joins(read(SHOP | {"orders": SHOP["orders"].clear()})) == joins(read(SHOP))


@pytest.mark.parametrize("scale", [1, 3, 10**15, -1])
def test_matching_agrees_with_a_dictionary(scale):
    ids = pl.Series(np.random.default_rng(0).permutation(50) + 5) * scale
    wanted = pl.Series([None, -(2**63), 2**63 - 1, *(np.arange(-9, 70) * scale).tolist()])
    rows = {key: row for row, key in enumerate(ids)}
    assert rows_named(ids, wanted).tolist() == [rows.get(key, -1) for key in wanted]


@pytest.mark.parametrize("kind", [None, pl.String])
def test_a_long_table_is_encoded_by_its_distinct_values(monkeypatch, kind):
    orders = SHOP["orders"].with_columns(
        pl.col("date").dt.month_start(),
        pl.col("quantity", "payment").shift(2),
        amount=pl.col("id").sin(),
    )
    tables = SHOP | {"orders": orders.cast(kind) if kind else orders}
    whole = read(tables)
    monkeypatch.setattr(features, "_SAMPLE", 700)
    dataset = read(tables, encoding=whole.encoding)
    assert_same(dataset, whole)
    weightings = (dict(relations(each)["orders"].weightings) for each in (dataset, whole))
    np.testing.assert_equal(*weightings)
    assert relations(read(tables))["orders"].features.shape[0] == 2000


def test_a_table_that_nothing_links_to_is_left_out():
    dataset = read(SHOP | {"weather": pl.DataFrame({"day": ["mon", "tue"], "rain": [1.5, 0]})})
    assert dataset.warnings[0].startswith("No key links 'weather' to customers, so it was left out")
    assert_same(dataset, read(SHOP))


def test_a_column_of_another_table_that_gives_the_label_away():
    labels = SHOP["customers"].select(customer_id="id", fraud=pl.col("id") % 3 == 0)
    tables = changed("customers", fraud=labels["fraud"])
    assert read(tables).warnings == ()
    orders = SHOP["orders"].join(labels.rename({"fraud": "blocked"}), "customer_id")
    risks = labels.select("customer_id", score=pl.col("fraud") + pl.col("customer_id") / 500)
    tiered = tables["customers"].with_columns(tier_id=pl.col("fraud").cast(int))
    for extra, start in [
        ({"orders": orders}, "The column 'blocked' of orders gives the label away"),
        ({"risks": risks}, "The column 'score' of risks gives the label away"),
        ({"bans": labels.filter("fraud").drop("fraud")}, "Having a link in bans.customer_id"),
        ({"customers": tiered, "tiers": pl.DataFrame({"id": [0, 1]})}, "The key to tiers gives"),
    ]:
        (warning,) = read(tables | extra).warnings
        assert warning.startswith(start)
        remedy = re.search("give '(.*)' to --ignore", warning)[1]
        assert not any("away" in each for each in read(tables | extra, ignore=remedy).warnings)


def test_later_rows_are_evidence_where_the_rows_to_predict_have_them_too():
    dataset = read(changed("customers", checked=date(2024, 12, 1)))
    assert not dataset.task.is_dated
    assert dataset.warnings == ()


def test_new_data_is_read_as_the_fitted_data_was(tmp_path):
    fitted = read(SHOP)
    assert_same(read(SHOP, None, encoding=fitted.encoding), fitted)
    new = shop(60, seed=1).tables
    new["customers"] = new["customers"].drop("fraud")
    new["orders"] = new["orders"].filter(pl.col("payment") == "invoice")
    dataset = read(new, None, encoding=fitted.encoding)
    assert outline(dataset) == outline(fitted)
    weightings = dict(relations(dataset)["orders"].weightings)
    assert weightings["payment is card"].sum() == 0
    assert weightings["payment is invoice"].all()

    for name, frame in new.items():
        (frame if name == "customers" else frame.clear()).write_csv(tmp_path / f"{name}.csv")
    dataset = read(tmp_path, None, encoding=fitted.encoding)
    assert outline(dataset) == outline(fitted)
    assert relations(dataset)["orders"].features.shape[0] == 0
    with pytest.raises(InputError, match=r"no table 'orders'.*when the model was fitted"):
        read({name: new[name] for name in ("customers", "products")}, None, None, fitted.encoding)


def test_the_shop_is_seeded_and_its_answers_follow_paths():
    made = shop(3000, seed=1)
    assert all(made.tables[name].equals(t) for name, t in shop(3000, seed=1).tables.items())
    orders = made.tables["orders"].join(made.answers, left_on="customer_id", right_on="id")
    orders = orders.join(made.tables["products"], left_on="product_id", right_on="id")
    others = (pl.col("fraud").sum() - pl.col("fraud")) / pl.len()
    means = (
        orders.with_columns(others=others.over("product_id"))
        .group_by("customer_id")
        .agg(pl.col("price").log().mean(), pl.col("others").max(), pl.col("fraud", "value").first())
    )
    assert 0.02 < means["fraud"].mean() < 0.06
    assert np.corrcoef(means["price"], means["value"])[0, 1] > 0.9
    assert np.corrcoef(means["others"], means["fraud"])[0, 1] > 0.3


def test_a_mapping_of_frames_is_tables_and_one_of_neighbours_is_a_graph(tmp_path):
    SHOP["orders"].write_parquet(tmp_path / "orders.parquet")
    fitted = read(SHOP)
    for tables in (SHOP, SHOP | {"orders": tmp_path / "orders.parquet"}):
        assert_same(load(tables, "customers.fraud"), fitted)
        assert_same(load(tables, encoding=fitted.encoding), fitted)
    graph = load({"a": ["b"], "b": pl.Series(["c"])}, {"a": "x", "c": "y"})
    assert (graph.task.table.ids.tolist(), graph.task.graph.edge_count) == (["a", "b", "c"], 2)


def test_a_relation_within_the_table_keeps_its_name_and_is_a_plain_graph():
    papers = pl.DataFrame({"id": [30, 10, 20], "topic": ["x", "y", None]})
    cites = pl.DataFrame({"paper_id": [10, 10, 20], "cited_paper_id": [20, 20, 30]})
    fitted = read({"papers": papers, "cites": cites}, "papers.topic")
    assert fitted.task.database.is_plain
    assert joins(fitted) == {"cites": ("papers", "papers")}
    assert dense(fitted.task.graph.adjacency).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    later = read({"papers": papers, "cites": cites[:0]}, None, encoding=fitted.encoding)
    assert (joins(later), later.task.graph.edge_count) == (joins(fitted), 0)
