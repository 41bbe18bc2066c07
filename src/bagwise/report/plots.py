"""Plots of an evaluation. Each draws on the axes given, or on new ones, and returns them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from bagwise.evaluation import Evaluation
from bagwise.report.tables import HEADINGS
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.tasks import Classification, TwoClasses

_GRID = np.linspace(0, 1, 201)
_COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]


def plot_roc(result: Evaluation, axes: Axes | None = None) -> Axes:
    """Each method's ROC curve, averaged over folds and classes."""

    def curve(truth: Array, scores: Array) -> Array:
        return np.asarray(np.interp(_GRID, *roc_curve(truth, scores)[:2]))

    axes = _mean_curves(result, curve, axes)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return axes


def plot_precision_recall(result: Evaluation, axes: Axes | None = None) -> Axes:
    """Each method's precision where it first reaches each recall, over folds and classes."""

    def curve(truth: Array, scores: Array) -> Array:
        precision, recall = (values[-2::-1] for values in precision_recall_curve(truth, scores)[:2])
        return np.asarray(precision[np.searchsorted(recall, _GRID)])

    axes = _mean_curves(result, curve, axes)
    axes.set(xlabel="recall", ylabel="precision")
    return axes


def plot_folds(result: Evaluation, figure: str | None = None, axes: Axes | None = None) -> Axes:
    """A box for each method, of one column of `result.folds`: by default the task's chief one."""
    axes, figure = axes or new_axes(), figure or result.task.compared[0]
    for place, (_, values) in enumerate(result.folds.groupby("method", sort=False)[figure]):
        colour = _COLOURS[place % len(_COLOURS)]
        axes.boxplot(
            values.dropna(),
            positions=[place],
            orientation="horizontal",
            widths=0.5,
            showfliers=False,
            medianprops={"color": colour},
        )
        axes.plot(values, np.full(len(values), place), "o", color=colour, alpha=0.5, markersize=4)
    axes.set_yticks(range(len(result.trials)), list(result.trials), parse_math=False)
    axes.set(
        xlabel=HEADINGS.get(figure, figure.replace("_", " ")), ylim=(len(result.trials) - 0.5, -0.5)
    )
    return axes


def _mean_curves(
    result: Evaluation, curve: Callable[[Array, Array], Array], axes: Axes | None
) -> Axes:
    check_task(result, "ROC and precision-recall curves", Classification)
    axes, members = axes or new_axes(), result.truth
    classes: Any = (
        [result.positive] if isinstance(result.task, TwoClasses) else range(members.shape[1])
    )
    lines = []
    for place, trials in enumerate(result.trials.values()):
        curves = [
            curve(truth, trial.scores[:, column])
            for split, trial in zip(result.splits, trials, strict=True)
            for column in classes
            if 0 < (truth := members[split.test, column]).sum() < len(truth)
        ]
        mean = np.mean(curves or [_GRID * np.nan], axis=0)
        lines += axes.plot(_GRID, mean, color=_COLOURS[place % len(_COLOURS)])
    for text in axes.legend(lines, list(result.trials), fontsize="small").get_texts():
        text.set_parse_math(False)  # a name with dollar signs is not a formula
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return axes


def check_task(result: Evaluation, plot: str, *tasks: type) -> None:
    if not isinstance(result.task, tasks):
        raise BagwiseError(f"{plot} cannot be drawn for this task ({result.task.name}).")


def new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
