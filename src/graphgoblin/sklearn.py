"""Estimators for scikit-learn, whose samples are node ids.

The graph is a parameter. `fit(X, y)` labels the nodes `X` with `y` and answers for all the others,
and `predict(X)` looks its nodes up. A test node's features and links are seen, but not its label.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from graphgoblin.api import predict
from graphgoblin.api.calls import method_takes, warn
from graphgoblin.api.features import searched_columns
from graphgoblin.api.fingerprint import places
from graphgoblin.api.job import Job
from graphgoblin.arrays import Indices, Matrix, Vector
from graphgoblin.errors import InputError
from graphgoblin.io.related.databases import is_url, without_secrets
from graphgoblin.io.values import objects
from graphgoblin.options import (
    AsOfOptions,
    ForecastOptions,
    GraphOptions,
    MachineOptions,
    NodeOptions,
    QuestionOptions,
    SearchOptions,
    TimeOptions,
    WholeCall,
)
from graphgoblin.wording import option, shown

__all__ = ["GraphFeatures", "NodeClassifier", "NodeRegressor"]


@dataclass(frozen=True)
class _Parameters(MachineOptions, SearchOptions, GraphOptions, NodeOptions):
    graph: Any = None
    features: Any = None
    _: KW_ONLY
    coordinates: Sequence[str | int] | None = None
    method: str = "auto"


@dataclass(frozen=True)
class _FeatureParameters(
    MachineOptions,
    SearchOptions,
    AsOfOptions,
    ForecastOptions,
    TimeOptions,
    QuestionOptions,
    GraphOptions,
    NodeOptions,
):
    graph: Any = None
    features: Any = None


class _Address(str):
    """A database's URL, which shows no password wherever parameters are printed."""

    def __repr__(self) -> str:
        return repr(without_secrets(self))


class _OnGraph(BaseEstimator):
    def _keep(self, parameters: Any) -> None:
        """As they are given, as scikit-learn asks."""
        for name, value in vars(parameters).items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        is_bare = is_url(value) and not isinstance(value, _Address)
        super().__setattr__(name, _Address(value) if is_bare else value)


class _NodeEstimator(_OnGraph):
    @method_takes(_Parameters)
    def __init__(self, parameters: _Parameters) -> None:
        """The parameters are only kept."""
        self._keep(parameters)

    def _fit(self, samples: Any, values: Vector, task: str) -> Self:
        labels = _labels(samples, values.tolist())
        self.result_ = predict(labels=labels, task=task, **self.get_params(deep=False))
        self._rows(samples)
        return self

    def _rows(self, samples: Any) -> Indices:
        check_is_fitted(self)
        return _rows(self.result_.nodes, samples)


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


class GraphFeatures(TransformerMixin, _OnGraph):
    """From ids to named columns: the answer of `auto`, and the views that its search chose.

    No row's values depend on its own label, in `fit_transform` or in `transform`. The parameters
    are those of `graphgoblin.predict` or, with an `outcome`, those of `graphgoblin.forecast`.
    """

    @method_takes(_FeatureParameters)
    def __init__(self, parameters: _FeatureParameters) -> None:
        """The parameters are only kept."""
        self._keep(parameters)

    def fit(self, X: Any, y: Any = None) -> Self:
        """No labels count but those of `X`: in `y` or, without it, in the column `label`.

        A forecast makes its own labels from the history, and needs no `y`.
        """
        parameters = self.get_params(deep=False)
        if parameters["client"] is not None:
            raise InputError(f"The columns are made on one machine. Leave {option('client')} out.")
        is_forecast = parameters["outcome"] is not None
        labels = None if y is None or is_forecast else _labels(X, _answers(y))
        with Job.reading(WholeCall(labels=labels, **parameters)) as job:
            if not is_forecast:
                task, rows = job.dataset.task, _rows(job.dataset.nodes, X)
                task = task.keeping(np.isin(task.labelled, rows))
                job = replace(job, dataset=replace(job.dataset, task=task))
            self.columns_ = searched_columns(job, job.task())
        warn(job.dataset.warnings)
        return self

    def transform(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self.columns_.values[_rows(self.columns_.nodes, X)]

    def get_feature_names_out(self, input_features: Any = None) -> Vector:
        """Such as `mean_price_along_customers_to_products`."""
        check_is_fitted(self)
        return objects(self.columns_.names)


def _answers(y: Any) -> list[Any]:
    """One for each sample. A matrix of flags gives tags, which are named as its columns are."""
    if isinstance(y, list) or np.ndim(y) < 2:
        return y.to_list() if hasattr(y, "to_list") else list(y)
    if (flags := np.asarray(y)).shape[1] == 1:
        return flags[:, 0].tolist()
    tags = objects(map(str, getattr(y, "columns", range(flags.shape[1]))))
    return [tags[row].tolist() for row in flags.astype(bool)]


def _labels(samples: Any, values: list[Any]) -> dict[Any, Any]:
    ids = _ids(samples)
    check_consistent_length(ids, range(len(values)))
    return dict(zip(ids.tolist(), values, strict=True))


def _rows(nodes: Vector, samples: Any) -> Indices:
    rows = places(nodes, ids := _ids(samples))
    if (rows < 0).any():
        raise InputError(
            f"The graph has no node {shown(ids[rows.argmin()])}. Samples are node ids."
        )
    return rows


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
