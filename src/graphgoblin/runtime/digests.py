"""What a saved model keeps in place of an id or a row: enough to recognise it, and no more.

Model files hold what these functions gave, so they must never change.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from graphgoblin.arrays import Features, Indices, Vector

_DIRECTIONS = 8


def digests(texts: Iterable[str]) -> Indices:
    """A 64-bit hash of each."""
    hashes = (blake2b(text.encode(errors="surrogatepass"), digest_size=8) for text in texts)
    return np.frombuffer(b"".join(each.digest() for each in hashes), "<i8").astype(np.int64)


def sides(rows: Features, numbers: Indices) -> Vector:
    """One bit a row: on which side it lies of a random plane through the rows' mean (SimHash).

    The row's number picks the plane. Rounding flips few bits, and unrelated rows agree by chance.
    """
    # Unlike a Generator's, this stream is the same in every release of NumPy.
    directions = np.random.RandomState(0).standard_normal((rows.shape[1], _DIRECTIONS))
    heights = rows @ directions
    heights = heights - heights.mean(axis=0)
    return heights[np.arange(len(numbers)), numbers % _DIRECTIONS] > 1e-6
