import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graphgoblin import methods
from graphgoblin.cli import main
from graphgoblin.report import terminal

ROOT = Path(__file__).parents[1]
IDS = [
    "007",
    "7",
    "NA",
    "1234567890123456788",
    "1234567890123456789",
    "é漢",
    *"abcdefghijklmnopqrst",
]
CLASSES = ["-1", "1.10"]
PREDICT = "predict edges.csv --nodes nodes.csv"


def write(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder: its status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["graphgoblin", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def tables(command):
    """Two communities, the even and the odd places of IDS, with eight labels."""
    random = np.random.default_rng(0)
    edges = [(a, b) for i, a in enumerate(IDS) for b in IDS[i + 2 :: 2] if random.random() < 0.6]
    nodes = [
        (node, *random.normal(size=2).round(3), CLASSES[place % 2] * (place < 8))
        for place, node in enumerate(IDS)
    ]
    tables = {
        "edges.csv": [("source", "target"), *edges],
        "nodes.csv": [("id", "age", "height", "label"), *nodes],
    }
    for name, rows in tables.items():
        write(name, rows)
    return tables


def test_ids_and_classes_come_back_as_given(command, tables):
    status, out, err = command(PREDICT)
    header, *rows = read(out)
    assert (status, header[:4]) == (0, ["node", "label", "confidence", "known"])
    assert {row[0]: row[1] for row in rows} == {node: CLASSES[i % 2] for i, node in enumerate(IDS)}
    assert {row[0] for row in rows if row[3] == "true"} == set(IDS[:8])
    assert "Estimated accuracy" in err
    assert "range in hops" not in err
    assert "range in hops" in command(f"{PREDICT} --verbose")[2]


def test_the_order_of_rows_and_columns_changes_nothing(command, tables):
    line = f"{PREDICT} --probabilities --coverage 0.8 --next next.csv"
    before = command(line)[1], Path("next.csv").read_bytes()
    for name, (header, *rows) in tables.items():
        write(name, [row[::-1] for row in (header, *np.random.default_rng(1).permutation(rows))])
    assert (command(line)[1], Path("next.csv").read_bytes()) == before


def test_the_json_summary_has_a_stream_to_itself(command, tables):
    line = f"{PREDICT} --json --method goblin --seed 3 --balanced"
    status, out, err = command(f"{line} -o out.jsonl")
    summary = json.loads(out)
    assert (status, err, summary["method"], summary["seed"]) == (0, "", "goblin", 3)
    assert json.loads(command(line)[2]) == summary
    assert len(Path("out.jsonl").read_bytes().splitlines()) == summary["nodes"] == len(IDS)


def test_users_text_stays_text(command, tables):
    write("labels.csv", [("id", "label"), *zip(IDS, ["=[red]a[/]", "\x1b[2Jb"] * 3, strict=False)])
    line = "predict edges.csv --labels labels.csv"
    _, out, err = command(line)
    assert {row[1] for row in read(out)[1:]} == {"'=[red]a[/]", "\x1b[2Jb"}
    assert "--no-neutralise" in err
    assert ",=[red]a[/]," in command(f"{line} --no-neutralise")[1]
    out = command("evaluate edges.csv --labels labels.csv --folds 2")[1]
    assert "=[red]a[/]" in out
    assert "\\x1b[2Jb" in out
    assert "\x1b" not in out + command("predict '\x1b[2J.csv'")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict missing.csv --nodes nodes.csv", "missing.csv"),
        ("predict edges.csv", "no labels"),
        (f"{PREDICT} --label colour", "colour"),
        (f"{PREDICT} --unlabelled 1.10", "same class"),
        (f"{PREDICT} -o out.txt", ".csv or .xlsx"),
        (f"{PREDICT} -o nowhere/out.csv", "folder exists"),
        (f"{PREDICT} -o ./nodes.csv", "also an input"),
        (f"{PREDICT} -o out.csv --next out.csv", "two outputs"),
        (f"{PREDICT} -o out.csv --report out.pdf", ".html"),
        (f"{PREDICT} --next next.csv --batch 0", "batch"),
        (f"{PREDICT} --coverage 90", "0.9 for 90%"),
        ("evaluate edges.csv --nodes nodes.csv --folds 9", "2 to 8 folds"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(command, tables, monkeypatch, line, message):
    monkeypatch.delattr(methods, "run")
    status, out, err = command(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert sorted(path.name for path in Path().iterdir()) == sorted(tables)


def test_weights_are_read_from_the_named_file(command, tables):
    shipped = ROOT / "src/graphgoblin/weights/goblin.safetensors"
    Path("mine.safetensors").write_bytes(shipped.read_bytes())
    expected = command(f"{PREDICT} --method goblin")[1]
    assert command(f"{PREDICT} --weights mine.safetensors")[1] == expected
    assert command(f"{PREDICT} --weights nodes.csv")[0] == 2


def test_a_model_is_fitted_and_used(command, tables):
    expected = command(f"{PREDICT} --probabilities")[1]
    assert "Estimated accuracy" in command("fit edges.csv --nodes nodes.csv -o m.goblin")[1]
    write("later.csv", [row[:3] for row in tables["nodes.csv"]])
    line = "predict edges.csv --nodes later.csv --model m.goblin"
    status, afresh, _ = command(f"{line} --probabilities")
    assert status == 0
    assert {each for each in expected.splitlines() if ",true," not in each} < {*afresh.splitlines()}
    assert command(f"{PREDICT} --model m.goblin --probabilities")[:2] == (0, expected)
    assert "settles --positive" in command(f"{line} --positive -1")[2]
    assert "also an input" in command("fit edges.csv --nodes nodes.csv -o nodes.csv")[2]


def test_keys_join_a_folder_of_tables(command, tables):
    Path("shop").mkdir()
    write("shop/people.csv", tables["nodes.csv"])
    write("shop/calls.csv", [("caller", "called"), *tables["edges.csv"][1:]])
    keys = "--key calls.caller=people.id --key calls.called=people.id"
    line = f"predict shop --label people.label {keys}"
    status, out, _ = command(line)
    assert (status, {row[0] for row in read(out)[1:]}) == (0, set(IDS))
    assert "also an input" in command(f"{line} -o shop/calls.csv")[2]
    assert "FROM=TO" in command(f"{line} --key calls.caller")[2]


def test_a_table_alone_is_linked_by_its_coordinates(command, tables):
    line = "predict --nodes nodes.csv --coordinates age,height -o out.csv --json"
    assert json.loads(command(line)[1])["edges"] > len(IDS)


def test_the_version_is_the_packages(command):
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text("utf-8"), re.M)[1]
    assert command("--version") == (0, f"graphgoblin {version}\n", "")


def test_an_interrupt_leaves_no_file(command, tables, monkeypatch):
    def interrupt(findings, whole):
        raise KeyboardInterrupt

    monkeypatch.setattr("graphgoblin.api.result.view", interrupt)
    assert command(f"{PREDICT} -o out.csv --report out.html")[0] == 130
    assert sorted(path.name for path in Path().iterdir()) == sorted(tables)


def test_a_long_run_logs_its_progress(command, tables, monkeypatch):
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
    assert "s  reading the input" in command(PREDICT)[2]


def test_a_real_process_prints_utf8_and_is_quiet_on_a_closed_pipe(tables):
    line = [sys.executable, "-m", "graphgoblin", *PREDICT.split()]
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "é漢,".encode() in subprocess.run(line, capture_output=True, env=legacy).stdout
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_a_plain_run_imports_no_slow_library(tables):
    line = [sys.executable, "-X", "importtime", "-m", "graphgoblin", *PREDICT.split()]
    log = subprocess.run([*line, "--report", "out.html"], capture_output=True, check=True).stderr
    loaded = set(re.findall(r"^import time:.*\| +(\S+)$", log.decode(), re.MULTILINE))
    assert "polars" in loaded
    slow = "babel dask lightgbm matplotlib networkx pandas scipy.stats sklearn sqlalchemy torch"
    assert not loaded & {*slow.split(), "xlsxwriter"}


def test_a_second_run_imports_neither_the_compiler_nor_jinja(tables):
    line = [sys.executable, "-X", "importtime", "-m", "graphgoblin", *PREDICT.split()]
    for _ in range(2):
        log = subprocess.run(line, capture_output=True, check=True).stderr.decode()
    loaded = set(re.findall(r"^import time:.*\| +(\S+)$", log, re.MULTILINE))
    assert "numba" in loaded
    assert not loaded & {"jinja2", "numba.np.linalg"}
