"""The page of an evaluation."""

from functools import partial

from bagwise.evaluation import Evaluation
from bagwise.report.pages import plot_url, write_page
from bagwise.report.plots import plot_folds, plot_precision_recall, plot_roc
from bagwise.report.tables import describe_protocol, readable_tables
from bagwise.support.files import PathLike


def write_report(result: Evaluation, path: PathLike, title: str = "Evaluation") -> None:
    """Write the tables, ROC and precision-recall curves, and box plots of folds and times."""
    plots = {
        "ROC curves, averaged over folds": partial(plot_roc, result),
        "Precision and recall, averaged over folds": partial(plot_precision_recall, result),
        "AUC in each fold": partial(plot_folds, result, "auc"),
        "Balanced accuracy in each fold": partial(plot_folds, result, "balanced_accuracy"),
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
