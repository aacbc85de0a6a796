"""A small generated shop, with an answer of every kind for each customer."""

import numpy as np
import polars as pl


def shop(size=400, seed=0):
    """Edges and customers. Friends share a segment, which moves all the answers."""
    random = np.random.default_rng(seed)
    segment, age = random.integers(3, size=size), random.normal(size=size)
    starts, ends = random.integers(size, size=(2, 12 * size))
    kept = (segment[starts] == segment[ends]) | (random.random(len(starts)) < 0.05)
    likes = np.column_stack(
        [segment == 0, age + 0.3 * random.normal(size=size) > 0.5, (segment == 1) & (age < 0)]
    )
    customers = {
        "id": np.arange(size),
        "person": [f"Person {node}" for node in range(size)],
        "age": age,
        "visits": segment + 0.4 * random.normal(size=size),
        "town": random.choice(["Ash", "Elm", "Oak"], size),
        "segment": np.array(["books", "garden", "toys"])[segment],
        "spend": 100 * np.exp(0.5 * segment + 0.3 * age + 0.1 * random.normal(size=size)),
        "likes": [np.array(["folk", "jazz", "rock"])[row].tolist() for row in likes],
        "fraud": np.where(
            (segment == 2) & (age + 0.3 * random.normal(size=size) > 0.5), "yes", "no"
        ),
    }
    return pl.DataFrame({"source": starts[kept], "target": ends[kept]}), pl.DataFrame(customers)


def asking(customers, answer=None, known=200):
    """The features, and the `answer` of the first `known` customers in the column "label"."""
    labels = [pl.when(pl.col("id") < known).then(answer).alias("label")] if answer else []
    return customers.select("id", "age", "visits", "town", *labels)
