"""The search over paths, on generated schemas."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import graphgoblin as gg
from graphgoblin import auto, methods
from graphgoblin.auto.budget import Budget
from graphgoblin.auto.paths import Paths
from graphgoblin.graph import Database, Examples, Relation, Table, Task
from graphgoblin.inference import Settings
from graphgoblin.targets import Classes

SIZES = {"a": 700, "b": 500, "c": 400, "d": 400, "e": 300}
PAIRS = ["ab", "ac", "bd", "cd", "de"]


def generated(seed, labels=300):
    """Five types with a column each, and a task whose labels are yet to be made."""
    random = np.random.default_rng(seed)
    columns = {name: random.standard_normal((size, 1), np.float32) for name, size in SIZES.items()}
    relations = []
    for source, target in PAIRS:
        starts = np.repeat(np.arange(SIZES[source]), 2)
        ends = random.permutation(np.arange(len(starts)) % SIZES[target])
        relations.append(Relation(source + target, source, target, starts, ends))
    tables = tuple(Table(name, SIZES[name], columns[name]) for name in SIZES)
    database, target = Database(tables, tuple(relations)), Classes(np.arange(labels) % 2, 2)
    return Task(database, Examples("a", np.arange(labels)), target), columns


def planned(task):
    space = auto.Plan(task, Settings()).space
    return space, Paths(space)


def dense_mean(task, names, columns):
    """Along the types `names`, with dense matrices."""
    signal = columns[names[-1]]
    for start, end in reversed(list(pairwise(names))):
        relation = next(each for each in task.database.relations if set(each.name) == {start, end})
        matrix = np.zeros((SIZES[relation.source], SIZES[relation.target]))
        np.add.at(matrix, (relation.starts, relation.ends), 1)
        matrix = matrix if relation.source == start else matrix.T
        signal = matrix @ signal / matrix.sum(axis=1, keepdims=True)
    return signal[:, 0]


def test_a_path_s_mean_matches_dense_products():
    task, columns = generated(0)
    space, paths = planned(task)
    for path in paths.shortest(Budget())[::5]:
        view = paths.features((path, False))
        exact = dense_mean(task, view.name.split(" → "), columns)[space.probe]
        assert_allclose(np.corrcoef(view.rows(space)[:, 0], exact)[0, 1], 1, atol=1e-5)


def test_the_path_that_decides_the_label_is_the_heaviest_expert():
    hits = 0
    for seed in range(10):
        task, columns = generated(seed)
        paths = planned(task)[1]
        names = [paths.features((path, False)).name for path in paths.shortest(Budget())]
        assert len(names) > 30
        chosen = names[np.random.default_rng(seed).integers(len(names))]
        signal = dense_mean(task, chosen.split(" → "), columns)
        classes = (signal > np.median(signal)).astype(int)
        task = replace(task, target=Classes(classes[:300], 2))
        inference = methods.run("auto", task, Settings())
        assert (inference.predictions.argmax(axis=1) == classes)[300:].mean() > 0.9
        hits += inference.experts[0].name == chosen
    assert hits >= 9


@pytest.mark.parametrize("labels", [200, 900])
def test_a_path_that_returns_does_not_bring_a_node_its_own_label(labels):
    random, size = np.random.default_rng(0), 1200
    homes = Relation("home", "person", "home", np.arange(size), random.integers(600, size=size))
    hub = Relation("country", "person", "country", np.arange(size), np.arange(size) % 2)
    tables = Table("person", size), Table("home", 600), Table("country", 2)
    noise = Classes(random.integers(2, size=labels), 2)
    task = Task(Database(tables, (homes, hub)), Examples("person", np.arange(labels)), noise)
    inference = methods.run("auto", task, Settings())
    assert (inference.held_out.argmax(axis=1) == noise.values).mean() < 0.58


def test_a_model_knows_a_small_type_s_nodes_by_id_when_new_ones_come_before_them():
    random = np.random.default_rng(0)
    clubs = random.integers(10, 22, size=600)
    people = pl.DataFrame({"id": range(600), "club_id": clubs, "side": (clubs % 3).astype(str)})
    people = people.with_columns(side=pl.when(pl.col("id") < 200).then("side"))

    def tables(first):
        source = {"people": people, "clubs": pl.DataFrame({"id": range(first, 22)})}
        return gg.Tables(source, keys={"people.club_id": "clubs.id"})

    with pytest.warns(UserWarning, match="gives the label away"):
        model = gg.fit(tables(10), "people.side")
    before, after = model.predict(tables(10)), model.predict(tables(9))
    assert "people → clubs" in [expert.name for expert in before.experts]
    assert_allclose(after.probabilities, before.probabilities, atol=1e-5)


def test_the_count_along_a_path_that_turns_back_does_not_grow_with_the_graph():
    def counts(copies):
        task = generated(0)[0]
        relations = [
            replace(each, starts=np.tile(each.starts, copies), ends=np.tile(each.ends, copies))
            for each in task.database.relations
        ]
        space, paths = planned(replace(task, database=replace(task.database, relations=relations)))
        views = [paths.features((path, False)) for path in paths.shortest(Budget())]
        return {view.name: view.rows(space)[:, -1] for view in views}

    once, twice = counts(1), counts(2)
    assert np.ptp(once["a → b → a"]) > 0
    assert_allclose(twice["a → b → a"], once["a → b → a"], rtol=1e-5)
    assert (twice["a → b"] > once["a → b"]).all()
