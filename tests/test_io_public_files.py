"""Public graphs run as their makers ship them, by the commands in docs/inputs.md."""

import csv
import json
import re
import shlex
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from io_support import content_of, load, save, save_book
from typer.testing import CliRunner

from graphgoblin.cli import app

MANUAL = (Path(__file__).parents[1] / "docs" / "inputs.md").read_text(encoding="utf-8")
COMMANDS = [
    shlex.split(line)
    for line in re.findall(r"^graphgoblin (.*RAW/.*)$", MANUAL.replace("\\\n", ""), re.MULTILINE)
]
# Nodes, distinct edges and labels, as the makers count them.
SIZES = {
    "cora.cites": (2708, 5278, 2708),
    "brazil-airports.edgelist": (131, 1074, 131),
    "usa-airports.edgelist": (1190, 13599, 1190),
    "musae_PTBR_edges.csv": (1912, 31299, 1912),
    "out1_graph_edges.txt": (251, 466, 251),
    "Reed98.mat": (962, 18812, 865),
    "polbooks.gml": (105, 441, 105),
    "football.gml": (115, 613, 115),
    "polblogs.gml": (1490, 19025, 1490),
    "LesMiserables.gexf": (77, 254, 4),
    "quakers-network.graphml": (96, 162, 4),
}


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def test_the_manual_has_a_command_for_every_folder(shared):
    folders = {path.name for path in (shared / "raw").iterdir() if path.is_dir()}
    assert {Path(command[1]).parent.name for command in COMMANDS} == folders


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: Path(command[1]).name)
def test_a_command_of_the_manual(shared, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    for text, name in re.findall(r"^printf '(.*)' > (\S+)$", MANUAL, re.MULTILINE):
        save(tmp_path / name, text.replace(r"\n", "\n"))
    arguments = [word.replace("RAW", str(shared / "raw")) for word in command]
    scored = command[0] == "evaluate"
    result = run(*arguments, "--json", *["--folds", 2] * scored)
    summary = json.loads(result.stdout if scored else result.stderr)
    assert (summary["nodes"], summary["edges"], summary["labelled"]) == SIZES[Path(command[1]).name]
    if scored:
        assert summary["accuracy"] > summary["baselines"]["majority_class"] - 0.02
        assert not summary["warnings"]


def predictions(*arguments):
    rows = csv.DictReader(StringIO(run("predict", *arguments).stdout))
    return {row["node"]: row for row in rows}


def hidden_accuracy(rows, truth, known):
    assert rows.keys() == truth.keys()
    assert {node for node, row in rows.items() if row["known"] == "true"} == known
    assert all(rows[node]["label"] == truth[node] for node in known)
    return np.mean([rows[node]["label"] == truth[node] for node in truth.keys() - known])


def test_airports_with_half_the_lines_of_the_label_file(shared, tmp_path):
    folder = shared / "raw" / "airports"
    lines = (folder / "labels-usa-airports.txt").read_text().splitlines()
    half = lines[1::2]  # Which loses the header, too.
    labels = save(tmp_path / "half.txt", "\n".join(half))
    rows = predictions(folder / "usa-airports.edgelist", "--labels", labels)
    truth = dict(map(str.split, lines[1:]))
    assert hidden_accuracy(rows, truth, {line.split()[0] for line in half}) > 0.5


@pytest.mark.parametrize("header", [False, True])
def test_cora_with_nine_labels_in_ten_blank(shared, tmp_path, header):
    folder = shared / "raw" / "cora"
    papers = [line.split("\t") for line in (folder / "cora.content").read_text().splitlines()]
    table = [["paper", *(f"word {place}" for place in range(1433)), "class"]] * header
    table += [[*row[:-1], row[-1] * (place % 10 == 9)] for place, row in enumerate(papers)]
    nodes = save(tmp_path / "nodes.tsv", "\n".join(map("\t".join, table)))
    rows = predictions(folder / "cora.cites", "--nodes", nodes)
    truth = {row[0]: row[-1] for row in papers}
    assert hidden_accuracy(rows, truth, {row[0] for row in papers[9::10]}) >= 0.75


def for_windows(path, rows, encoding, **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.mark.parametrize("way", ["semicolons", "Unicode text", "quoted", "workbook"])
@pytest.mark.parametrize(
    ("folder", "names", "separator", "label"),
    [
        ("airports", ["brazil-airports.edgelist", "labels-brazil-airports.txt"], " ", None),
        ("twitch_ptbr", ["musae_PTBR_edges.csv", "musae_PTBR_target.csv"], ",", "mature"),
        ("wisconsin", ["out1_graph_edges.txt", "out1_node_feature_label.txt"], "\t", None),
    ],
)
def test_tables_saved_again_by_a_spreadsheet(
    shared, tmp_path, folder, names, separator, label, way
):
    encoding = "utf-16" if way == "Unicode text" else "utf-8-sig"

    def saved(source):
        rows = [line.split(separator) for line in source.read_text().splitlines()]
        empty = [None] * len(rows[0])
        rows = [["Exported on Friday", *empty[1:]], empty, *rows[:9], empty, *rows[9:], empty]
        if way == "workbook":
            typed = [[int(cell) if str(cell).isdecimal() else cell for cell in row] for row in rows]
            return save_book(tmp_path / f"{source.stem}.xlsx", Sheet=typed)
        dialect = {"semicolons": {"delimiter": ";"}, "Unicode text": {"delimiter": "\t"}}.get(
            way, {"quoting": csv.QUOTE_ALL}
        )
        return for_windows(
            tmp_path / source.name, [[*row, ""] for row in rows], encoding, **dialect
        )

    edges, nodes = (shared / "raw" / folder / name for name in names)
    dataset = load(saved(edges), nodes=saved(nodes), label=label, encoding=encoding)
    assert content_of(dataset) == content_of(load(edges, nodes=nodes, label=label))
    assert not dataset.warnings
