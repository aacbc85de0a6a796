import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from graphgoblin import synthetic
from graphgoblin.benchmarks import sources
from graphgoblin.benchmarks.paper import pages, runs, studies, tables
from graphgoblin.benchmarks.paper.plan import Schedule
from graphgoblin.benchmarks.protocol import ScoredTask
from graphgoblin.benchmarks.results import Measurement
from graphgoblin.cli.bench import bench
from graphgoblin.cli.reproduce import reproduce
from graphgoblin.errors import InputError
from graphgoblin.inference import Settings
from graphgoblin.methods import run
from graphgoblin.published import deepset


@pytest.fixture
def folder(tmp_path):
    """Small generated tasks, under the names that the quick mode asks for."""
    stand_ins = {"hopsign1": 1, "hopsign4": 4, "airbrazil": 0, "texas": 1, "city_huangpu": 2}
    for name, hops in stand_ins.items():
        sources.save(sources.generated(hops, 300), tmp_path / f"{name}.npz")
    return tmp_path


def read(folder, name):
    table = pl.read_csv(folder / "out" / f"{name}.csv")
    return {row[table.columns[0]]: row for row in table.iter_rows(named=True)}


def made(folder):
    lines = (folder / "out" / "runs.jsonl").read_text().splitlines()[1:]
    return [tuple(json.loads(line)["run"][key] for key in ("graph", "method")) for line in lines]


def test_a_quick_run_in_parts(folder, capsys, monkeypatch):
    reproduce(folder, quick=True, method=["goblin"], output=folder / "out")
    assert "Runs still to make, for the empty cells: 26." in capsys.readouterr().out
    assert read(folder, "hopsign")["graphany"]["mean"] is None

    monkeypatch.setattr(runs, "code_fingerprint", lambda: "edited")
    reproduce(folder, quick=True, output=folder / "out")
    page = capsys.readouterr().out
    assert page == (folder / "out" / "results.md").read_text("utf-8")
    assert "another version of the code: 5." in page
    assert "still to make" not in page
    assert len(made(folder)) == len(set(made(folder))) == 31

    far = {method: row["k = 4"] for method, row in read(folder, "hopsign").items()}
    assert far["goblin"] > far["graphany"] + 5
    ranges = read(folder, "ranges")
    for name in ("hopsign1", "hopsign4"):
        assert ranges[name]["best expert"] == pytest.approx(ranges[name]["task"], abs=0.5)
    assert read(folder, "mixers")["hopsign (2)"]["best expert"] > 90
    assert read(folder, "systems")["suite (2)"]["CPU seconds"] > 0
    if "hopsign.svg" in page:
        assert "graphany-heat" in ElementTree.parse(folder / "out/hopsign.svg").getroot().itertext()


def test_runs_of_bench_are_not_repeated(folder):
    (folder / "out").mkdir()
    bench(folder, ["texas"], method=["goblin"], seeds=1, output=folder / "out" / "runs.jsonl")
    reproduce(folder, ["texas"], method=["goblin"], seeds=2, output=folder / "out")
    assert made(folder) == [("texas", "goblin")] * 2


def test_tables_average_graphs_and_spread_over_seeds(folder):
    def results(seconds, *accuracies):
        return [Measurement(9, each, None, 0, 99, 2**29, seconds) for each in accuracies]

    plan = Schedule.of(folder, ["texas", "airbrazil"], 2, quick=True, download=False)
    found = {
        ("texas", "graphany"): results(1, 0.8, 0.6),
        ("airbrazil", "graphany"): results(4, 0.4, 0.4),
        ("texas", "graphany-heat"): results(1, 0.5, 0.5),
        ("airbrazil", "graphany-heat"): results(1, 0.5, 0.5),
        ("texas", "goblin"): results(1, 0.9, 0.9),
    }
    lines = pages.write(runs.Outcomes(plan, found, 0, 0), folder).splitlines()
    assert "| suite (2) | graphany | 2 | 55.00 ± 7.07 | 60.00 | 2.00 | 4.00 | 0.50 |" in lines
    assert "| suite (2) | goblin | 2 |  |  |  |  |  |" in lines
    assert "| suite (2) | graphany-heat | 50.00 | -5.00 | 1 |" in lines
    assert "| texas | 70.00 ± 14.14 | 90.00 ± 0.00 |  |" in lines
    assert "hopsign" not in tables.tables(runs.Outcomes(plan, found, 0, 0))


def test_the_ablation_mixes_the_same_experts_as_goblin(monkeypatch):
    example = synthetic.planted(600, columns=8, class_count=3)
    task, rest = example.task(np.arange(100)), np.arange(100, 600)
    split = ScoredTask(task, rest, example.classes[rest])
    inference = run("goblin", task, Settings())

    def accuracy_with(weights):
        monkeypatch.setattr(deepset, "attention", lambda _, at: np.tile(weights, (len(at), 1)))
        choices = run("goblin", task, Settings()).predictions[rest].argmax(axis=1)
        return np.mean(choices == split.truth)

    favoured = inference.experts[2].name
    trials = [replace(trial, score=trial.name == favoured) for trial in inference.trials]
    study = studies.ablation(split, replace(inference, trials=trials))
    assert study["mean_accuracy"] == accuracy_with([0.25] * 4)
    assert study["best_accuracy"] == accuracy_with([0.0, 0, 1, 0]) != study["mean_accuracy"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no graph named hopsign2.*--download"),
        ({"quick": True, "method": ["gat"]}, "no method 'gat'"),
        ({"quick": True, "output": "texas.npz"}, "Cannot make the folder"),
        ({"names": ["bare"]}, "bare has no label"),
    ],
)
def test_bad_requests_are_refused(folder, options, message):
    np.savez(folder / "bare", edges=[[0, 1]], directed=True, y=[-1, -1])
    with pytest.raises(InputError, match=message):
        reproduce(folder, **options | {"output": folder / options.get("output", "out")})
