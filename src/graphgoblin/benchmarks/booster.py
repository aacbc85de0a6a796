"""LightGBM in one setting, which grows the peer's trees in the benchmarks."""

from types import ModuleType
from typing import Any

import numpy as np

from graphgoblin.arrays import Matrix
from graphgoblin.errors import InputError
from graphgoblin.graph import Folds
from graphgoblin.peer.trees import MOST_ROUNDS, Predictor
from graphgoblin.runtime.extra import require
from graphgoblin.runtime.threads import parallel_map
from graphgoblin.targets import Classes, Numbers

_PATIENCE = 30
# Models share the pool, a thread each: OpenMP's own threads would hang a forked child.
_SETTING = {
    "learning_rate": 0.1,
    "feature_fraction": 0.5,
    "min_data_in_leaf": 10,
    "lambda_l2": 1,
    "max_bin": 63,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


def light_gbm(known: Matrix, target: Classes | Numbers, folds: Folds, seed: int) -> Predictor:
    """A `Booster`."""
    lightgbm, values, centre, scale = _lightgbm(), target.values, 0, 1
    setting: dict[str, Any] = {"objective": "multiclass", "num_class": target.width}
    if isinstance(target, Numbers):  # LightGBM holds targets as float32.
        setting, centre, scale = {"objective": "regression"}, values.mean(), values.std()
    elif target.width == 2:
        setting = {"objective": "binary"}
    setting |= _SETTING | {"seed": seed}
    binned = lightgbm.Dataset(known, (values - centre) / scale, params=setting).construct()

    def fitted(fold: int) -> Any:
        shown, hidden = (
            binned.subset(rows) for rows in (np.flatnonzero(folds.shown(fold)), folds.hidden(fold))
        )
        stopping = lightgbm.early_stopping(_PATIENCE, verbose=False)
        model = lightgbm.train(setting, shown, MOST_ROUNDS, [hidden], callbacks=[stopping])
        return (
            lightgbm.train(setting, binned, model.best_iteration) if folds.kind == "time" else model
        )

    models = parallel_map(fitted, list(folds))

    def predictions(table: Matrix) -> Matrix:
        each = parallel_map(lambda model: model.predict(table, num_threads=1), models)
        mean = centre + scale * np.mean(each, axis=0).reshape(len(table), -1)
        return np.hstack([1 - mean, mean]) if setting["objective"] == "binary" else mean

    return predictions


def _lightgbm() -> ModuleType:
    require("The method 'trees'", "LightGBM", "bench", "lightgbm")
    try:
        import lightgbm
    except OSError:
        raise InputError(
            "The method 'trees' needs LightGBM, which cannot load without OpenMP. "
            "Install it: `brew install libomp` on macOS, or `apt install libgomp1` on Debian."
        ) from None
    return lightgbm
