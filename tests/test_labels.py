"""The forms of labels, the task that each sets, and ranking for one class."""

import re
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from io_support import content_of, labels_of, load, save, uses_of
from scipy import sparse

from graphgoblin import InputError, io
from graphgoblin.io.leaks import gives_away
from graphgoblin.targets import Classes, Numbers

SIZE = 60
CHAIN = sparse.eye_array(SIZE, k=1)
AMOUNTS = np.random.default_rng(0).uniform(1, 5000, SIZE).round(2)
TAGS = {0: {"folk", "jazz"}, 1: {"rock"}, 2: set(), 4: {"jazz"}}
MATRIX = np.full((SIZE, 3), np.nan)
MATRIX[[0, 1, 2, 4]] = [[1, 1, 0], [0, 0, 1], [0, 0, 0], [0, 1, 0]]


def tags_of(dataset):
    rows = zip(dataset.nodes[dataset.task.labelled], dataset.task.target.values, strict=True)
    return {node: set(dataset.classes[has]) for node, has in rows}


def cells(*values):
    return dict(enumerate(values))


@pytest.mark.parametrize(
    ("labels", "task", "note"),
    [
        (AMOUNTS, "regression", None),
        ([f"${amount:,}" for amount in AMOUNTS], "regression", None),
        (cells(*AMOUNTS[:8]), "regression", None),
        (np.arange(SIZE) % 25 / 10, "regression", "taken as numbers.*'classification' to --task"),
        (np.arange(SIZE) % 3 / 2, "classification", "taken as classes.*'regression' to --task"),
        (np.arange(SIZE) % 3 * 1.0, "classification", None),
        (20 + np.arange(SIZE) % 25, "regression", "as numbers.*'classification' to --task"),
        (np.arange(SIZE) * 7, "regression", "as numbers"),
        (cells(("a", 1), ("a", 2)), "classification", None),
        (cells("Smith, Ann", "Smith, Bo"), "classification", None),
        (cells("Paris, France", "Lyon, France", "France"), "classification", None),
        (cells("fish|cod", "fish|eel", "bird|owl", "fish"), "classification", None),
        (cells("jazz", "jazz;folk", "rock"), "multilabel", "several.*'classification' to --task"),
        (cells("jazz|folk", "folk|pop"), "multilabel", "several"),
        (cells("jazz, folk", "folk, pop", "pop"), "multilabel", "several"),
        (cells("['a', 'b']", "['a']"), "multilabel", "several"),
        (TAGS, "multilabel", "no tag"),
        (cells(["a"], ["b"], []), "multilabel", "no tag"),
        (np.eye(3)[np.arange(SIZE) % 3], "classification", "'multilabel' to --task"),
    ],
)
def test_the_task_is_inferred_and_a_note_names_the_flag(labels, task, note):
    dataset = load(CHAIN, labels)
    assert dataset.task.target.task == dataset.encoding.task == task
    assert re.search(note, dataset.notes[0]) if note else not dataset.notes
    assert not dataset.warnings


WHOLE = {
    "cents": (lambda random: random.normal(5000, 900, 1000), "regression"),
    "round prices": (lambda random: 1000 * random.lognormal(4, 0.5, 1000).round(), "regression"),
    "years": (lambda random: random.integers(1980, 2024, 1000), "regression"),
    "counts": (lambda random: random.geometric(0.12, 1000) - 1, "regression"),
    "counts in a bell": (lambda random: random.poisson(20, 1000), "regression"),
    "even classes": (lambda random: random.integers(40, size=1000), "classification"),
    "uneven classes": (
        lambda random: random.choice(40, 1000, p=random.dirichlet(np.ones(40))),
        "classification",
    ),
    "codes": (
        lambda random: random.choice(random.integers(1000, 9999, 30), 1000),
        "classification",
    ),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_whole_numbers_are_a_quantity_or_classes_by_their_spread(kind):
    draw, task = WHOLE[kind]
    for seed in range(10):
        labels = draw(np.random.default_rng(seed)).astype(int)
        assert load(sparse.eye_array(1000, k=1), labels).encoding.task == task


@pytest.mark.parametrize(("name", "task"), [("age", "regression"), ("age_group", "classification")])
def test_a_columns_name_tells_a_quantity_from_classes(name, task):
    assert (
        load(CHAIN, pl.DataFrame({"id": range(SIZE), name: [*range(15)] * 4})).encoding.task == task
    )


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        *(
            (["cat", "dog", mark], {"cat", "dog"})
            for mark in ("NA", "\\N", "#N/A", "None", "?", -1)
        ),
        (["cat", "dog", "NA", None], {"cat", "dog"}),
        (["EU", "APAC", "NA"], {"EU", "APAC"}),
        (["EU", "APAC", "NA", None], {"EU", "APAC", "NA"}),
        (["0", "1", "NA", ""], {"0", "1"}),
        (["mild", "severe", "none"], {"mild", "severe", "none"}),
        (["+", "-"], {"+", "-"}),
        (["1", "2", "unknown"], {"1", "2"}),
        ([0, 1, 2, -1], {0, 1, 2}),
        ([0, 1, -100], {0, 1}),
        ([0, 1, -1, -1, -1], {0, 1}),
        ([0, 1, -1, None], {-1, 0, 1}),
        ([-1, 1], {-1, 1}),
        ([-1, 0, 7, None], {-1, 0, 7}),
        ([-2, -1, 0, 1, 2], {-2, -1, 0, 1, 2}),
        (["spam", "Spam ", "spam", "HAM", "ham", "ham"], {"spam", "ham"}),
        (["Y", "y", "Y", "N", "N", "n"], {"Y", "N"}),
        (["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        (["1", "1.0", "1", "2"], {"1", "2"}),
    ],
)
def test_the_classes_are_those_that_were_meant(values, classes):
    assert set(load(CHAIN, values * (SIZE // len(values))).classes.tolist()) == classes


@pytest.mark.parametrize("values", [[-1, 0, 1], ["None", "Mild", "Severe"]])
def test_a_mark_that_may_as_well_be_a_class_is_asked_about(values):
    with pytest.raises(InputError, match=r"may be a class.*--unlabelled"):
        load(CHAIN, values * 20)
    assert len(load(CHAIN, values * 20, unlabelled="").classes) == 3
    assert len(load(CHAIN, values * 20, unlabelled=values[0]).classes) == 2


def test_a_model_knows_which_marks_were_classes():
    for fitted, count in ((["EU", "NA", None], SIZE), (["EU", "US", None], SIZE // 2)):
        encoding = load(CHAIN, fitted * 20).encoding
        assert len(io.load(CHAIN, ["eu", "NA"] * 30, encoding=encoding).task.labelled) == count


def test_the_positive_class_has_all_its_spellings():
    dataset = load(CHAIN, cells("spam", "Spam", "ham", "news"), positive="SPAM")
    assert dataset.task.target.values.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("size", "price", "meant"),
    [("1,25", "49.670", 49670), ("1.25", "49.670", 49.67), ("1,25", "49,670", 49.67)],
)
def test_a_label_follows_its_files_way_of_writing_numbers(tmp_path, size, price, meant):
    path = save(tmp_path / "n.csv", f"id;size;price\na;{size};{price}\nb;{size};1{price}\nc;3;")
    assert load(None, nodes=path, label="price", task="regression").task.target.values[0] == meant
    path = save(tmp_path / "n.csv", f"id;size;price\na;1;{price}\nb;2;1{price}\nc;3;")
    with pytest.raises(InputError, match=r"'price' .* read two ways"):
        load(None, nodes=path, label="price", task="regression")


def test_a_feature_follows_its_files_way_of_writing_numbers(tmp_path):
    rows = "id;size;rent;label\na;1,5;{};x\nb;2,5;345;y\nc;3,25;{};\n"
    typed, clean = (
        load(None, nodes=save(tmp_path / "n.csv", rows.format(*rents)))
        for rents in (("1.943", "12.000"), (1943, 12000))
    )
    assert (content_of(typed), typed.warnings) == (content_of(clean), ())


@pytest.mark.parametrize("text", ["0 a b\n1 b\n2 a c\n3 c\n", "id,label\n0,a,b\n1,b\n2,a\n"])
def test_several_classes_on_a_line_are_named_as_the_cause(tmp_path, text):
    with pytest.raises(InputError, match="several classes"):
        load(CHAIN, save(tmp_path / "labels.txt", text))


@pytest.mark.parametrize(
    "typed",
    [
        [1234.5, -20, None, 3000],
        ["1,234.50", "-20", "NA", "3,000"],
        ["1.234,5 €", "−20 €", "", "3.000 €"],
        ["$1,234.50", "($20.00)", "#N/A", " $3000"],
        ["1234.5 kg", "-20kg", "-", "3000 Kg"],
        [1234.5, "-20", "?", 3000],
        [1234.5, -20, -999.0, 3000],
        ["1234.5", "-20", "-999.0", "3000"],
    ],
)
def test_numbers_as_people_type_them(typed):
    task = load(CHAIN, cells(*typed), task="regression", unlabelled=-999).task
    assert (task.labelled.tolist(), task.target.values.tolist()) == ([0, 1, 3], [1234.5, -20, 3000])


def test_fractions_in_a_column_called_target_are_not_names():
    dataset = load(CHAIN, nodes=pl.DataFrame({"id": range(SIZE), "target": AMOUNTS}))
    assert np.array_equal(dataset.task.target.values, AMOUNTS)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (cells(2.5, 2.5), {"task": "regression"}, "all the same.* constant"),
        (cells(*AMOUNTS[:9], np.inf), {}, "the node 9 .* is inf, which is infinite"),
        (cells(*map(str, AMOUNTS[:9]), "ask"), {}, "cannot be read as a number, such as 'ask'"),
        (cells("low", "high"), {"task": "regression"}, "not numbers in one unit, such as 'low'"),
        (cells("5 kg", "9 lb"), {"task": "regression"}, "not numbers in one unit"),
        (cells(date(2020, 1, 1), date(2021, 1, 1)), {"task": "regression"}, "not numbers"),
        (cells([1], [2]), {"task": "regression"}, "not numbers"),
        (pd.Series([1.5, 2.5, 3], [0, 1, 0]), {"task": "regression"}, "two different labels"),
        (pd.Series(["a", "b"], [0, 0]), {}, "two different labels.*'multilabel' to --task"),
        (cells("a", "b"), {"task": "ranking"}, "no task 'ranking'.*'classification', 'regr"),
        (TAGS, {"task": "classification"}, "node 0 has several labels.*'multilabel' to --task"),
        (cells([], []), {}, "have the same tags"),
        (np.full((SIZE, 2), 0.5), {}, r"node 0 has \[0.5, 0.5\].* all 0 and 1"),
        (cells("a", "a"), {}, "the same class.* give 'a' to --positive"),
        (cells("a", "b"), {"positive": "c"}, "No label .* is 'c'.* one of: 'a', 'b'"),
        (cells("m", "f"), {"positive": False}, "No label .* is False"),
        (TAGS, {"positive": "jazz"}, "--positive .* but the task is multilabel"),
    ],
)
def test_unusable_labels_get_their_cause_and_a_remedy(labels, options, message):
    with pytest.raises(InputError, match=message):
        load(CHAIN, labels, **options)


@pytest.mark.parametrize(
    "labels",
    [
        TAGS,
        {node: np.array(sorted(tags)) for node, tags in TAGS.items()},
        [list(TAGS[node]) if node in TAGS else None for node in range(SIZE)],
        pl.DataFrame({"id": list(TAGS), "genres": [list(tags) for tags in TAGS.values()]}),
        pd.DataFrame(MATRIX, columns=["folk", "jazz", "rock"]).dropna().astype(bool),
    ],
    ids=["sets", "arrays", "lists", "a column of lists", "a column each"],
)
def test_tags_need_no_flag(labels):
    assert tags_of(load(CHAIN, labels)) == TAGS


@pytest.mark.parametrize(
    "rows",
    [
        "0,jazz;folk\n1,rock\n2,[]\n3,\n4,jazz",
        "0,folk | jazz|\n1,rock\n2,[]\n3,NA\n4,jazz",
        '0,"jazz, folk"\n1,rock\n2,[]\n4,jazz',
        "0,\"['jazz', 'folk']\"\n1,['rock']\n2,[]\n4,['jazz']",
        "0,\"['jazz', 'folk']\"\n1,rock\n2,[]\n4,jazz",
        "0,['jazz' 'folk']\n1,['rock']\n2,[]\n4,['jazz']",
        '0,"[""jazz"",""folk""]"\n1,"[""rock""]"\n2,[]\n4,"[""jazz""]"',
        "0,\"{'jazz', 'folk'}\"\n1,{'rock'}\n2,set()\n4,{'jazz'}",
        '0,"{jazz,folk}"\n1,{rock}\n2,{}\n4,{jazz}',
        "0,jazz\n1,rock\n0,folk\n2,[]\n4,jazz\n4,jazz",
    ],
)
def test_tags_in_a_file(tmp_path, rows):
    path = save(tmp_path / "tags.csv", "id,genres\n" + rows)
    assert tags_of(load(CHAIN, path, task="multilabel")) == TAGS


def test_none_for_tags_reads_two_ways():
    dataset = load(CHAIN, cells("a;b", "b", "None"), task="multilabel")
    assert tags_of(dataset) == {0: {"a", "b"}, 1: {"b"}}
    assert "Took 'None' as no label" in dataset.notes[0]


def test_a_comma_is_part_of_a_tag_where_each_row_has_one():
    labels = pd.Series(["Rock, hard", "Folk", "Folk"], [0, 0, 1])
    assert tags_of(load(CHAIN, labels, task="multilabel"))[0] == {"Rock, hard", "Folk"}


def test_a_node_table_may_repeat_a_node_for_each_tag():
    nodes = pl.DataFrame({"id": [0, 0, 1], "age": [3.5, 3.5, 9], "label": ["a", "b", "a"]})
    dataset = load(None, nodes=nodes, id="id", task="multilabel")
    assert tags_of(dataset) == {0: {"a", "b"}, 1: {"a"}}


def test_the_tags_of_a_matrix_are_its_columns():
    expected = {0: {0, 1}, 1: {2}, 2: set(), 4: {1}}
    assert tags_of(load(CHAIN, MATRIX)) == expected
    assert tags_of(load(CHAIN, {node: MATRIX[node].tolist() for node in TAGS})) == expected
    whole = tags_of(load(CHAIN, sparse.csr_array(np.nan_to_num(MATRIX))))
    assert whole == {node: set() for node in range(SIZE)} | expected
    assert tags_of(load(CHAIN, cells([3, 5], [5, 8]))) == {0: {3, 5}, 1: {5, 8}}


def test_one_hot_rows_can_be_classes():
    labels = np.eye(SIZE, 3, k=-1)
    assert labels_of(load(CHAIN, labels, task="classification")) == {1: 0, 2: 1, 3: 2}


@pytest.mark.parametrize(
    ("classes", "positive", "meant"),
    [
        ((0, 1), "1", 1),
        (("0", "1"), 1, "1"),
        (("0", "1"), True, "1"),
        (("0.0", "1.0"), 1, "1.0"),
        ((False, True), "1", True),
        ((False, True), "true", True),
        (("No", "Yes"), True, "Yes"),
        (("Fraud", "ok"), "fraud", "Fraud"),
        (("A", "a"), "a", "a"),
        ((0, 1), 0, 0),
    ],
)
def test_the_positive_class_is_found_as_it_is_meant(classes, positive, meant):
    dataset = load(CHAIN, cells(*classes), positive=positive)
    assert dataset.classes.tolist() == list(classes)
    assert dataset.classes[dataset.positive] == meant
    assert not dataset.only_positives


def test_one_class_is_ranked_against_the_rest():
    dataset = load(CHAIN, cells("ok", "fraud", "late"), positive="fraud")
    assert labels_of(dataset) == {0: "not fraud", 1: "fraud", 2: "not fraud"}
    assert (dataset.positive, dataset.only_positives) == (1, False)


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        ({3: "fraud", 7: "fraud"}, "fraud", ["not fraud", "fraud"]),
        ({3: 1, 7: 1}, True, [0, 1]),
        (pl.DataFrame({"id": [3, 7]}), "fraud", ["not fraud", "fraud"]),
    ],
)
def test_only_positives_may_be_known(labels, positive, classes):
    dataset = load(CHAIN, labels, positive=positive)
    assert dataset.classes.tolist() == classes
    assert labels_of(dataset) == {3: classes[1], 7: classes[1]}
    assert (dataset.positive, dataset.only_positives) == (1, True)


@pytest.mark.parametrize("text", ["id\n3\n7\n", "3\n7\n"])
def test_a_file_of_ids_lists_the_positives(tmp_path, text):
    dataset = load(CHAIN, save(tmp_path / "flagged.csv", text), positive="fraud")
    assert labels_of(dataset) == {3: "fraud", 7: "fraud"}


HAS = np.random.default_rng(1).random((SIZE, 3)) < 0.4
GENRES = [[f"t{tag}" for tag in np.flatnonzero(row)] for row in HAS]


@pytest.mark.parametrize(
    ("labels", "leak", "options"),
    [
        (AMOUNTS, np.log(AMOUNTS), {}),
        (AMOUNTS, -AMOUNTS * 1.2, {}),
        (HAS, HAS[:, 1], {}),
        (GENRES, GENRES, {}),
        (dict.fromkeys(range(0, SIZE, 5), 1), np.arange(SIZE) % 5 == 0, {"positive": 1}),
    ],
)
def test_a_column_that_gives_the_label_away_is_warned_of_in_every_task(labels, leak, options):
    useful = AMOUNTS + np.random.default_rng(2).normal(0, 500, SIZE)
    nodes = pl.DataFrame({"id": range(SIZE), "leak": leak, "useful": useful})
    (warning,) = load(CHAIN, labels, nodes=nodes, **options).warnings
    assert warning.startswith("The column 'leak' of the node table gives the label away")


def test_a_copy_of_a_number_is_left_out():
    nodes = pl.DataFrame({"id": range(SIZE), "price": [f"{amount:.3f}" for amount in AMOUNTS]})
    dataset = load(CHAIN, cells(*AMOUNTS[:30]), nodes=nodes)
    assert uses_of(dataset)["price"] == "left out: the labels again"


@pytest.mark.parametrize("count", [5, 12, 25, 200])
def test_noise_gives_nothing_away(count):
    random, nodes = np.random.default_rng(count), np.arange(count)
    for _ in range(100):
        mostly_zero = random.normal(size=count) * (random.random(count) < 0.1)
        for target in (random.normal(size=count), mostly_zero):
            assert not gives_away(random.normal(size=count), nodes, Numbers(target))
    assert not gives_away(np.zeros(count), nodes, Classes(nodes * 2 // count, 2))


def test_names_times_and_groups_reach_the_data_set():
    nodes = pl.DataFrame(
        {
            "id": [2, 0, 1, 3],
            "Shop": ["a b", "a c", None, "a b"],
            "opened": ["31/01/1970", "02/01/1970", None, "01/01/1970"],
            "chain": [7, 7, 8, None],
            "label": ["x", "y", "x", None],
        }
    )
    dataset = load(sparse.eye_array(4, k=1), nodes=nodes, names="shop", time="opened", group=4)
    assert dataset.names.tolist() == ["a c", None, "a b", "a b"]
    assert dataset.groups.tolist() == ["7", "8", "7", None]
    assert np.array_equal(dataset.times / 86400, [1, np.nan, 30, 0], equal_nan=True)
    # It dates the rows, and reaches learners as ages and seasons, not as a feature.
    assert not dataset.task.table.blocks
    assert np.array_equal(dataset.task.table.time[[0, 2, 3]] / 86400, [1, 30, 0])
    with pytest.raises(InputError, match="'Shop' of node holds no dates, times or numbers"):
        load(sparse.eye_array(4, k=1), nodes=nodes, time="shop")
    with pytest.raises(InputError, match=r"no column 'owner' .* --group"):
        load(sparse.eye_array(4, k=1), nodes=nodes, group="owner")
