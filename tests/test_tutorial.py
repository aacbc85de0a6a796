"""The demo and the tutorial run as written. Their exact figures are not held."""

import re
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl

import graphgoblin as gg
from graphgoblin import tasks
from graphgoblin.cli.demo import demo

DOCS = Path(__file__).parents[1] / "docs"


def test_the_demo_does_each_job_well(capsys):
    demo()
    out = capsys.readouterr().out

    def figures(pattern):
        return [float(each) for each in re.findall(pattern.replace("#", r"([\d.]+)"), out)]

    near, far = figures("look # hops away")
    assert near < 3 < 4.5 < far < 5.5
    assert min(figures(r"right: .*\(#%\)")) >= 85
    assert figures("frauds there: #%")[0] > 5 * figures("against #% overall")[0]
    assert len(re.findall(r"Customer \d+, a chance of .*\n +- .* \w+", out)) == 3
    assert out.count("What mattered most") == 6
    assert figures("purchases, #%")[0] > 2 * figures("best sellers get #%")[0]
    errors = figures("hidden values: #,") + figures(r"new customers: #\.\n")
    assert len(errors) == 2
    assert figures("True leavers: #%")[0] > 1.5 * figures("and #% of all")[0]
    assert max(errors) < figures("against # for a blind")[0] / 2


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tutorial = (DOCS / "tutorial.md").read_text("utf-8")
    rerun = runpy.run_path(DOCS / "refresh.py")["refreshed"](tutorial)

    def openings(text):
        """The first line of each printed output, without its figures."""
        return [re.sub(r"[\d\W]+", " ", line) for line in re.findall("```text\n(.*)", text)]

    assert openings(rerun) == openings(tutorial) != []
    assert len(pl.read_csv("categories.csv")) == 1500
    assert pl.read_csv("churn.csv")["score"].is_sorted(descending=True)
    assert "known labels of other customers" in Path("ranked.html").read_text("utf-8")

    weeks = re.findall("```text\n(.*?)```", rerun.partition("## A weekly job")[2], re.DOTALL)[:3]
    assert ["'price'" in each for each in weeks] == [False, False, True]
    for week in (1, 2, 3):
        with closing(sqlite3.connect(f"week{week}.db")) as database:
            query = "select count(score) from customers join churn using (id)"
            assert database.execute(query).fetchone()[0] > 1000
    assert gg.load("churn.goblin").predict("week3.db").summary()["drift"] == []

    truth = tasks.shop(2200, known=0.5).answers.rename({"id": "node"})
    top = pl.read_csv("ranked.csv").filter(~pl.col("known")).head(10).join(truth, "node")
    assert top["fraud"].sum() >= 5
    new = pl.read_csv("values.csv").join(truth, "node").filter(pl.col("node") > 2000)
    assert (len(new), new["known"].any()) == (200, False)
    assert 0.82 < new.select(pl.col("value").is_between("low", "high").mean()).item() < 0.97
