"""The page of an evaluation."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bagwise.evaluation import Evaluation
from bagwise.report.pages import plot_url, write_page
from bagwise.report.plots import plot_folds, plot_precision_recall, plot_roc
from bagwise.report.prediction_plots import plot_confusion, plot_kaplan_meier, plot_predicted
from bagwise.report.tables import HEADINGS, describe_protocol, readable_tables
from bagwise.support.files import PathLike
from bagwise.tasks import Classification, Ordinal, Regression, Survival, Task

_OF_EACH_METHOD: dict[type[Task], tuple[str, Callable[..., Any]]] = {
    Ordinal: ("Confusion matrix", plot_confusion),
    Regression: ("Predicted against true", plot_predicted),
    Survival: ("Survival by risk group, formed within folds", plot_kaplan_meier),
}


def write_report(result: Evaluation, path: PathLike, title: str = "Evaluation") -> None:
    """Write the tables, the task's plots, and box plots of the folds' figures and times."""
    plots = _plots_of_task(result) | {
        "Time to fit": partial(plot_folds, result, "fit_seconds"),
        "Time to predict a fold": partial(plot_folds, result, "predict_seconds"),
    }
    write_page(
        "evaluation.html",
        path,
        title=title,
        protocol=describe_protocol(result),
        errors=result.errors,
        tables=readable_tables(result),
        images={caption: plot_url(draw) for caption, draw in plots.items()},
    )


def _plots_of_task(result: Evaluation) -> dict[str, Callable[..., Any]]:
    plots: dict[str, Callable[..., Any]] = {}
    if isinstance(result.task, Classification):
        plots["ROC curves, averaged over folds"] = partial(plot_roc, result)
        plots["Precision and recall, averaged over folds"] = partial(plot_precision_recall, result)
    else:
        caption, draw = _OF_EACH_METHOD[type(result.task)]
        plots |= {f"{caption}: {name}": partial(draw, result, name) for name in result.trials}
    for figure in result.task.compared[0], result.task.compared[-1]:
        heading = HEADINGS[figure]
        plots[f"{heading[0].upper()}{heading[1:]} in each fold"] = partial(
            plot_folds, result, figure
        )
    return plots
