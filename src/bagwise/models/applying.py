"""Apply any fitted model to bags: an estimator, a pipeline or a search, ours or a user's own."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bagwise.bags import Bags, as_bags
from bagwise.bags.schema import check_origin, schema_of
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.jobs import run_jobs, shares

_FLAT = 1e-9
_PARTS_PER_WORKER = 4


def _layers(model: Any) -> tuple[list[Any], Any]:
    """The transformers that come first, and the estimator inside all pipelines and searches."""
    transformers: list[Any] = []
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if isinstance(model, Pipeline):
            transformers += [
                step for _, step in model.steps[:-1] if step not in (None, "passthrough")
            ]
            model = model[-1]
        else:
            model = model.best_estimator_
    return transformers, model


def final_estimator(model: Any) -> Any:
    return _layers(model)[1]


def positive_class(estimator: Any) -> Any:
    """Of two classes, the one that a table's scores point to."""
    return getattr(estimator, "pos_label_", estimator.classes_[1])


def _unwrap(model: Any, X: Any) -> tuple[Any, Any]:
    transformers, estimator = _layers(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return estimator, X


def score_instances(model: Any, X: Any) -> list[Array]:
    """One array of instance scores a bag, also through a `Pipeline` or a fitted search."""
    estimator, X = _unwrap(model, X)
    if not hasattr(estimator, "score_instances"):
        raise BagwiseError(
            f"{type(estimator).__name__} scores whole bags and has no instance scores."
        )
    return list(estimator.score_instances(X))


def scores_and_labels(model: Any, X: Any) -> tuple[Array, Array]:
    """Each bag's score, pointing to `classes_[1]` or with one column a class, and its label."""
    estimator, X = _unwrap(model, X)
    if hasattr(estimator, "label_scores"):  # ours, which spare the second pass of `predict`
        scores = estimator.decision_function(X)
        return scores, estimator.label_scores(scores)
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(X))
    elif hasattr(estimator, "predict_proba"):
        scores = estimator.predict_proba(X)
        scores = np.array(scores)[:, :, -1].T if isinstance(scores, list) else np.asarray(scores)
    else:
        raise BagwiseError(f"{type(estimator).__name__} needs decision_function or predict_proba.")
    labels = np.asarray(estimator.predict(X)) if hasattr(estimator, "predict") else np.empty(0)
    if scores.ndim == 2 and scores.shape[1] <= 2 and labels.ndim == 1:
        scores = scores[:, -1]
    return scores, labels


def predict_bags(model: Any, X: Any) -> pd.DataFrame:
    """One row a bag: its id, predicted label and score, and its probability if the model has one.

    With two classes, `score` points to the model's positive class, and the one column of
    probabilities names it, as in `probability_active`.
    """
    return _in_parts(_bag_table, model, as_bags(X))


def predict_instances(model: Any, X: Any) -> pd.DataFrame:
    """One row an instance: its bag, its position there, its id and coordinates, and its score.

    Rows come bag after bag, but those of an AnnData in the order, and with the index, of its `obs`.
    """
    table = instance_table(model, as_bags(X))
    if "obs_position" not in table:
        return table
    table = table.sort_values("obs_position").drop(columns="obs_position")
    return table.set_axis(pd.Index(table["instance_id"]).rename(None))


def instance_table(model: Any, bags: Bags) -> pd.DataFrame:
    """The same table, always bag after bag."""
    table = _in_parts(_instance_part, model, bags)
    scores = table.filter(regex="^score")
    if len(scores) > 1 and (scores.max() - scores.min()).max() <= _FLAT:
        warnings.warn("All instances have the same score, so none stands out.", stacklevel=2)
    return table


def _in_parts(
    tabulate: Callable[[Any, Bags], pd.DataFrame], model: Any, bags: Bags
) -> pd.DataFrame:
    """Spread the bags over joblib's workers, if there are several."""
    check_origin(schema_of(model).origin, bags.origin)
    runs = shares(bags.sizes, _PARTS_PER_WORKER)
    parts = [bags] if len(runs) == 1 else [bags[run].compact() for run in runs]
    return pd.concat(run_jobs(partial(tabulate, model), parts, "Predicting"), ignore_index=True)


def _bag_table(model: Any, bags: Bags) -> pd.DataFrame:
    estimator = final_estimator(model)
    scores, labels = scores_and_labels(model, bags)
    classes = estimator.classes_
    columns = {"bag": bags.ids} | named_columns("prediction", labels, classes)
    flipped = scores.ndim == 1 and positive_class(estimator) == classes[0]
    columns |= named_columns("score", -scores if flipped else scores, classes)
    if hasattr(estimator, "probabilities_of_scores"):
        named = classes == positive_class(estimator) if scores.ndim == 1 else slice(None)
        chances = estimator.probabilities_of_scores(scores)
        against_rest = schema_of(model).positive  # whose classes are 1 and 0
        names = classes[named] if against_rest is None else [against_rest]
        columns |= named_columns("probability", chances[:, named], names)
    return pd.DataFrame(columns)


def _instance_part(model: Any, bags: Bags) -> pd.DataFrame:
    scores = np.concatenate(score_instances(model, bags))
    return pd.DataFrame(
        instance_columns(bags) | named_columns("score", scores, final_estimator(model).classes_)
    )


def instance_columns(bags: Bags) -> dict[str, Any]:
    """The columns that identify instances."""
    owners = np.repeat(np.arange(len(bags)), bags.sizes)
    columns = {"bag": bags.ids[owners], "instance": np.arange(len(owners)) - bags.offsets[owners]}
    for name, values in bags.extras.items():
        if name == "coords":
            columns |= dict(zip("xyz", values.T, strict=False))
        elif values.ndim == 1:
            columns[name] = values
    return columns


def named_columns(name: str, values: Array, classes: Iterable[Any]) -> dict[str, Array]:
    """One column of a table, or one a class."""
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{label}": column for label, column in zip(classes, values.T, strict=True)}
