"""Why a model labels bags as it does: their scores, and the instances behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise.bags import Bags, as_bags
from bagwise.bags.labels import find_class
from bagwise.models.applying import final_estimator, instance_table, positive_class, predict_bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.ids import match_ids

_UNKNOWN_MEANING = "An instance's score is whatever this method's `score_instances` gives."


@dataclass(frozen=True)
class ExplainedBag:
    position: int  # among all the bags
    reason: str  # why it is shown
    instances: pd.DataFrame  # highest score first; its index is the row within the bag
    images: Array | None  # in the bag's own order


@dataclass(frozen=True)
class Explanation:
    """`bags` has one row a bag, and `shown` maps some of their ids to their instances.

    A row's `score` and `probability` are for its `class`. Scores cross zero where the prediction
    flips.
    """

    method: str
    meaning: str | None  # of an instance's score; None if the method has none
    bags: pd.DataFrame
    shown: dict[Any, ExplainedBag]


def explain(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    show: Sequence[Any] | int = 12,
    pos_label: Any = None,
) -> Explanation:
    """Score all bags, and the instances of some.

    Parameters
    ----------
    model : a fitted estimator, pipeline or search
    X, y : bags, and optionally their true labels
    show : bag ids, or a number
        A number picks the highest scores, the most doubtful bags and, with `y`, the worst mistakes.
    pos_label : label, optional
        With more than two classes, the one to explain. By default, each bag's likeliest.
    """
    bags, estimator = as_bags(X), final_estimator(model)
    table = _bag_table(predict_bags(model, bags), estimator, pos_label)
    if y is not None:
        table["truth"] = _truth(y, table["class"].to_numpy(), estimator.classes_)
    reasons = _most_informative(table, show) if isinstance(show, int) else _asked_for(bags, show)
    if not hasattr(estimator, "score_instances"):
        return Explanation(type(estimator).__name__, None, table, {})
    shown = {}
    if reasons:
        chosen = bags[list(reasons)]
        instances = instance_table(model, chosen).drop(
            columns=["bag", "obs_position"], errors="ignore"
        )
        for place, (position, reason) in enumerate(reasons.items()):
            rows = slice(*chosen.offsets[place : place + 2])
            images = chosen.extras["image"][rows] if "image" in chosen.extras else None
            own = _of_class(instances.iloc[rows], table["class"].iloc[position])
            shown[table["bag"].tolist()[position]] = ExplainedBag(position, reason, own, images)
    meaning = getattr(estimator, "instance_score_meaning", _UNKNOWN_MEANING)
    return Explanation(type(estimator).__name__, meaning, table, shown)


def _bag_table(predictions: pd.DataFrame, estimator: Any, pos_label: Any) -> pd.DataFrame:
    classes = estimator.classes_
    if "score" in predictions:
        label = positive_class(estimator)
        table = predictions.rename(columns=lambda name: name.partition("_")[0])
        return table.assign(**{"class": label})

    def by_class(name: str) -> Array:
        return np.asarray(predictions[[f"{name}_{label}" for label in classes]])

    chosen = by_class("score").argmax(axis=1)
    if pos_label is not None:
        chosen[:] = find_class(classes, pos_label)
    table = predictions.filter(["bag", "prediction"])
    for name in ("prediction", "score", "probability"):
        if f"{name}_{classes[0]}" in predictions:
            table[name] = by_class(name)[np.arange(len(table)), chosen]
    return table.assign(**{"class": classes[chosen]})


def _truth(y: Any, explained: Array, classes: Array) -> Array:
    """The true labels, written as the predictions are."""
    labels = np.asarray(y[list(classes)] if hasattr(y, "columns") else y)
    if len(labels) != len(explained):
        raise BagwiseError(f"There are {len(explained):,} bags, but {len(labels):,} labels.")
    known = {str(label).casefold() for label in classes}
    given = {str(label).removesuffix(".0") for label in pd.Series(labels.ravel()).dropna()}
    if labels.ndim == 1 and given and not any({g.casefold(), f"{g}.0"} & known for g in given):
        raise BagwiseError(
            f"The labels {quoted(sorted(given))} are not the model's classes, {quoted(classes)}."
        )
    labels = labels[explained[:, None] == classes] if labels.ndim == 2 else labels
    if labels.dtype.kind == "f" and np.isnan(labels).any():  # 1 and not 1.0, beside a blank
        return np.asarray(pd.Series(labels).convert_dtypes().to_numpy(object, na_value=None))
    return labels


def _most_informative(table: pd.DataFrame, n_bags: int) -> dict[int, str]:
    scores = table["score"].to_numpy()
    by_doubt = np.argsort(np.abs(scores), kind="stable")
    reasons = dict.fromkeys(by_doubt[: n_bags // 4].tolist(), "close to the threshold")
    if "truth" in table:
        said, true = (table[name].astype(str).str.casefold() for name in ("prediction", "truth"))
        is_wrong = (said != true) & table["truth"].notna()
        wrong = by_doubt[is_wrong.to_numpy()[by_doubt]][::-1]
        reasons |= dict.fromkeys(wrong[: n_bags // 4].tolist(), "a mistake")
    for position in np.argsort(-scores, kind="stable")[:n_bags].tolist():
        if len(reasons) < n_bags:
            reasons.setdefault(position, "among the highest scores")
    return dict(sorted(reasons.items(), key=lambda item: -scores[item[0]]))


def _asked_for(bags: Bags, ids: Sequence[Any]) -> dict[int, str]:
    names = np.array([ids] if isinstance(ids, str) else ids, object)
    if len(missing := names[(positions := match_ids(names, bags.ids)) < 0]):
        raise BagwiseError(f"There is no bag {quoted(missing)}; the ids are {quoted(bags.ids)}.")
    return dict.fromkeys(positions.tolist(), "one that was asked for")


def _of_class(instances: pd.DataFrame, label: Any) -> pd.DataFrame:
    scores = instances["score" if "score" in instances else f"score_{label}"]
    others = instances.loc[:, ~instances.columns.str.fullmatch("score(_.*)?")]
    table = others.assign(score=scores).set_index("instance")
    return table.sort_values("score", ascending=False, kind="stable")
