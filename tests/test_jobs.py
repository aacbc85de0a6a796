"""`bench` on a folder of jobs."""

import json

import numpy as np
import polars as pl
import pytest

from graphgoblin.benchmarks import speed
from graphgoblin.benchmarks.jobs import runs
from graphgoblin.benchmarks.jobs.folder import find_jobs
from graphgoblin.benchmarks.jobs.scores import Output, score
from graphgoblin.cli.bench import bench
from graphgoblin.errors import InputError

SIZE = 300  # The peer for tags needs more labels than its 64 columns of position.
TARGETS = {
    "accuracy": (pl.when(pl.col("x") > 0).then(pl.lit("up")).otherwise(pl.lit("down")), {}),
    "macro_f1": ((pl.col("x") > 0).cast(int), {}),
    "ap": ((pl.col("x") < 0.6).cast(int), {"positive": 0}),
    "r2": (100 * pl.col("x"), {"task": "regression"}),
    "macro_ap": (pl.when(pl.col("x") > 0).then(["a"]).otherwise(["b", "c"]), {}),
}


def write_job(folder, group, metric):
    """The target follows the column x. Half of it is known or, in the group `later`, all."""
    target, options = TARGETS[metric]
    path = folder / f"{group}-{metric}"
    for seed, name in enumerate(["tables", "later"] if group == "later" else ["tables"]):
        (path / name).mkdir(parents=True)
        random = np.random.default_rng(seed)
        nodes = pl.DataFrame({"id": random.permutation(SIZE), "x": random.uniform(-1, 1, SIZE)})
        nodes = nodes.with_columns(
            target=target, known=(pl.col("id") % 2 == 0) | (group == "later")
        )
        shown = nodes.select("id", "x", pl.when("known").then("target"))
        shown.drop(["target"] * seed).write_parquet(path / name / "nodes.parquet")
        edges = pl.DataFrame(random.integers(SIZE, size=(SIZE, 2)), ["source", "target"])
        edges.write_parquet(path / name / "edges.parquet")
    split = pl.when(pl.col("id") < 30).then(pl.lit("validation")).otherwise(pl.lit("test"))
    answers = nodes.filter(pl.col("id") % 2 == 1).select("id", "target", split=split)
    answers.write_parquet(path / "answers.parquet")
    keys = {"edges.source": "nodes.id", "edges.target": "nodes.id"} if group == "related" else {}
    job = {"group": group, "metric": metric, "options": options, "table": "nodes", "id": "id"}
    (path / "job.json").write_text(json.dumps(job | {"keys": keys, "made_by": "A | B"}))


def printed(capsys):
    lines = capsys.readouterr().out.strip().replace("\\|", "&").splitlines()
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


@pytest.mark.parametrize(
    ("group", "metric"),
    [*(("plain", metric) for metric in TARGETS), ("later", "r2"), ("related", "accuracy")],
)
def test_each_kind_of_job_is_learnt_by_both_methods(tmp_path, capsys, group, metric):
    write_job(tmp_path, group, metric)
    bench(tmp_path, output=tmp_path / "runs.jsonl")
    job, mean = printed(capsys).values()
    assert min(float(job["auto"]), float(job["trees"])) > 85
    if group == "later":  # Without labels, a model claims nothing of another graph.
        assert job["auto, estimate"] == ""
    else:
        assert metric == "macro_f1" or float(job["auto, estimate"]) > 80
    assert (job["made by"], mean["job"], mean["auto"]) == ("A & B", f"**{group}**", job["auto"])


def test_runs_are_kept_by_split_and_a_refusal_leaves_its_cells_blank(tmp_path, capsys, monkeypatch):
    write_job(tmp_path, "plain", "accuracy")
    write_job(tmp_path, "plain", "r2")
    options = {"method": ["graphany"], "output": tmp_path / "runs.jsonl"}
    bench(tmp_path, **options)
    table = printed(capsys)
    assert [bool(row["graphany"]) for row in table.values()] == [True, False, False]
    bench(tmp_path, ["plain-accuracy"], validation=True, **options)
    lines = options["output"].read_text().splitlines()[1:]
    assert [json.loads(line)["result"]["scored"] for line in lines] == [135, 15]
    capsys.readouterr()
    monkeypatch.setattr(runs, "measure_job", None)
    bench(tmp_path, ["plain-accuracy"], **options)
    assert printed(capsys)["plain-accuracy"] == table["plain-accuracy"]


def test_a_job_runs_on_the_transformer_s_columns(tmp_path, capsys):
    write_job(tmp_path, "plain", "accuracy")
    bench(tmp_path, method=["features"], output=tmp_path / "runs.jsonl")
    assert float(printed(capsys)["plain-accuracy"]["features"]) > 85


def test_text_jobs_run_with_and_without_the_model(tmp_path):
    write_job(tmp_path, "text", "accuracy")
    write_job(tmp_path, "plain", "accuracy")
    jobs = runs.with_text_model(find_jobs(tmp_path), "MiniLM")
    assert [job.options.get("text_model") for job in jobs] == [None, None, "MiniLM"]
    assert len({job.group for job in jobs}) == 3


def test_tags_are_scored_by_name_over_those_that_occur():
    values = np.array([[0.9, 0.1, 0.5], [0.8, 0.9, 0.5], [0.1, 0.8, 0.5]])
    output = Output(np.array(["3", "2", "1"]), np.array(["b", "a", "unused"]), values)
    answers = pl.DataFrame({"id": [1, 2, 3], "target": [["a", "new"], [], ["b"]]})
    assert score("macro_ap", output, answers) == pytest.approx((1 / 2 + 1 + 1 / 3) / 3)


@pytest.mark.parametrize(
    ("options", "content", "message"),
    [
        ({"names": ["absent"]}, None, "no job named absent.*plain"),
        ({"method": ["gcn"]}, None, "No method 'gcn' runs jobs"),
        ({"labelled": 0.1}, None, "Leave out --labelled"),
        ({}, "{}", "no entry 'group'"),
        ({}, "{", "Cannot read .*job.json"),
    ],
)
def test_bad_requests_are_refused(tmp_path, options, content, message):
    write_job(tmp_path, "plain", "r2")
    if content:
        (tmp_path / "plain-r2/job.json").write_text(content)
    with pytest.raises(InputError, match=message):
        bench(tmp_path, output=tmp_path / "runs.jsonl", **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_speed_benchmarks_do_the_work_that_they_time(tmp_path, monkeypatch):
    monkeypatch.setattr(speed, "in_a_new_process", lambda work, *arguments: work(*arguments))
    monkeypatch.setattr(speed, "_SHOP_SIZES", [1000])
    monkeypatch.setattr(speed, "_REPEATS", 1)
    assert float(next(speed.shop(tmp_path))["average precision"]) > 15
    assert float(speed._fitted_and_loaded(1000, 0.2, 64, 2, inside=0.6)["% right"]) > 90
    write_job(tmp_path, "tags", "macro_ap")
    assert next(speed.tags(tmp_path))["tags"] == "3"
    assert [row["job"] for row in speed.trees(tmp_path)] == ["tags-macro_ap", "**geometric mean**"]
