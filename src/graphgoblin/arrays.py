"""Names for the kinds of array that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.integer[Any]]
Sparse: TypeAlias = csr_array
Features: TypeAlias = Matrix | Sparse


def dense(features: Features) -> Matrix:
    """`features` as an array, which is not a copy if it is one already."""
    return features if isinstance(features, np.ndarray) else features.toarray()
