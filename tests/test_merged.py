"""The families over all relations together."""

import numpy as np
import polars as pl
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from scipy import sparse

import graphgoblin as gg
from graphgoblin import auto, methods
from graphgoblin.graph import Database, Examples, Relation, Table, Task
from graphgoblin.inference import Settings
from graphgoblin.operators import heat
from graphgoblin.synthetic import graphs
from graphgoblin.targets import Classes
from graphgoblin.views.features import Filtered
from graphgoblin.views.merged import Merged

SIZE = 900
RANDOM = np.random.default_rng(0)
CLASSES = RANDOM.integers(3, size=SIZE)
STARTS, ENDS, _ = graphs.block_model(CLASSES, 1 + 40 * np.eye(3), 2 * SIZE, seed=RANDOM).edges()
ROWS = np.arange(len(STARTS))
NOTES = (0.15 * np.eye(3)[CLASSES[STARTS]] + RANDOM.normal(size=(len(ROWS), 3))).astype(np.float32)


def meetings(notes=None):
    """People are joined only through the rows of another table, so ten people are 20 steps."""
    tables = Table("person", SIZE), Table("meeting", len(ROWS), notes)
    host = Relation("host", "meeting", "person", ROWS, STARTS)
    guest = Relation("guest", "meeting", "person", ROWS, ENDS)
    labelled = np.arange(24)
    task = Database(tables, (host, guest)), Examples("person", labelled)
    return Task(*task, Classes(CLASSES[labelled], 3))


def accuracy(task):
    inference = methods.run("auto", task, Settings())
    return (inference.predictions.argmax(axis=1)[24:SIZE] == CLASSES[24:]).mean(), inference


def test_tables_do_as_well_as_the_same_tables_merged_by_hand():
    task = meetings()
    by_hand = Task.on_graph(task.database.merged("person"), None, task.labelled, task.target)
    found, inference = accuracy(task)
    assert found > accuracy(by_hand)[0] - 0.015
    assert "over all relations" in inference.experts[0].name


def test_another_table_s_columns_diffuse_as_the_matrix_exponential_has_it():
    space = auto.Plan(meetings(NOTES), Settings()).space
    links = np.zeros((SIZE + len(ROWS),) * 2)
    links[SIZE + ROWS, STARTS] = links[SIZE + ROWS, ENDS] = 1
    links = sparse.csr_array(links + links.T)
    scale = np.maximum(links.sum(axis=1), 1) ** -0.5
    step = (scale[:, None] * links * scale).toarray()
    weights = scipy.linalg.expm(3 * (step - np.eye(len(step))))[:SIZE]
    exact = weights[:, SIZE:] @ space.sketches["type:meeting"](NOTES) / weights.sum(1)[:, None]

    operator = heat(3)
    view = Merged(Filtered("heat", (operator,), operator.terms, "type:meeting"))
    assert_allclose(view.rows(space), exact[space.probe], atol=1e-4)
    assert_allclose(view.at(space, np.arange(SIZE)), exact, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Nothing is known")
@pytest.mark.parametrize("has_notes", [False, True])
def test_a_saved_model_answers_alike_and_explains_itself(has_notes, tmp_path):
    def tables(size):
        people = pl.DataFrame({"id": range(size), "side": CLASSES[:size].astype(str)})
        met = {"id": ROWS, "host": STARTS, "guest": ENDS, "room": ROWS}
        met = pl.DataFrame(met | ({"note": NOTES[:, 0]} if has_notes else {}))
        source = {
            "people": people.with_columns(side=pl.when(pl.col("id") < 24).then("side")),
            "meetings": met.filter(pl.max_horizontal("host", "guest") < size),
            "rooms": pl.DataFrame({"id": ROWS}),
        }
        keys = {"host": "people", "guest": "people", "room": "rooms"}
        return gg.Tables(source, {f"meetings.{key}": table for key, table in keys.items()})

    result = gg.predict(tables(850), "people.side")
    gg.fit(tables(850), "people.side").save(tmp_path / "sides.goblin")
    model = gg.load(tmp_path / "sides.goblin")
    assert_allclose(model.predict(tables(850)).probabilities, result.probabilities, atol=1e-5)
    assert (model.predict(tables(SIZE)).labels[850:].astype(int) == CLASSES[850:]).mean() > 0.75

    why = result.explain(100)
    assert why.baseline + sum(each.size for each in why.reasons) == pytest.approx(why.score)
    reason = next(each for each in why.reasons if each.kind == "labels" and not each.path)
    assert "closest labelled people" in reason.text
    assert {source.node for source in reason.sources} <= set(range(24))
