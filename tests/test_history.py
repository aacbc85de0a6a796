"""Dated examples: what they see, how they are held out, and when that happens unasked."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import graphgoblin as gg
from graphgoblin import io
from graphgoblin.auto import Plan
from graphgoblin.benchmarks.forecasts import found_half_life
from graphgoblin.graph import Folds
from graphgoblin.inference import Settings
from graphgoblin.io.times import moment, span
from graphgoblin.synthetic.history import fading
from graphgoblin.views.history import Latest, Rhythm, Summed
from graphgoblin.views.hop import Hop
from graphgoblin.views.trails import Trail

DAY = 86400.0
START = date(2024, 1, 1)
TO_OWNER, TO_PAYMENTS, TO_LOANS = (
    Hop("owner (loans → owners)", False),
    Hop("owner (payments → owners)", True),
    Hop("owner (loans → owners)", True),
)


def days(numbers):
    return pl.Series(np.datetime64(START) + np.asarray(numbers))


def bank(seed=0, size=300, asked=30):
    """Loans with dates of their own, whose owners make payments before and after."""
    random = np.random.default_rng(seed)
    bad = random.integers(2, size=size).astype(float)
    bad[size - asked :] = np.nan
    loans = {"id": np.arange(size), "owner_id": random.integers(25, size=size), "bad": bad}
    payments = {"owner_id": random.integers(25, size=900), "amount": random.normal(9, 2, 900)}
    return {
        "owners": pl.DataFrame({"id": np.arange(25), "dob": days(-400 * np.arange(20, 45))}),
        "loans": pl.DataFrame(loans, nan_to_null=True).with_columns(
            granted=days(np.sort(random.integers(400, size=size)))
        ),
        "payments": pl.DataFrame(payments).with_columns(paid=days(random.integers(420, size=900))),
    }


def loaded(tables, times=None, **options):
    source = gg.Tables(tables, times=times)
    return io.load(source, "loans.bad", options=io.ReadOptions(**options))


def rows_of(view, tables, **options):
    space = Plan(loaded(tables, **options).task, Settings()).space
    return view.at(space, np.arange(space.backend.size))


def earlier(tables):
    """For each loan, the ages in days and the amounts of its owner's earlier payments."""
    for loan in tables["loans"].iter_rows(named=True):
        own = tables["payments"].filter(pl.col("paid") < loan["granted"], owner_id=loan["owner_id"])
        yield np.array([(loan["granted"] - each).days for each in own["paid"]]), own["amount"]


@pytest.mark.parametrize(("length", "window"), [(7, False), (90, False), (30, True), (None, False)])
def test_sums_match_a_loop_over_the_earlier_rows(length, window):
    trail, tables = Trail((TO_OWNER,), (TO_PAYMENTS,)), bank()
    view = Summed("", trail, None, length and length * DAY, window, False)
    exact = []
    for ages, amounts in earlier(tables):
        weights = 1.0 * (ages <= length) if window else 2 ** (-ages / (length or np.inf))
        exact.append((weights.sum(), weights @ amounts.to_numpy()))
    assert_allclose(rows_of(view, tables)[:, [0, -1]], exact, rtol=1e-4, atol=1e-4)


def test_the_rhythm_has_the_last_age_and_the_usual_gap():
    tables = bank()
    rows = rows_of(Rhythm("", Trail((TO_OWNER,), (TO_PAYMENTS,)), None, DAY), tables)
    for row, (ages, _) in zip(rows, earlier(tables), strict=True):
        assert row[0] == bool(len(ages))
        if len(ages := np.unique(ages)) > 1:
            assert_allclose(np.expm1(row[[1, 3]]), [ages[0], np.diff(ages).mean()], rtol=1e-4)


def test_a_label_counts_from_the_moment_at_which_it_is_known():
    tables, trail = bank(), Trail((TO_OWNER,), (TO_LOANS,), horizon=30 * DAY)
    counts = rows_of(Summed("", trail, None, None, False, False), tables, horizon="30d")[:, 0]
    known = tables["loans"].drop_nulls("bad")
    for count, (owner, day) in zip(
        counts, tables["loans"]["owner_id", "granted"].rows(), strict=True
    ):
        assert count == len(known.filter(pl.col("granted") <= day - timedelta(30), owner_id=owner))


def test_a_date_is_read_as_an_age_and_only_once_it_has_come():
    tables = bank()
    tables["owners"] = tables["owners"].with_columns(
        closed=days([200] * 25), expiry=days([200] * 25)
    )
    view = Latest("", Trail((), (TO_OWNER,)), None, ("dob", "closed", "expiry"), DAY)
    rows = rows_of(view, tables)[:, -9:]
    granted = (tables["loans"]["granted"] - START).dt.total_days().to_numpy()
    assert_allclose(rows[:, 1], granted + 400 * (20 + tables["loans"]["owner_id"].to_numpy()))
    assert_allclose(rows[:, 4], np.maximum(granted - 200, 0))
    assert_allclose(rows[:, 7], granted - 200)


def test_no_later_row_moves_an_answer():
    tables = bank(size=600, asked=150)
    # The labels follow the payments, or else a constant answer would be the right one.
    loans = (
        tables["loans"]
        .join(tables["payments"], "owner_id")
        .filter(pl.col("paid") < pl.col("granted"))
    )
    paid = loans.group_by("id").agg(pl.col("amount").mean())
    is_bad = pl.col("id").is_in(paid.filter(pl.col("amount") < 9)["id"].implode())
    tables["loans"] = tables["loans"].with_columns(bad=0 * pl.col("bad") + is_bad)
    cut = tables["loans"]["granted"][520]
    is_later = pl.col("paid") >= cut
    payments = tables["payments"].with_columns(
        amount=pl.when(is_later).then(pl.col("amount") * -2).otherwise("amount"),
        owner_id=pl.when(is_later).then(3).otherwise("owner_id"),
    )
    one, other = (
        gg.predict(gg.Tables(each), "loans.bad", positive=1, horizon="10d").scores
        for each in (tables, tables | {"payments": payments})
    )
    assert_array_equal(one[:521], other[:521])
    assert (one[521:] != other[521:]).any()


def test_folds_leave_a_gap_of_the_horizon():
    dates = np.random.default_rng(0).uniform(0, 100, 500)
    folds = Folds.forward(dates, 5, horizon=12).last(3)
    assert len(folds) == 3
    assert_array_equal(folds.tested, dates >= np.sort(dates)[250])
    for fold in folds:
        assert_array_equal(folds.shown(fold), dates + 12 <= dates[folds.hidden(fold)].min())


@pytest.mark.parametrize("half_life", [1, 20, 365])
def test_a_planted_half_life_is_found(half_life):
    result = gg.predict(gg.Tables(fading(half_life, 700, 2000)), "accounts.label", positive=1)
    assert 1 / 2 <= found_half_life(result) / half_life <= 2


def test_examples_are_dated_where_the_rows_to_predict_come_last():
    tables = bank()
    dataset = loaded(tables)
    assert dataset.task.is_dated
    assert any("loans.granted, payments.paid" in note for note in dataset.notes)
    assert not loaded(tables, time=False).task.is_dated
    mixed = tables["loans"].with_columns(pl.col("bad").shuffle(0))
    assert not loaded(tables | {"loans": mixed}).task.is_dated
    assert loaded(tables | {"loans": mixed}, time="granted").task.is_dated


def test_it_stops_where_it_cannot_tell():
    with pytest.raises(gg.InputError, match=r"both before and after.*--time"):
        gg.fit(gg.Tables(bank(asked=0)), "loans.bad")


@pytest.mark.parametrize("time", [None, "days.date"])
def test_a_row_takes_its_parents_date(time):
    tables = bank()
    own = loaded(tables).task.table.time
    tables["days"] = pl.DataFrame({"id": np.arange(400), "date": days(np.arange(400))})
    numbers = (pl.col("granted") - START).dt.total_days()
    tables["loans"] = tables["loans"].with_columns(day_id=numbers).drop("granted")
    task = loaded(tables, time=time).task
    assert task.is_dated
    assert_array_equal(task.table.time, own)


@pytest.mark.parametrize(
    "spelling",
    [
        pl.col("paid").dt.strftime("%Y-%m-%dT02:00:00+02:00"),
        pl.col("paid").dt.strftime("%d %B %Y"),
        pl.col("paid").dt.strftime("%Y%m%d").cast(int),
        pl.col("paid").dt.epoch("s"),
        pl.col("paid").dt.epoch("ms").cast(str),
        pl.col("paid").cast(pl.Datetime("ns", "UTC")).dt.convert_time_zone("Asia/Tokyo"),
    ],
)
def test_zones_plain_dates_and_unix_times_agree(spelling):
    tables = bank()
    clean = loaded(tables).task.database.table("payments").time
    tables["payments"] = tables["payments"].with_columns(spelling).rename({"paid": "paid_at"})
    assert_array_equal(loaded(tables).task.database.table("payments").time, clean)


def test_spans_and_moments():
    assert span("2 weeks", "") == span("14d", "") == span(timedelta(14), "") == 14 * DAY
    forms = "2024-01-01", START, datetime(2024, 1, 1, tzinfo=UTC), np.datetime64(START), 1704067200
    assert {moment(each, "") for each in forms} == {1704067200}
    for text in ("30", "-3d", "0d", "soon", "3m"):
        with pytest.raises(gg.InputError, match="span of time"):
            span(text, "horizon")


@pytest.mark.parametrize("times", [None, {"payments": "paid"}])
def test_a_date_that_cannot_be_read_is_an_error(times):
    tables = bank()
    paid = tables["payments"]["paid"].cast(str).scatter(5, "soon")
    with pytest.raises(gg.InputError, match=r"'paid' of payments.*'soon'"):
        loaded(tables | {"payments": tables["payments"].with_columns(paid)}, times)


def test_evaluate_keeps_later_rows_out_of_view():
    tables = bank(asked=0)
    bad = tables["loans"].filter(bad=1)
    tables["reminders"] = bad.select(loan_id="id", sent=pl.col("granted") + timedelta(20))
    options = {"label": "loans.bad", "folds": 2, "effort": "fast"}
    found = gg.evaluate(gg.Tables(tables), time="granted", **options)
    assert max(found.accuracy, *filter(None, found.baselines.values())) < 0.65
    with pytest.warns(UserWarning, match="gives the label away"):
        assert gg.evaluate(gg.Tables(tables), time=False, **options).accuracy > 0.9


def test_a_saved_model_answers_as_the_fit_did(tmp_path):
    tables = gg.Tables(bank())
    options = {"positive": 1, "time": "granted", "horizon": "10d"}
    gg.fit(tables, "loans.bad", **options).save(tmp_path / "bad.goblin")
    result = gg.load(tmp_path / "bad.goblin").predict(tables)
    assert_allclose(result.scores, gg.predict(tables, "loans.bad", **options).scores, atol=1e-6)


def test_a_graph_of_dated_nodes_reads_earlier_neighbours_labels(tmp_path):
    random, size = np.random.default_rng(0), 900
    kinds = random.integers(3, size=size)
    citing = np.repeat(np.arange(30, size), 4)
    cited = [random.choice(np.flatnonzero(kinds[:each] == kinds[each])) for each in citing]
    nodes = pl.DataFrame({"id": range(size), "date": days(np.arange(size)), "kind": kinds})
    nodes = nodes.with_columns(pl.when(pl.col("id") < 800).then("kind"))
    edges = pl.DataFrame({"source": citing, "target": cited})
    result = gg.predict(edges, nodes=nodes, label="kind", coverage=0.9)
    assert result.summary()["backtest"]
    assert np.mean(result.labels[800:] == kinds[800:]) > 0.9
    result.report(tmp_path / "page.html")
    found = gg.evaluate(edges, nodes=nodes, label="kind", time="date", folds=2, effort="fast")
    assert min(found.accuracy, found.baselines["label_propagation"]) > 0.8
