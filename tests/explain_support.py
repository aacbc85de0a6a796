"""Tasks with a planted cause: each gives a result, some nodes, and a test of a reason."""

import numpy as np
import polars as pl

import graphgoblin as gg


def random_edges(random, size, degree=4):
    ends = random.integers(size, size=(2, size * degree // 2))
    return pl.DataFrame({"source": ends[0], "target": ends[1]})


def people(random, size):
    columns = {name: random.normal(size=size) for name in ("age", "income", "height", "debt")}
    region = random.choice(["north", "south", "west"], size)
    return pl.DataFrame({"id": np.arange(size), **columns, "region": region})


def some(values, count):
    return dict(enumerate(np.asarray(values)[:count].tolist()))


def neighbours_mean(edges, values):
    starts, ends = np.hstack([edges.to_numpy().T, edges.to_numpy().T[::-1]])
    counts = np.bincount(starts, minlength=len(values))
    return np.bincount(starts, values[ends], len(values)) / np.maximum(counts, 1)


def own_column(random):
    table = people(random, 700)
    labels = some(np.where(table["income"] > 0, "rich", "poor"), 450)
    result = gg.predict(random_edges(random, 700), labels, nodes=table)
    return result, range(450, 700), lambda each: (each.kind, each.column) == ("own", "income")


def word(random):
    words = random.choice([f"word{index}" for index in range(200)], (700, 8))
    is_spam = random.random(700) < 0.3
    words[is_spam, 0] = "lottery"
    table = people(random, 700).with_columns(text=np.array([" ".join(row) for row in words]))
    result = gg.predict(random_edges(random, 700), some(is_spam, 450), nodes=table, positive=True)
    nodes = 450 + np.flatnonzero(is_spam[450:])
    return result, nodes, lambda each: each[2:5] == ("own", "text", "lottery")


def neighbours_column(random):
    table, edges = people(random, 700), random_edges(random, 700, 6)
    prices = 1000 + 300 * neighbours_mean(edges, table["debt"].to_numpy())
    result = gg.predict(edges, some(prices + random.normal(0, 10, 700), 450), nodes=table)
    return result, range(450, 700), lambda each: (each.kind, each.column) == ("neighbours", "debt")


def interaction(random):
    table = people(random, 1500)
    labels = some((table["age"] > 0.6) ^ (table["debt"] > -0.5), 1200)
    result = gg.predict(random_edges(random, 1500), labels, nodes=table)
    assert sum(each.weight for each in result.experts if each.name.startswith("Trees")) > 0.25
    return (
        result,
        range(1200, 1500),
        lambda each: each.kind == "own" and each.column in ("age", "debt"),
    )


def nearby_labels(random):
    groups = np.arange(900) % 45
    starts = random.integers(900, size=2700)
    ends = (starts + 45 * random.integers(1, 20, size=2700)) % 900
    edges = pl.DataFrame({"source": starts, "target": ends})
    result = gg.predict(edges, some(groups % 3, 450), nodes=people(random, 900))
    return result, range(450, 900), lambda each: each.kind == "labels" and each.sources


def path(random):
    products = people(random, 200).rename({"income": "price"})
    buyers, bought = np.repeat(np.arange(700), 3), random.integers(200, size=2100)
    spent = np.bincount(buyers, products["price"].to_numpy()[bought])
    tier = pl.Series(np.where(spent > 0, "gold", "plain")).scatter(np.arange(450, 700), None)
    tables = {
        "customers": people(random, 700).with_columns(tier=tier),
        "products": products,
        "orders": pl.DataFrame({"customer_id": buyers, "product_id": bought}),
    }
    result = gg.predict(gg.Tables(tables), "customers.tier")
    return (
        result,
        range(450, 700),
        lambda each: (each.path, each.column) == ("customers → products", "price"),
    )


PLANTED = own_column, word, neighbours_column, interaction, nearby_labels, path
