"""Tasks with planted causes among many idle columns and paths.

Each gives a result, the nodes to explain, and a test of whether a reason is a cause.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl
from explain_support import neighbours_mean, random_edges

import graphgoblin as gg


def idle(random, size, numbers=20):
    """Numbers, whole numbers, categories, a flag and text, none of which bears on anything."""
    words = random.choice([f"word{index}" for index in range(150)] + ["the"] * 20, (size, 6))
    return pl.DataFrame(
        {
            "id": np.arange(size),
            **{f"idle{index}": random.normal(size=size) for index in range(numbers)},
            "idle count": random.integers(18, 40, size),
            "idle kind": random.choice(list("abcdef"), size),
            "idle flag": random.random(size) < 0.3,
            "idle text": [" ".join(row) for row in words],
        }
    )


def of_graph(random, size, answers, causes, edges=None, **options):
    """Two thirds of the answers are known."""
    known = 2 * size // 3
    table = idle(random, size).with_columns(**causes)
    edges = random_edges(random, size) if edges is None else edges
    labels = dict(enumerate(list(answers)[:known]))
    return gg.predict(edges, labels, nodes=table, **options), np.arange(known, size)


def classes(random, size):
    income = random.normal(size=size)
    bands = np.digitize(income + random.normal(0, 0.5, size), [-0.5, 0.5]).tolist()
    return *of_graph(random, size, bands, {"income": income}), lambda each: each.column == "income"


def numbers(random, size):
    debt, edges = random.normal(size=size), random_edges(random, size, 6)
    prices = 1000 + 300 * neighbours_mean(edges, debt) + random.normal(0, 60, size)
    found = of_graph(random, size, prices.tolist(), {"debt": debt}, edges)
    # A node two links away shares a neighbour with it, so that node's label tells of the debts too.
    return *found, lambda each: each.column == "debt" or each.kind == "labels"


def tags(random, size):
    age, height = random.normal(size=(2, size))
    lists = [["old"] * int(a > 0) + ["tall"] * int(h > 0) for a, h in zip(age, height, strict=True)]
    found = of_graph(random, size, lists, {"age": age, "height": height})
    return *found, lambda each: each.column in ("age", "height")


def ranking(random, size):
    is_spam = random.random(size) < 0.1
    words = random.choice([f"word{index}" for index in range(100)], (size, 6)).astype("U9")
    words[is_spam & (random.random(size) < 0.95), 0] = "lottery"
    texts = pl.Series([" ".join(row) for row in words])
    result, nodes = of_graph(random, size, is_spam.tolist(), {"text": texts}, positive=True)
    nodes = nodes[words[nodes, 0] == "lottery"]
    return result, nodes, lambda each: each.column == "text" and each.part in ("lottery", None)


def interaction(random, size):
    age, debt = random.normal(size=(2, size))
    found = of_graph(
        random, size, ((age > 0.6) ^ (debt > -0.5)).tolist(), {"age": age, "debt": debt}
    )
    return *found, lambda each: each.column in ("age", "debt")


def groups(random, size):
    """The cause is the group, which the labels around a node and its links both tell."""
    count, starts = size // 20, random.integers(size, size=3 * size)
    ends = (starts + count * random.integers(1, 20, size=3 * size)) % size
    edges = pl.DataFrame({"source": starts, "target": ends})
    found = of_graph(random, size, (np.arange(size) % count % 3).tolist(), {}, edges)
    return *found, lambda each: each.column is None


def shop_tables(random, size):
    """Orders of products, and calls to agents, which bear on nothing."""
    buyers, callers = np.repeat(np.arange(size), 4), random.integers(size, size=3 * size)
    products = idle(random, size // 4, 6).with_columns(price=random.normal(size=size // 4))
    calls = {"customer_id": callers, "agent_id": random.integers(40, size=len(callers))}
    orders = {"customer_id": buyers, "product_id": random.integers(size // 4, size=len(buyers))}
    return {
        "customers": idle(random, size, 8),
        "products": products,
        "agents": idle(random, 40, 3).drop("idle text"),
        "orders": pl.DataFrame(orders | {"idle size": random.normal(size=len(buyers))}),
        "calls": pl.DataFrame(calls | {"idle length": random.normal(size=len(callers))}),
    }


def related(random, size):
    tables, known = shop_tables(random, size), 2 * size // 3
    bought = tables["products"]["price"].gather(tables["orders"]["product_id"]).to_numpy()
    spent = bought.reshape(size, 4).sum(axis=1) + random.normal(0, 0.7, size)
    tier = pl.Series(np.where(spent > 0, "gold", "plain")).scatter(np.arange(known, size), None)
    tables["customers"] = tables["customers"].with_columns(tier=tier)

    def is_cause(reason):
        """The labels of those who bought the same products tell of the prices too."""
        return reason.column == "price" or not (reason.column or "agents" in str(reason.path))

    return gg.predict(gg.Tables(tables), "customers.tier"), np.arange(known, size), is_cause


def dated(random, size):
    """A loan goes bad if the payments before it were late. Later payments tell more."""
    size, start = 2 * size, date(2022, 1, 1)
    owners, days = random.integers(size // 3, size=8 * size), random.integers(700, size=8 * size)
    late = random.normal(size=size // 3)[owners] + random.normal(size=len(owners))
    borrowers, granted = (
        random.integers(size // 3, size=size),
        np.sort(random.integers(200, 700, size)),
    )
    seen = (owners == borrowers[:, None]) & (days < granted[:, None])
    risk = seen @ late / np.maximum(seen.sum(axis=1), 1) + random.normal(0, 0.5, size)
    bad = pl.Series((risk > 0.5).astype(int)).scatter(np.arange(5 * size // 6, size), None)

    def dates(offsets):
        return pl.Series([start + timedelta(int(each)) for each in offsets])

    tables = {
        "customers": idle(random, size // 3, 3).drop("idle text", "idle count"),
        "loans": idle(random, size, 8).with_columns(
            customer_id=borrowers, date=dates(granted), bad=bad
        ),
        "payments": idle(random, len(owners), 5).with_columns(
            customer_id=owners, date=dates(days), late=late
        ),
    }
    result = gg.predict(gg.Tables(tables), "loans.bad", time="date", horizon="30d", positive=1)
    return (
        result,
        np.arange(5 * size // 6, size),
        lambda each: each.column == "late" or each.kind == "labels",
    )


def history(random, size):
    """Customers order at their own rates until they leave. Some always buy dear things."""
    rates, ends = random.gamma(2, 0.03, size), np.minimum(random.uniform(60, 900, size), 540)
    buyers = np.repeat(np.arange(size), random.poisson(rates * ends))
    days = random.uniform(0, ends[buyers]).astype(int)
    orders = (
        idle(random, len(buyers), 4)
        .drop("idle text")
        .with_columns(
            customer_id=buyers,
            date=np.datetime64("2022-01-01") + days,
            amount=random.lognormal(3, 0.7, size)[buyers] * random.lognormal(0, 0.3, len(buyers)),
            **{"idle weight": random.lognormal(1, 0.5, len(buyers))},
        )
    )
    return gg.Tables({"customers": idle(random, size, 4).drop("idle text"), "orders": orders})


def churn(random, size):
    asked = {"each": "customers", "outcome": "COUNT(orders.*) = 0", "horizon": "30d"}
    result = gg.forecast(history(random, size), **asked)
    return result, result.nodes, lambda each: not str(each.column).startswith(("idle", "amount"))


def spending(random, size):
    asked = {"each": "customers", "outcome": "SUM(orders.amount)", "horizon": "30d"}
    result = gg.forecast(history(random, size), **asked)
    return result, result.nodes, lambda each: not str(each.column).startswith("idle")


KINDS = classes, numbers, tags, ranking, interaction, groups, related, dated, churn, spending


def judged(make, seed, size, count=20):
    """How many reasons are shown, how many of those are idle, and how often a cause leads."""
    result, nodes, is_cause = make(np.random.default_rng(seed), size)
    found = [result.explain(node).reasons for node in nodes[:count].tolist()]
    found = [[each for each in reasons if each.kind != "other"] for reasons in found]
    noise = [each for reasons in found for each in reasons if not is_cause(each)]
    leads = [any(map(is_cause, reasons[:3])) for reasons in found]
    return sum(map(len, found)), noise, leads
