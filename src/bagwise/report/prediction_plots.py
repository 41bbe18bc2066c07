"""Plots of one method's out-of-fold predictions, by default the first method's.

Each draws on the axes given, or on new ones, and returns them. Of several repeats it shows the
first, so that no bag counts twice.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix

from bagwise.evaluation import Evaluation
from bagwise.report.plots import check_task, new_axes
from bagwise.support.errors import BagwiseError, quoted
from bagwise.tasks import ManyClasses, Ordinal, Regression, Survival, TwoClasses
from bagwise.tasks.survival_figures import kaplan_meier, log_rank

_RISK_COLOURS = {"low": "#1d4ed8", "high": "#c2410c"}
_MOST_WRITTEN_CLASSES = 12  # beyond which the counts would not fit their cells


def plot_predicted(result: Evaluation, method: str | None = None, axes: Axes | None = None) -> Axes:
    """For regression, each bag's predicted value against its true one."""
    check_task(result, "Predicted against true values", Regression)
    table, axes = _held_out(result, method), axes or new_axes()
    size = float(np.clip(3000 / len(table), 3, 25))
    axes.scatter(table["label"], table["prediction"], s=size, alpha=0.6, linewidths=0)
    ends = [table["label"].min(), table["label"].max()]
    axes.plot(ends, ends, ":", color="grey")
    axes.set(xlabel="true", ylabel="predicted")
    return axes


def plot_kaplan_meier(
    result: Evaluation, method: str | None = None, axes: Axes | None = None
) -> Axes:
    """For survival, the curves of the bags above and below their fold's median risk.

    Ticks mark censored bags. The p-value is the log-rank test's.
    """
    check_task(result, "Kaplan-Meier curves", Survival)
    table, axes = _held_out(result, method), axes or new_axes()
    event, time, groups = (table[name].to_numpy() for name in ("event", "time", "risk_group"))
    for group, colour in _RISK_COLOURS.items():
        if (own := groups == group).any():
            curve, times = kaplan_meier(event[own], time[own]), np.unique([0, *time[own]])
            label = f"{group} risk ({own.sum():,} bags, {event[own].sum():,} events)"
            axes.step(times, curve.evaluate(times), where="post", color=colour, label=label)
            censored = time[own & ~event]
            axes.plot(censored, curve.evaluate(censored), "|", color=colour, markersize=5)
    p_value = log_rank(event, time, groups == "high")
    title = "no log-rank test" if np.isnan(p_value) else f"log-rank p = {p_value:.2g}"
    axes.legend(title=title, fontsize="small")
    axes.set(xlabel="time", ylabel="share without an event", xlim=(0, None), ylim=(0, 1.02))
    return axes


def plot_confusion(result: Evaluation, method: str | None = None, axes: Axes | None = None) -> Axes:
    """For one class a bag, how many bags of each true class were given each prediction."""
    check_task(result, "A confusion matrix", TwoClasses, ManyClasses, Ordinal)
    assert isinstance(result.task, TwoClasses | ManyClasses | Ordinal)
    table, axes, classes = _held_out(result, method), axes or new_axes(), result.task.classes
    codes = (pd.Index(classes).get_indexer(table[name]) for name in ("label", "prediction"))
    counts = confusion_matrix(*codes, labels=range(len(classes)))
    are_few = len(classes) <= _MOST_WRITTEN_CLASSES
    ConfusionMatrixDisplay(counts).plot(
        ax=axes, cmap="Blues", include_values=are_few, values_format="d", colorbar=not are_few
    )
    places, names = range(len(classes)), list(map(str, classes))
    axes.set_xticks(places, names, parse_math=False, rotation=0 if len("".join(names)) < 30 else 90)
    axes.set_yticks(places, names, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true")
    return axes


def _held_out(result: Evaluation, method: str | None) -> pd.DataFrame:
    method = next(iter(result.trials)) if method is None else method
    if method not in result.trials:
        raise BagwiseError(f"There is no method {method!r}; there are {quoted(result.trials)}.")
    table = result.predictions
    return table[(table["method"] == method) & (table["repeat"] == 0)]
