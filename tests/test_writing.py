import csv
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from graphgoblin import InputError
from graphgoblin.io.writing import column, neutralised, write_table
from graphgoblin.runtime.drafts import check_outputs, write_together

TEXTS = [
    "007",
    "1.10",
    "NA",
    "=1+1",
    "{=A1}",
    'a,"b"\nc',
    " é 漢 ",
    "https://a.example",
    "<r>b</r>",
]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return pl.DataFrame(list(csv.DictReader(file)))


READERS = {
    "out.csv": read_csv,
    "out.XLSX": pl.read_excel,
    "out.parquet": pl.read_parquet,
    "out.jsonl": pl.read_ndjson,
}


@pytest.mark.parametrize("name", READERS)
def test_text_and_long_ids_come_back_exactly(name, tmp_path):
    ids = [1234567890123456789 + offset for offset in range(len(TEXTS))]
    write_table(pl.DataFrame({"node": ids, "label": TEXTS}), tmp_path / name)
    table = READERS[name](tmp_path / name)
    assert table["label"].to_list() == TEXTS
    assert list(map(int, table["node"])) == ids


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([np.int64(1), 2], [1, 2]),
        ([True, False], [True, False]),
        ([1, "1"], ["1", "'1'"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([(0, 1), "a"], ["(0, 1)", "a"]),
    ],
)
def test_distinct_values_stay_distinct_in_a_column(values, expected):
    assert column(np.fromiter(values, object)).to_list() == expected


def test_formulas_are_neutralised_and_numbers_are_not():
    formulas = ["=A1", "+a", "-1+2", "@SUM(1)", "\tx", " =1", "-1\n=2"]
    harmless = ["-1", "+1.5", "-1e-3", "-", "a=b"]
    table, warnings = neutralised(pl.DataFrame({"text": formulas + harmless}), "out.csv")
    assert table["text"].to_list() == ["'" + text for text in formulas] + harmless
    assert "'=A1'" in warnings[0]
    assert neutralised(pl.DataFrame({"text": harmless, "number": -1}), "out.csv")[1] == []


def test_a_list_becomes_a_json_array_in_csv(tmp_path):
    lists = [TEXTS, [], ["}"]]
    write_table(pl.DataFrame({"texts": lists, "numbers": [[-1, 7]] * 3}), tmp_path / "out.csv")
    table = read_csv(tmp_path / "out.csv")
    assert list(map(json.loads, table["texts"])) == lists
    assert json.loads(table["numbers"][0]) == [-1, 7]


def test_an_infinite_class_is_text_in_a_worksheet(tmp_path):
    write_table(pl.DataFrame({"label": [1.5, np.inf, -np.inf]}), tmp_path / "out.xlsx")
    assert pl.read_excel(tmp_path / "out.xlsx")["label"].to_list() == ["1.5", "inf", "-inf"]


def test_a_worksheet_is_refused_rather_than_cut_short(tmp_path):
    with pytest.raises(InputError, match="too large"):
        write_table(pl.DataFrame({"node": np.arange(1_048_576)}), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="too long"):
        write_table(pl.DataFrame({"node": ["a" * 40_000]}), tmp_path / "out.xlsx")


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "No space left"), InputError)],
)
def test_a_failure_in_one_output_leaves_all_as_they_were(failure, raised, tmp_path):
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    old.write_text("before")

    def fail(draft):
        draft.write_text("half")
        raise failure

    with pytest.raises(raised):
        write_together({old: lambda draft: draft.write_text("after"), new: fail})
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "before"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", READERS)
def test_a_full_disk_is_one_clear_error_in_every_format(name, tmp_path):
    def write(draft):
        draft.symlink_to("/dev/full")
        write_table(pl.DataFrame({"node": TEXTS}), draft)

    with pytest.raises(InputError, match=f"Cannot write .*{name}: No space left"):
        write_together({tmp_path / name: write})
    assert not list(tmp_path.iterdir())


def test_an_output_has_the_rights_of_any_new_file_from_any_thread(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    (tmp_path / "plain").touch()
    write_together({tmp_path / "main": Path.touch})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_together, {tmp_path / "other": Path.touch}).result()
    assert len({(tmp_path / name).stat().st_mode for name in ("plain", "main", "other")}) == 1
    assert signal.getsignal(signal.SIGTERM) == handler


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "in.csv").write_text("a,b")
    os.link(tmp_path / "in.csv", tmp_path / "alias.csv")
    with pytest.raises(InputError, match="also an input"):
        check_outputs([(tmp_path / "alias.csv", [".csv"])], [tmp_path / "in.csv"])
