"""Metrics and numbers, as the summary and the page spell them."""

_TITLES = {
    "auc": "AUC",
    "auc_against_unlabelled": "AUC against the unlabelled",
    "f1": "F1",
    "mae": "mean error",
    "mrr": "mean reciprocal rank",
    "r2": "R²",
    "rmse": "RMSE",
}
_MEANINGS = {
    "accuracy": "of the predictions should be right",
    "average_precision": "should be true cases, in the mean down the list",
    "macro_average_precision": "should be right, in the mean down each tag’s list",
    "mae": "is the mean error to expect",
    "precision": "of the top {top} {nouns} should be true cases",
    "recall": "of the true cases should be in the top {top}",
}


def metric_title(name: str) -> str:
    plain = name.replace("_at_", " in the top ").replace("_", " ")
    return _TITLES.get(name) or plain.replace("ndcg", "NDCG")


def meaning(name: str, nouns: str, of_links: bool) -> str:
    """Plain words to follow a metric's value."""
    kind, _, top = name.partition("_at_")
    words = _MEANINGS.get(kind, metric_title(name)).format(top=top, nouns=nouns)
    return words.replace("true cases", "true links") if of_links else words


def figure(metric: str, value: float | None) -> str:
    """A metric's value, in the form that is usual for it."""
    if value is None:
        return "-"
    if metric == "r2":
        return f"{round(value, 3) + 0.0:.3f}"  # Never −0.000.
    return number(value) if metric in ("mae", "rmse") else f"{value:.1%}"


def rough(metric: str, value: float | None) -> str:
    """As `figure`, with shares in whole percent."""
    text = figure(metric, value)
    return percent(value) if value is not None and text.endswith("%") else text


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(probability: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
