"""Users and items, whose links follow from tastes and from popularity."""

import numpy as np
import polars as pl


def tastes(
    users: int, items: int, edges: int, *, loyalty: float = 0.8, size: int = 100, seed: int = 0
) -> pl.DataFrame:
    """The columns user and item. Some pairs repeat.

    Items fall into genres of that `size`: item i is of genre i // size. A share `loyalty` of a
    user's edges stay in one genre. Users' activity and items' popularity both have long tails.
    """
    random = np.random.default_rng(seed)
    starts = random.permutation(users)[(users * random.random(edges) ** 1.5).astype(int)]
    genres = random.integers(items // size, size=users)[starts]
    liked = size * genres + (size * random.random(edges) ** 2).astype(int)
    anything = random.permutation(items)[(items * random.random(edges) ** 3).astype(int)]
    ends = np.where(random.random(edges) < loyalty, liked, anything)
    return pl.DataFrame({"user": starts.astype(np.int32), "item": ends.astype(np.int32)})
