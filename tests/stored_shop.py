"""The models in `stored/shop`, of forecasts and of links, and the data and answers of each.

`python tests/stored_shop.py` makes them all again. Never run it once they have been released.
"""

import shutil
import warnings
from pathlib import Path

import polars as pl

import graphgoblin as gg
from graphgoblin import tasks

SHOP = Path(__file__).with_name("stored") / "shop"
TABLES = "customers", "products", "orders"
FORECAST = {"each": "customers", "horizon": "30d", "as_of": "2024-11-01", "effort": "fast"}
LINKS = {"source": "orders.customer_id", "target": "orders.product_id", "top": 3}
LATER = {"as_of": "2024-12-01"}
# The function that fits a model, its keywords, and those with which the model answers.
QUESTIONS = {
    "churn": (gg.forecast, FORECAST | {"outcome": "COUNT(orders.*) = 0", "active": "90d"}, LATER),
    "demand": (gg.forecast, FORECAST | {"outcome": "SUM(orders.quantity)", "coverage": 0.8}, LATER),
    "offers": (gg.predict_links, LINKS, {}),
    "next": (gg.predict_links, LINKS | {"horizon": "30d", "as_of": "2024-11-01"}, LATER),
}


def tables():
    return gg.Tables({name: SHOP / f"{name}.parquet" for name in TABLES})


def answers(name):
    """What the stored model answers now."""
    result = gg.load(SHOP / f"{name}.goblin").predict(tables(), **QUESTIONS[name][2])
    return result.to_frame(library="polars")


def make():
    shutil.rmtree(SHOP, ignore_errors=True)
    SHOP.mkdir()
    for name, frame in tasks.shop(150, taste=0.5).tables.items():
        frame = frame.drop("name", "fraud", "value", strict=False)
        frame.with_columns(pl.col(pl.Enum).cast(pl.String)).write_parquet(SHOP / f"{name}.parquet")
    for name, (fit, options, _) in QUESTIONS.items():
        fit(tables(), **options).model.save(SHOP / f"{name}.goblin")
        answers(name).write_parquet(SHOP / f"{name}_answers.parquet")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    make()
