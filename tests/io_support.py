"""What the tests of reading share: a small shop's tables, and data sets as plain values."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import xlsxwriter
from scipy import sparse

from graphgoblin import io
from graphgoblin.graph import dense


def load(graph, labels=None, features=None, **options):
    return io.load(graph, labels, features, options=io.ReadOptions(**options))


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_book(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    return path


def edges_of(dataset):
    """{(source, target): weight}, with an undirected edge once, and the heaviest weighing 1."""
    graph, nodes = dataset.task.graph, dataset.nodes.tolist()
    entries = sparse.coo_array(graph.adjacency if graph.directed else sparse.triu(graph.adjacency))
    rows = zip(entries.row, entries.col, entries.data.tolist(), strict=True)
    return {(nodes[source], nodes[target]): round(weight, 5) for source, target, weight in rows}


def labels_of(dataset):
    nodes, classes = (
        dataset.nodes[dataset.task.labelled],
        dataset.classes[dataset.task.target.values],
    )
    return dict(zip(nodes.tolist(), classes.tolist(), strict=True))


def features_of(dataset):
    return dense(dataset.task.features)


def uses_of(dataset):
    return {column.name: column.use for column in dataset.columns}


def content_of(dataset):
    """All that a method and a result see."""
    features = None if dataset.task.features is None else features_of(dataset).round(4).tolist()
    return dataset.nodes.tolist(), edges_of(dataset), labels_of(dataset), features


def shop(ids):
    """Edges, and nodes with a column of each kind. A quarter of the nodes have no label."""
    random, size = np.random.default_rng(0), len(ids)
    pairs = [(node, (node + step) % size) for node in range(size) for step in (1, 5)]
    edges = pl.DataFrame(
        {
            "source": [ids[source] for source, _ in pairs],
            "target": [ids[target] for _, target in pairs],
            "weight": random.uniform(1, 2000, len(pairs)).round(2),
        }
    )
    words = ["red", "green", "cheap", "fast", "late", "good"]
    nodes = pl.DataFrame(
        {
            "id": ids,
            "age": random.integers(18, 80, size),
            "spend": random.uniform(-200, 5000, size).round(2),
            "city": random.choice(["Köln", "New York", "Oslo"], size),
            "member": random.random(size) < 0.5,
            "joined": [date(2020, 1, 1) + timedelta(37 * node) for node in range(size)],
            "note": [
                ", ".join(random.choice(words, 3)) if node % 5 else None for node in range(size)
            ],
            "label": [
                ["gold", "silver", "tin"][node % 3] if node % 4 else None for node in range(size)
            ],
        }
    )
    return edges, nodes


NUMBERS = [1001 + 7 * node for node in range(24)]
NAMES = [
    f"{first} {last}"
    for first in ("Ana", "José", "Zoë", "Li", "Omar", "Björn", "Kim", "Noor")
    for last in ("Smith", "Müller", "Okafor")
]
