"""An evaluation as one HTML file that needs no network and runs no script."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bagwise.evaluation import Evaluation
from bagwise.report.plots import plot_folds, plot_precision_recall, plot_roc
from bagwise.report.tables import describe_protocol, readable_tables
from bagwise.support.files import PathLike, replacing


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
    templates = jinja2.Environment(loader=jinja2.PackageLoader("bagwise.report"), autoescape=True)
    page = templates.get_template("evaluation.html").render(
        title=title,
        protocol=describe_protocol(result),
        errors=result.errors,
        tables=readable_tables(result),
        images={caption: _image(draw) for caption, draw in plots.items()},
    )
    with replacing(path) as file:
        file.write(page.encode())


def _image(draw: Callable[..., Any]) -> str:
    figure, content = Figure(figsize=(5, 3.8), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        draw(axes=figure.subplots())
        figure.savefig(content, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
