"""Estimators for scikit-learn, whose samples are node ids.

The graph is a parameter. `fit(X, y)` labels the nodes `X` with `y` and answers for all the others,
and `predict(X)` looks its nodes up. A test node's features and links are seen, but not its label.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from graphgoblin.api import predict
from graphgoblin.api.calls import method_takes
from graphgoblin.api.fingerprint import places
from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.io.related.databases import is_url, without_secrets
from graphgoblin.io.values import objects
from graphgoblin.options import GraphOptions, MachineOptions, NodeOptions, SearchOptions
from graphgoblin.wording import shown

__all__ = ["NodeClassifier", "NodeRegressor"]


@dataclass(frozen=True)
class _Parameters(MachineOptions, SearchOptions, GraphOptions, NodeOptions):
    graph: Any = None
    features: Any = None
    _: KW_ONLY
    coordinates: Sequence[str | int] | None = None
    method: str = "auto"


class _Address(str):
    """A database's URL, which shows no password wherever parameters are printed."""

    def __repr__(self) -> str:
        return repr(without_secrets(self))


class _NodeEstimator(BaseEstimator):
    @method_takes(_Parameters)
    def __init__(self, parameters: _Parameters) -> None:
        """Keep the parameters as they are given, as scikit-learn asks."""
        for name, value in vars(parameters).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        is_bare = is_url(value) and not isinstance(value, _Address)
        super().__setattr__(name, _Address(value) if is_bare else value)

    def _fit(self, samples: Any, values: Vector, task: str) -> Self:
        ids = _ids(samples)
        check_consistent_length(ids, values)
        labels = dict(zip(ids.tolist(), values.tolist(), strict=True))
        self.result_ = predict(labels=labels, task=task, **self.get_params(deep=False))
        self._rows(samples)
        return self

    def _rows(self, samples: Any) -> Indices:
        check_is_fitted(self)
        ids = _ids(samples)
        rows = places(self.result_.nodes, ids)
        if (rows < 0).any():
            raise InputError(
                f"The graph has no node {shown(ids[rows.argmin()])}. Samples are node ids."
            )
        return rows


class NodeClassifier(ClassifierMixin, _NodeEstimator):
    """A class for each node. The parameters are those of `graphgoblin.predict`.

    Attributes:
        classes_: The classes, sorted.
        result_: The whole `graphgoblin.Result`, whose classes are places in `classes_`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y)
        self.classes_, codes = np.unique(column_or_1d(y), return_inverse=True)
        return self._fit(X, codes, "classification")

    def predict(self, X: Any) -> Vector:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Matrix:
        rows = self._rows(X)
        return self.result_.probabilities[rows]


class NodeRegressor(RegressorMixin, _NodeEstimator):
    """A number for each node. The parameters are those of `graphgoblin.predict`.

    Attributes:
        result_: The whole `graphgoblin.Result`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, column_or_1d(y, dtype=float), "regression")

    def predict(self, X: Any) -> Vector:
        rows = self._rows(X)
        return self.result_.labels[rows]


def _ids(samples: Any) -> Vector:
    """A list, or one column. In a list, a tuple is one id."""
    if isinstance(samples, list | tuple) and not any(isinstance(each, list) for each in samples):
        return objects(samples)
    ids = np.asarray(samples)
    if ids.ndim == 0 or ids.shape[1:] not in ((), (1,)):
        raise InputError(
            f"Samples are node ids, as a list or one column, but these have shape {ids.shape}. "
            "Give features as the parameter `features`."
        )
    return ids.ravel() if ids.dtype.kind == "i" else objects(ids.ravel().tolist())
