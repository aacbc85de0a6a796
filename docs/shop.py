"""Write the tutorial's data, a generated shop, into the current folder."""

import numpy as np
import polars as pl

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
