"""Write the tutorial's data, all of it generated, into the current folder."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from graphgoblin.tasks import shop

CATEGORIES = {  # name: (share of the products, typical price, words)
    "Kitchen": (0.26, 22, "pan knife bowl whisk tray kettle"),
    "Garden": (0.21, 30, "hose rake planter shears tray lantern"),
    "Camping": (0.17, 48, "tent lantern kettle mat knife flask"),
    "Office": (0.15, 12, "folder pen lamp tray stapler mat"),
    "Cycling": (0.12, 35, "pump lamp lock flask bell saddle"),
    "Toys": (0.09, 17, "puzzle kite blocks bell tent pen"),
}
COMMON_WORDS = "small large steel wooden folding classic set pack bag box holder kit"
SIZE, PAIRS = 1500, 4500
CUSTOMERS, NEW_CUSTOMERS = 2000, 200
SCHEMA = """
create table customers (id integer primary key, name text, region text, age integer,
                        fraud integer, value real);
create table products (id integer primary key, category text, price real);
create table orders (id integer primary key, customer_id integer references customers,
                     product_id integer references products, quantity integer, payment text,
                     date date);
"""

random = np.random.default_rng(0)
shares, prices, words = zip(*CATEGORIES.values(), strict=True)
kinds = random.choice(len(CATEGORIES), SIZE, p=shares)
skus = np.array([f"P{number:04}" for number in range(SIZE)])

titles = []
for kind in kinds:
    noun = random.choice((words[kind] if random.random() < 0.4 else " ".join(words)).split())
    titles.append(" ".join([*random.choice(COMMON_WORDS.split(), 2, replace=False), noun]))

# A quarter of the products have a category, and a few of those have been given one at random.
filed = np.where(random.random(SIZE) < 0.03, random.permutation(kinds), kinds)
categories = [list(CATEGORIES)[kind] if random.random() < 0.25 else None for kind in filed]
price = (np.array(prices)[kinds] * random.lognormal(0, 0.7, SIZE)).round(2)
products = {"sku": skus, "title": titles, "price": price, "category": categories}
pl.DataFrame(products).write_csv("products.csv")

# Most products are bought with others of their kind.
sources = random.integers(SIZE, size=PAIRS)
alike = [random.choice(np.flatnonzero(kinds == kinds[source])) for source in sources]
targets = np.where(random.random(PAIRS) < 0.75, alike, random.integers(SIZE, size=PAIRS))
pl.DataFrame({"source": skus[sources], "target": skus[targets]}).write_csv("bought_together.csv")

# Purchases of customers who have tastes.
purchases = shop(CUSTOMERS, taste=0.5).tables["orders"]
purchases.select(customer="customer_id", product="product_id").write_csv("purchases.csv")


def write_database(file: str, tables: dict[str, pl.DataFrame]) -> None:
    Path(file).unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(SCHEMA)
        for name, table in tables.items():
            marks = ", ".join("?" * table.width)
            rows = table.cast({pl.Date: pl.String}).rows()
            database.executemany(f"insert into {name} values ({marks})", rows)


# A database, before and after some customers join, of whom nothing is known yet.
tables = shop(CUSTOMERS + NEW_CUSTOMERS, known=0.5).tables
answers = pl.when(pl.col("id") <= CUSTOMERS).then(pl.col("fraud", "value"))
later = tables | {"customers": tables["customers"].with_columns(answers)}
write_database("shop_later.db", later)
tables["customers"] = tables["customers"].head(CUSTOMERS)
tables["orders"] = tables["orders"].filter(pl.col("customer_id") <= CUSTOMERS)
write_database("shop.db", tables)

# The database on three Mondays. Before the last, a sale takes 70% off most products.
for week, day in enumerate((9, 16, 23), 1):
    orders = tables["orders"].filter(pl.col("date") < date(2024, 12, day))
    cut = pl.when((week == 3) & (pl.col("id") % 4 > 0)).then(0.3).otherwise(1)
    products = tables["products"].with_columns((pl.col("price") * cut).round(2))
    customers = tables["customers"].with_columns(fraud=None, value=None)
    write_database(
        f"week{week}.db", {"customers": customers, "products": products, "orders": orders}
    )
