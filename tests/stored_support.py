"""The models in `stored/models`. Commit 3678c29 made them with this script: never run it again.

Each folder has a model, the inputs of each occasion on which it answered, and its answers.
`calls.json` names the files of each occasion.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import graphgoblin as gg

MODELS = Path(__file__).with_name("stored") / "models"
WORDS = np.array(
    [
        ["novel", "poem", "author", "chapter", "library", "story"],
        ["spade", "seeds", "flower", "lawn", "compost", "hedge"],
        ["puzzle", "doll", "bricks", "kite", "robot", "marbles"],
    ]
)


def links(random, groups, count, stray=0.1):
    """About `count` edges, most of them within a group."""
    starts, ends = random.integers(len(groups), size=(2, 3 * count))
    kept = (starts != ends) & (
        (groups[starts] == groups[ends]) | (random.random(3 * count) < stray)
    )
    return pl.DataFrame({"source": starts[kept], "target": ends[kept]}).unique(maintain_order=True)


def people(random, size, answer):
    """Friends share a segment. There is a column of each kind."""
    segment, age = random.integers(3, size=size), random.normal(size=size).round(2)
    shown = np.where(random.random(size) < 0.5, segment, random.integers(3, size=size))
    likes = np.column_stack([segment == 0, age > 0.4, (segment == 1) & (age < 0)])
    fraud = (segment == 2) & (age + 0.4 * random.normal(size=size) > 0)
    answers = {
        "classes": np.array(["books", "garden", "toys"])[segment],
        "numbers": np.exp(0.5 * segment + 0.3 * age + 0.1 * random.normal(size=size)).round(2),
        "tags": [np.array(["folk", "jazz", "rock"])[row].tolist() for row in likes],
        "ranking": np.where(fraud, "yes", "no"),
        "positives": ["yes" if each else None for each in fraud],
    }
    nodes = {
        "id": np.arange(size),
        "age": [None if random.random() < 0.05 else float(each) for each in age],
        "member": random.random(size) < 0.3 + 0.2 * segment,
        "town": random.choice(["Ash", "Elm", "Oak"], size),
        "joined": [f"2020-{month:02}-15" for month in random.integers(1, 13, size)],
        "clubs": [random.choice(["chess", "choir", "darts"], 2).tolist() for _ in range(size)],
        "taste": (random.normal(size=(size, 3)) + 0.5 * segment[:, None]).round(1).tolist(),
        "about": [" ".join(random.choice(WORDS[each], 5)) for each in shown],
        "label": answers[answer],
    }
    edges = links(random, segment, 3 * size, 0.2)
    return {"graph": edges, "nodes": pl.DataFrame(nodes)}


def faint(random, size):
    """A weak, bent signal in two columns and in the neighbours' labels: trees, in rounds."""
    a, b, noise = random.normal(size=(3, size)).round(2)
    label = (np.sin(3 * a) * b + 0.5 * noise > 0).astype(int)
    edges = links(random, label, size, 0.3)
    return {
        "graph": edges,
        "nodes": pl.DataFrame({"id": range(size), "a": a, "b": b, "label": label}),
    }


def bare(random, size):
    """Edges and labels alone."""
    groups = random.integers(3, size=size)
    nodes = pl.DataFrame({"id": range(size), "label": groups})
    return {"graph": links(random, groups, 4 * size, 0.25), "nodes": nodes}


def road(random, size):
    """A long ring, with stretches of one label and a column that tells it from afar."""
    ids, signal = np.arange(size), random.normal(size=size).round(2)
    far = sum(np.roll(signal, shift) for shift in (*range(-20, -8), *range(9, 21)))
    label = (far / 5 + np.sin(ids / 25) > 0).astype(int)
    nodes = pl.DataFrame({"id": ids, "signal": signal, "label": label})
    return {"graph": pl.DataFrame({"source": ids, "target": (ids + 1) % size}), "nodes": nodes}


def places(random, size):
    x, y, rooms = random.random((3, size)).round(3)
    label = (np.sin(6 * x) + np.cos(5 * y) + rooms + 0.1 * random.normal(size=size)).round(2)
    nodes = pl.DataFrame({"id": range(size), "x": x, "y": y, "rooms": rooms, "label": label})
    return {"graph": links(random, (3 * x).astype(int), 2 * size), "nodes": nodes}


def rated(random, size):
    """Users rate films."""
    taste, genre = random.integers(2, size=size), random.integers(2, size=40)
    users, films = random.integers(size, size=8 * size), random.integers(40, size=8 * size)
    stars = np.where(taste[users] == genre[films], 4, 2) + random.integers(-1, 2, len(users))
    edges = pl.DataFrame({"source": users, "target": films + 10_000, "stars": stars})
    nodes = pl.DataFrame({"id": range(size), "label": taste})
    return {"graph": edges, "nodes": nodes}


def typed(random, size):
    groups, ids = random.integers(3, size=size), np.arange(size)
    is_paper = ids % 3 > 0
    nodes = {
        "id": ids,
        "kind": np.where(is_paper, "paper", "author"),
        "score": (groups + random.normal(size=size)).round(2),
        "label": [
            int(each) if paper else None for each, paper in zip(groups, is_paper, strict=True)
        ],
    }
    edges = links(random, groups, 4 * size)
    edges = edges.with_columns(
        tie=random.choice(["cites", "thanks"], len(edges)), weight=random.integers(1, 5, len(edges))
    )
    return {"graph": edges, "nodes": pl.DataFrame(nodes)}


def shop(random, size):
    """A link table with columns, a small lookup table, and a key to its own table."""
    region, risky = random.integers(8, size=size), random.random(60) < 0.3
    buyers, products = random.integers(size, size=4 * size), random.integers(60, size=4 * size)
    amount = random.exponential(20, len(buyers)).round(2)
    spent = np.bincount(buyers, amount * risky[products], size)
    score = np.log1p(spent) + 2 * (region % 3 == 0) + 0.5 * random.normal(size=size)
    order = np.argsort(score)
    referrer = np.empty(size, int)
    referrer[order] = order[np.clip(np.arange(size) + random.integers(-40, 40, size), 0, size - 1)]
    customers = {
        "id": range(size),
        "region_id": region,
        "referrer_id": np.minimum(referrer, int(size / 1.1) - 1),
        "age": random.integers(18, 80, size),
        "label": (score > np.median(score)).astype(int),
    }
    orders = {
        "customer_id": buyers,
        "product_id": products,
        "amount": amount,
        "change": random.normal(size=len(buyers)).round(1),
        "channel": random.choice(["web", "shop", "phone"], len(buyers)),
        "gift": random.random(len(buyers)) < 0.2,
        "placed": np.datetime64("2021-01-01") + random.integers(700, size=len(buyers)),
    }
    return {
        "customers": pl.DataFrame(customers),
        "regions": pl.DataFrame({"id": range(8), "area": random.random(8).round(2)}),
        "products": pl.DataFrame({"id": range(60), "price": (risky + random.random(60)).round(2)}),
        "orders": pl.DataFrame(orders),
    }


def articles(random, size):
    """More words than a sketch has columns."""
    topic = random.integers(3, size=size)
    drawn = random.integers(250, size=(size, 12))
    drawn[:, :3] = 3 * (drawn[:, :3] // 9) + topic[:, None]
    text = [" ".join(f"w{word}" for word in row) for row in drawn]
    nodes = pl.DataFrame({"id": range(size), "text": text, "label": topic})
    return {"graph": links(random, topic, size, 0.6), "nodes": nodes}


def only(data, *columns):
    return data | {"nodes": data["nodes"].select("id", *columns, "label")}


def alone(data):
    return {"graph": None, "nodes": data["nodes"]}


KEYS = {"keys": {"customers.referrer_id": "customers.id"}}
FAST = {"effort": "fast"}
# The data of a size, that size, the share that is labelled, and the keywords of the fit.
CASES = {
    "classes": (lambda r, n: people(r, n, "classes"), 200, 0.6, FAST | {"coverage": 0.9}),
    "numbers": (lambda r, n: only(people(r, n, "numbers"), "age", "member"), 200, 0.6, FAST),
    "tags": (lambda r, n: only(people(r, n, "tags"), "age", "town"), 200, 0.6, FAST),
    "ranking": (
        lambda r, n: only(people(r, n, "ranking"), "age", "town"),
        240,
        0.6,
        FAST | {"positive": "yes"},
    ),
    "positives": (
        lambda r, n: only(people(r, n, "positives"), "age", "town"),
        300,
        0.6,
        FAST | {"positive": "yes"},
    ),
    "embedding": (
        lambda r, n: only(people(r, n, "classes"), "about"),
        60,
        0.6,
        FAST | {"text_model": "sentence-transformers/all-MiniLM-L6-v2"},
    ),
    "words": (articles, 200, 0.6, FAST),
    "trees": (faint, 1400, 0.85, {}),
    "bare": (bare, 300, 0.4, FAST),
    "road": (road, 900, 0.2, FAST),
    "places": (places, 240, 0.6, FAST | {"coordinates": ["x", "y"]}),
    "points": (lambda r, n: alone(places(r, n)), 200, 0.6, FAST | {"coordinates": ["x", "y"]}),
    "bipartite": (rated, 150, 0.6, FAST | {"bipartite": True}),
    "typed": (typed, 240, 0.6, FAST | {"node_type": "kind", "edge_type": "tie"}),
    "shop": (shop, 300, 0.6, FAST | {"label": "customers.label"}),
    "shop_trees": (shop, 800, 0.9, FAST | {"label": "customers.label"}),
}


def cut(data, size, labelled):
    """The first `size` rows of the label's table, of which the first `labelled` keep theirs."""

    def part(name, frame):
        if "label" in frame.columns:
            return frame.head(size).with_columns(pl.when(pl.col("order") < labelled).then("label"))
        ends = [each for each in ("source", "target", "customer_id") if each in frame.columns]
        return frame.filter(True, *((pl.col(end) < size) | (pl.col(end) >= 10_000) for end in ends))

    def ordered(frame):
        return frame.with_columns(order=pl.col("id") * 37 % 100 / 100)

    return {
        name: part(name, ordered(frame)).drop("order") if "label" in frame else part(name, frame)
        for name, frame in data.items()
        if frame is not None
    }


def arguments(folder, call):
    """The graph and the other keywords of a call in `calls.json`."""
    files = {name: folder / file for name, file in call["files"].items()}
    if "keys" in call:
        return gg.Tables(files, keys=call["keys"]), {}
    return files.pop("graph", None), files


def answers(result):
    if result.task == "regression":
        return result.labels
    return result.scores if result.summary()["ranking"] else result.probabilities


def make(name):
    generate, size, share, options = CASES[name]
    (folder := MODELS / name).mkdir(exist_ok=True)
    whole = generate(np.random.default_rng(0), int(1.1 * size))
    other = generate(np.random.default_rng(1), min(size, 300))
    occasions = {
        "fitted": cut(whole, size, share),
        "grown": cut(whole, int(1.1 * size), share),
        "other": cut(other, size, share),
        "unlabelled": cut(other, size, 0),
    }
    calls, seen = {}, {}
    for occasion, frames in occasions.items():
        files = {}
        for table, frame in frames.items():
            files[table] = seen.setdefault(frame.serialize(), f"{occasion}_{table}.parquet")
            frame.write_parquet(folder / files[table], statistics=False)
        calls[occasion] = {"files": files} | (KEYS if "customers" in frames else {})
    graph, files = arguments(folder, calls["fitted"])
    gg.fit(graph, **files, **{"label": "label"} | options).save(folder / "model.goblin")
    model, found = gg.load(folder / "model.goblin"), {}
    for occasion, call in calls.items():
        graph, files = arguments(folder, call)
        found[occasion] = np.asarray(answers(model.predict(graph, **files)), np.float32)
    np.savez_compressed(folder / "answers.npz", **found)
    (folder / "calls.json").write_text(json.dumps(calls) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for each in sys.argv[1:] or CASES:
        make(each)
