"""A shop of three tables, whose answers follow from paths between them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphgoblin.arrays import Vector

_CATEGORIES = ["books", "garden", "kitchen", "phones", "sport", "toys"]
_REGIONS = ["east", "north", "south", "west"]
_PAYMENTS = ["card", "invoice", "transfer", "voucher"]
_FRAUD_RATE = 0.04
_RING_SIZE = 20


@dataclass(frozen=True, eq=False)
class Shop:
    tables: dict[str, pl.DataFrame]
    """Customers, products and orders. Only some customers have `fraud` and `value` filled in."""
    answers: pl.DataFrame
    """The `id`, `fraud` and `value` of every customer."""


def shop(
    customers: int = 2000,
    orders: int | None = None,
    *,
    known: float = 0.3,
    taste: float = 0.0,
    seed: int = 0,
) -> Shop:
    """A shop in which a customer's own columns say nothing of the answers.

    `fraud` is 1 for about 4% of the customers. They work in rings, each of which favours a few
    products, so it shows along customer → product → customer, and faintly in a liking for vouchers.
    `value` is the mean price of a customer's orders, in logarithms, with noise.
    Customers come and go during the year, so their orders also tell who will order again.

    Args:
        customers: Their number. There is a product for every five.
        orders: The number of rows of orders. By default, ten for each customer.
        known: The share of either answer that is in the table.
        taste: The share of a customer's orders that go to a few products that go together.
        seed: The same seed gives the same shop.
    """
    random = np.random.default_rng(seed)
    orders = 10 * customers if orders is None else orders
    products = max(customers // 5, 10)
    prices = random.lognormal(3, 0.8, products).round(2)
    is_fraud = random.random(customers) < _FRAUD_RATE
    rings = random.integers(1 + int(customers * _FRAUD_RATE) // _RING_SIZE, size=customers)
    favoured = random.integers(products, size=(rings.max() + 1, 4))

    buyers = random.integers(customers, size=orders, dtype=np.int32)
    # Squaring makes the first products the best sellers.
    bought = (products * random.random(orders) ** 2).astype(np.int32)
    in_ring = np.flatnonzero(is_fraud[buyers] & (random.random(orders) < 0.3))
    bought[in_ring] = favoured[rings[buyers[in_ring]], random.integers(4, size=len(in_ring))]
    if taste:  # Products go together in runs of ten, and each customer likes one run.
        runs, loyal = random.integers(products // 10, size=customers), random.random(orders) < taste
        loyal[in_ring] = False
        bought[loyal] = 10 * runs[buyers[loyal]] + random.integers(10, size=loyal.sum())
    payments = random.choice(4, orders, p=[0.6, 0.15, 0.15, 0.1]).astype(np.int8)
    payments[in_ring[::3]] = _PAYMENTS.index("voucher")
    quantities = random.geometric(0.6, orders)

    counts = np.maximum(np.bincount(buyers, minlength=customers), 1)
    spent = np.bincount(buyers, np.log(prices)[bought] - 3, customers) / counts
    answers = pl.DataFrame(
        {
            "id": np.arange(1, customers + 1),
            "fraud": is_fraud.astype(int),
            "value": (100 + 80 * spent + random.normal(0, 5, customers)).round(2),
        }
    )
    # Each answer is known of its own customers, or one's gaps would mark the other's labels.
    shown = {name: pl.Series(random.random(customers) < known) for name in ("fraud", "value")}
    tables = {
        "customers": answers.select(
            "id",
            pl.format("Customer {}", "id").alias("name"),
            _named(_REGIONS, random.integers(4, size=customers)).alias("region"),
            pl.Series("age", random.integers(18, 80, customers)),
            *(pl.when(rows).then(name) for name, rows in shown.items()),
        ),
        "products": pl.DataFrame(
            {
                "id": np.arange(1, products + 1),
                "category": _named(_CATEGORIES, random.integers(6, size=products)),
                "price": prices,
            }
        ),
        "orders": pl.DataFrame(
            {
                "id": np.arange(1, orders + 1),
                "customer_id": buyers + 1,
                "product_id": bought + 1,
                "quantity": quantities,
                "payment": _named(_PAYMENTS, payments),
                "date": np.datetime64("2024-01-01") + _days(customers, buyers, random),
            }
        ),
    }
    return Shop(tables, answers)


def _days(customers: int, buyers: Vector, random: np.random.Generator) -> Vector:
    """Each order's day of the year, within the time for which its customer stays."""
    comes = random.uniform(-240, 330, customers)
    goes = np.minimum(np.maximum(comes, 0) + 45 + random.exponential(240, customers), 365)
    return random.uniform(np.maximum(comes, 0)[buyers], goes[buyers]).astype(int)


def _named(names: list[str], codes: Vector) -> pl.Series:
    return pl.Series(names).gather(codes)
