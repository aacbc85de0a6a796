import json

import numpy as np
import pytest
from scipy import sparse

from graphgoblin import synthetic
from graphgoblin.benchmarks import datasets, runner, speed, table
from graphgoblin.benchmarks.cost import Cost
from graphgoblin.benchmarks.parts import print_table
from graphgoblin.benchmarks.protocol import Protocol
from graphgoblin.benchmarks.results import Measurement
from graphgoblin.cli.bench import bench
from graphgoblin.errors import InputError


@pytest.fixture
def folder(tmp_path):
    """One task: with two official splits, with sparse features and no split, and unlabelled."""
    example = synthetic.hop_sign(1, size=200)
    common = {"edges": np.transpose(example.graph.adjacency.nonzero()), "directed": False}
    parts = np.array([np.arange(200) % 4, np.arange(200) // 50])
    masks = {"train_mask": parts < 2, "val_mask": parts == 2, "test_mask": parts == 3}
    np.savez(tmp_path / "hopsign1", **common, **masks, x=example.features, y=example.classes)
    x = sparse.csr_array(example.features)
    csr = {f"x_{part}": getattr(x, part) for part in ("data", "indices", "indptr", "shape")}
    y = np.where(np.arange(200) < 20, -1, example.classes)
    np.savez(tmp_path / "plain", **common, **csr, y=y)
    np.savez(tmp_path / "bare", edges=[[0, 1]], directed=True, y=[-1, -1])
    return tmp_path


def rows(output):
    header, _, *lines = ([c.strip() for c in line.split("|")] for line in output.splitlines())
    return {line[1]: dict(zip(header, line, strict=True)) for line in lines}


def test_official_splits(folder):
    benchmark = datasets.read(folder / "hopsign1.npz")
    assert Protocol().split(benchmark, 1).scored.tolist() == list(range(3, 200, 4))
    assert Protocol(validation=True).split(benchmark).scored.tolist() == list(range(2, 200, 4))
    assert Protocol(all_splits=True).split(benchmark, 1).task.labelled.tolist() == list(range(100))
    assert list(Protocol(all_splits=True).seeds(benchmark, 5)) == [0, 1]


@pytest.mark.parametrize(("share", "sizes"), [(None, [40, 70, 70]), (0.1, [18, 18, 144])])
def test_drawn_splits_partition_the_nodes_that_have_a_class(folder, share, sizes):
    benchmark = datasets.read(folder / "plain.npz")
    validation, test = (Protocol(share, validation=v).split(benchmark, 3) for v in (True, False))
    parts = [test.task.labelled, validation.scored, test.scored]
    assert [len(part) for part in parts] == sizes
    assert sorted(np.concatenate(parts)) == list(range(20, 200))
    assert set(Protocol(share).split(benchmark, 4).scored) != set(test.scored)


def test_shuffling_moves_classes_and_undirected_drops_directions(tmp_path):
    classes = np.arange(100) // 50
    np.savez(tmp_path / "arrow", edges=[[0, 1]], directed=True, y=classes)
    benchmark = datasets.read(tmp_path / "arrow.npz")
    plain = Protocol().split(benchmark)
    changed = Protocol(undirected=True, shuffled=True).split(benchmark)
    assert (plain.task.graph.directed, changed.task.graph.directed) == (True, False)
    assert (plain.truth == classes[plain.scored]).all()
    assert 0.2 < (changed.truth == classes[changed.scored]).mean() < 0.8


def test_calibration_error_weighs_each_bin_by_its_nodes():
    confidences, right = np.array([1, 0.98, 0.96, 0.5]), np.array([True, False, True, True])
    assert runner.calibration_error(confidences, right) == pytest.approx((0.94 + 0.5) / 4)


def test_table_sums_up_seeds_and_groups():
    def results(scored, seconds, *pairs):
        return [Measurement(scored, *pair, scored / 1e4, seconds, 2**29) for pair in pairs]

    outcomes = [
        ("texas", "auto", results(37, 1, (0.6, 0.7), (0.8, 0.76))),
        ("actor", "auto", results(1520, 4, (0.3, 0.29))),
    ]
    texas, _, suite = (
        list(row.values())[2:] for row in rows("\n".join(table.lines(outcomes))).values()
    )
    assert texas == [
        "auto",
        "70.00",
        "14.14",
        "73.00",
        "7.00",
        "+3.00",
        "0.004",
        "1.00",
        "0.50",
        "",
    ]
    assert suite == ["auto", "50.00", "", "51.00", "4.00", "+1.00", "0.152", "2.00", "0.50", ""]


def test_bench_resumes_and_reuses_only_equal_runs(folder, capsys, monkeypatch):
    output, runs, measure = folder / "runs.jsonl", [], runner.measure
    monkeypatch.setattr(runner, "measure", lambda *run: runs.append(run) or measure(*run))

    def new_runs(**options):
        runs.clear()
        bench(folder, **{"method": ["goblin"], "seeds": 2, "output": output, **options})
        return len(runs)

    assert new_runs() == 4
    first = rows(capsys.readouterr().out)
    assert list(first) == ["hopsign1", "plain", "**hopsign**, 1 of 8", "**all**"]
    assert float(first["hopsign1"]["accuracy"]) > 80
    assert float(first["hopsign1"]["peak GiB"]) > 0
    output.write_bytes(output.read_bytes()[:-20])
    assert new_runs() == 1
    assert rows(capsys.readouterr().out)["plain"]["accuracy"] == first["plain"]["accuracy"]
    assert len([json.loads(line) for line in output.read_text().splitlines()]) == 5
    assert new_runs() == 0
    assert new_runs(names=["plain"], validation=True) == 2
    (folder / "plain.npz").write_bytes((folder / "hopsign1.npz").read_bytes())
    assert new_runs() == 2
    monkeypatch.setattr(runner, "code_fingerprint", lambda: "edited")
    assert new_runs(seeds=1) == 2


def test_two_classes_have_an_auc_and_the_trees_are_a_method(folder, capsys):
    bench(folder, ["hopsign1"], ["trees"], 1, output=folder / "runs.jsonl")
    assert float(rows(capsys.readouterr().out)["hopsign1"]["AUC"]) > 90
    split = Protocol().split(datasets.read(folder / "hopsign1.npz"))
    probabilities = np.random.default_rng(0).dirichlet([1, 1], 200)
    negatives, positives = (probabilities[split.scored[split.truth == each], 1] for each in (0, 1))
    found = runner.judged(split, probabilities, None, Cost()).study["auc"]
    assert found == pytest.approx(np.mean(positives[:, None] > negatives))


def test_download_adds_only_what_the_folder_lacks(folder):
    before = (folder / "hopsign1.npz").read_bytes()
    paths = datasets.find(folder, ["hopsign1", "hopsign3"], download=True)
    assert paths[0].read_bytes() == before
    assert datasets.read(paths[1]).official.sum(axis=2).tolist() == [[500, 250, 250]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["hopsign"]}, "no graph named hopsign2"),
        ({"names": ["bare"]}, "None of these graphs has a label"),
        ({"names": ["notes"]}, "Cannot read .*notes.npz"),
        ({"method": ["oracle"]}, "no method 'oracle'.*gcn"),
        ({"labelled": 10}, "between 0 and 1"),
    ],
)
def test_bad_requests_are_refused(folder, options, message):
    (folder / "notes.npz").write_text("not an archive")
    with pytest.raises(InputError, match=message):
        bench(folder, output=folder / "runs.jsonl", **options)


def test_another_file_is_never_taken_for_results(folder):
    (folder / "labels.csv").write_text("node,label")
    with pytest.raises(InputError, match="not a results file"):
        bench(folder, output=folder / "labels.csv")
    assert (folder / "labels.csv").read_text() == "node,label"


def test_a_labelled_share_is_independent_of_classes_that_were_drawn_with_the_same_seed():
    mines = np.isin(np.arange(1000), np.random.default_rng(0).permutation(1000)[:200])
    arrays = {"edges": np.array([[0, 1]]), "directed": False, "y": mines}
    task = Protocol(labelled=0.1).split(datasets.from_arrays("mines", arrays), 0).task
    assert task.target.values.mean() == pytest.approx(0.2, abs=0.1)


def test_a_benchmark_in_parts_prints_each_figure_under_its_heading(capsys):
    print_table([{"graph": "a", "ours": "1", "theirs": "2"}, {"graph": "mean", "theirs": "3"}])
    printed = rows(capsys.readouterr().out.strip())
    assert [(row["ours"], row["theirs"]) for row in printed.values()] == [("1", "2"), ("", "3")]


def test_the_speed_benchmark_scores_the_nodes_that_it_hid():
    row = speed._planted(3000, 0.1, 64, 2, 0, inside=0.6)
    assert row["labels"] == "300"
    assert float(row["% right"]) > 90
