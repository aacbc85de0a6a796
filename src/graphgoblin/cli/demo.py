"""`graphgoblin demo`."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import graphgoblin as gg
from graphgoblin.report.terminal import showing_progress

if TYPE_CHECKING:
    from graphgoblin.synthetic.shop import Shop

_HOPS = 5
_CUSTOMERS, _NEW_CUSTOMERS = 2000, 200
_TOP, _SHOWN, _REASONS, _LEAVERS = 20, 3, 2, 100


def demo() -> None:
    """Show classes, a ranking with reasons, a number, a saved model, a forecast and links."""
    from graphgoblin.synthetic import hop_sign
    from graphgoblin.synthetic.karate import karate_club
    from graphgoblin.synthetic.shop import shop

    far, store = hop_sign(_HOPS), shop(_CUSTOMERS, known=0.5)
    _heading("A class: which side did each member take when a karate club split (Zachary 1977)?")
    _classes(*karate_club())
    _heading(f"The same call, where the class is the sign of a sum of values {_HOPS} hops away.")
    _classes(far.graph.adjacency, far.classes.tolist(), far.features)
    _heading("A ranking: who is a fraud, in a generated shop's customers, products and orders?")
    _ranking(store)
    _heading("A number: what is each of that shop's customers worth?")
    _number_and_saved_model(store)
    _heading("A forecast: which of its recent customers will order nothing next month?")
    _forecast(store)
    _heading("Links: what should each customer be offered, in a shop whose customers have tastes?")
    _recommendations(shop(_CUSTOMERS, taste=0.5))


def _classes(graph: Any, truth: list[Any], features: Any = None) -> None:
    """Predict from every third label, and score the others."""
    with showing_progress():
        result = gg.predict(graph, dict(list(enumerate(truth))[::3]), features)
    reach = max(result.experts, key=lambda expert: expert.weight).range
    right = (result.labels == truth)[~result.known]
    _say(
        f"Estimated accuracy: {result.estimated_accuracy:.0%}. "
        f"Hidden labels right: {right.sum()} of {len(right)} ({right.mean():.0%}).",
        *_mattered(result),
        f"The search chose to look {reach:.1f} hops away.",
    )


def _ranking(store: "Shop") -> None:
    with showing_progress():
        result = gg.predict(
            gg.Tables(store.tables), "customers.fraud", positive=1, ignore="value", top=_TOP
        )
    frauds = store.answers["fraud"].to_numpy()[~result.known]
    top = (-result.scores[~result.known]).argsort(kind="stable")[:_TOP]
    _say(
        f"Estimated frauds in the top {_TOP}: {result.metrics[f'precision_at_{_TOP}'].value:.0%}. "
        f"Hidden frauds there: {frauds[top].mean():.0%}, against {frauds.mean():.0%} overall.",
        *_mattered(result),
    )
    for node in result.nodes[~result.known][top[:_SHOWN]]:
        explanation = result.explain(node)
        _say(f"Customer {node}, a chance of {explanation.prediction:.0%}:", *_reasons(explanation))


def _number_and_saved_model(store: "Shop") -> None:
    """Fit on the shop as it was before its newest customers came."""
    import polars as pl

    old = _CUSTOMERS - _NEW_CUSTOMERS
    customers, orders = store.tables["customers"], store.tables["orders"]
    customers = customers.select("id", "region", "age", pl.when(pl.col("id") <= old).then("value"))
    earlier = {"customers": customers[:old], "orders": orders.filter(pl.col("customer_id") <= old)}
    before, after = (gg.Tables(store.tables | each) for each in (earlier, {"customers": customers}))
    truth = store.answers["value"].to_numpy()

    with showing_progress():
        model = gg.fit(before, "customers.value")
        result = model.predict(before)
    errors = abs(result.labels - truth[:old])[~result.known]
    _say(
        f"Estimated mean error: {result.metrics['mae'].value:.1f}. On the hidden values: "
        f"{errors.mean():.1f}, against {abs(truth - truth.mean()).mean():.1f} for a blind guess.",
        *_mattered(result),
    )

    _heading(f"A saved model: that one, on {_NEW_CUSTOMERS} customers who came later. No search.")
    with TemporaryDirectory() as folder, showing_progress():
        model.save(path := Path(folder, "value.goblin"))
        result = gg.load(path).predict(after)
    _say(f"Mean error on the new customers: {abs(result.labels - truth)[old:].mean():.1f}.")


def _forecast(store: "Shop") -> None:
    """As of a month before the shop's records end, so that what happened can be told."""
    import polars as pl

    with showing_progress():
        result = gg.forecast(
            gg.Tables(store.tables),
            each="customers",
            outcome="COUNT(orders.*) = 0",
            horizon="30d",
            active="90d",
            as_of=(as_of := date(2024, 12, 1)),
            ignore=["name", "fraud", "value"],
            top=_LEAVERS,
        )
    stayed = store.tables["orders"].filter(pl.col("date") >= as_of)["customer_id"]
    ranked = result.to_frame(library="polars")["node"]
    left = ~ranked.is_in(stayed.implode()).to_numpy()
    _say(
        f"Estimated leavers in the top {_LEAVERS}: "
        f"{result.metrics[f'precision_at_{_LEAVERS}'].value:.0%}. "
        f"True leavers: {left[:_LEAVERS].mean():.0%}, and {left.mean():.0%} of all.",
        *_mattered(result),
        f"First comes customer {ranked[0]}:",
        *_reasons(result.explain(ranked[0])),
    )


def _recommendations(store: "Shop") -> None:
    with showing_progress():
        links = gg.predict_links(
            gg.Tables(store.tables),
            source="orders.customer_id",
            target="orders.product_id",
            names="name",
            top=5,
        )
    customer, product, *_ = links.to_frame(library="polars").row(0)
    _say(
        f"Of hidden purchases, {links.metrics['recall_at_5'].value:.0%} were in the top 5. "
        f"The best sellers get {links.baseline['recall_at_5']:.0%}.",
        *_mattered(links),
        f"For customer {customer}, product {product}:",
        *_reasons(links.explain(customer, product)),
    )


def _mattered(result: "gg.Result | gg.Links") -> list[str]:
    return [
        f"What mattered most: {each.text} ({each.share:.0%})." for each in result.importance[:1]
    ]


def _reasons(explanation: "gg.Explanation") -> list[str]:
    """The chief ones in its favour."""
    named = [each for each in explanation.reasons if each.size > 0 and each.kind != "other"]
    return [f"  - {each.text}" for each in named[:_REASONS]]


def _heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def _say(*lines: str) -> None:
    print(*(f"  {line}" for line in lines), sep="\n", flush=True)
