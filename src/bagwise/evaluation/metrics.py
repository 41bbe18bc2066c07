"""The figures of one fold, and the difference between two methods over many."""

import numpy as np
import pandas as pd
from scipy import stats

from bagwise.evaluation.trial import Trial
from bagwise.support.arrays import Array
from bagwise.targets.ranking import auc


def class_figures(members: Array, trial: Trial) -> dict[str, Array]:
    """Each class against the rest. A figure is NaN where the test bags leave it undefined."""
    right = members == trial.predicted
    with np.errstate(invalid="ignore"):
        sensitivity = (right & members).sum(axis=0) / members.sum(axis=0)
        specificity = (right & ~members).sum(axis=0) / (~members).sum(axis=0)
    return {
        "auc": np.array([auc(*pair) for pair in zip(members.T, trial.scores.T, strict=True)]),
        "accuracy": right.mean(axis=0),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
    }


def fold_figures(kind: str, members: Array, positive: int, trial: Trial) -> dict[str, float]:
    """The positive class's figures, or the mean over the classes that have them."""
    by_class = pd.DataFrame(class_figures(members, trial))
    figures: dict[str, float] = (
        by_class.iloc[positive] if kind == "binary" else by_class.mean()
    ).to_dict()
    if kind == "multiclass":
        figures["accuracy"] = float((members & trial.predicted).any(axis=1).mean())
        figures["balanced_accuracy"] = figures["sensitivity"]
    return figures | {
        "instance_auc": trial.instance_auc,
        "fit_seconds": trial.fit_seconds,
        "predict_seconds": trial.predict_seconds,
    }


def paired_difference(differences: Array, test_to_train: float) -> dict[str, float]:
    """The mean over folds with a 95% interval and a two-sided p-value.

    Folds share training bags, so their results are correlated. Nadeau and Bengio (2003) allow for
    it by adding the ratio of test to training bags to the 1/n of the variance.
    """
    differences = differences[~np.isnan(differences)]
    n = len(differences)
    mean = float(differences.mean()) if n else np.nan
    if n < 2:
        return {"difference": mean, "low": np.nan, "high": np.nan, "p_value": np.nan}
    error = np.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    reach = stats.t.ppf(0.975, n - 1) * error
    p_value = 2 * stats.t.sf(abs(mean) / error, n - 1) if error > 0 else float(mean == 0)
    return {"difference": mean, "low": mean - reach, "high": mean + reach, "p_value": p_value}
