"""The page of an explanation."""

from functools import partial
from typing import Any

import pandas as pd

from bagwise.evaluation.explanation import Explanation
from bagwise.report.explanation_plots import plot_bag_scores, plot_instances
from bagwise.report.pages import plot_url, write_page
from bagwise.support.files import PathLike

_MAX_LISTED = 5_000
_TOP_INSTANCES = 5


def write_explanation(explanation: Explanation, path: PathLike, title: str = "Explanation") -> None:
    """Write every bag's score, and the instances of the bags shown."""
    table = explanation.bags.sort_values("score", ascending=False, kind="stable")
    sections = {
        shown.position: _section(explanation, bag) for bag, shown in explanation.shown.items()
    }
    listed = table[
        (table["score"].rank(ascending=False, method="first") <= _MAX_LISTED)
        | table.index.isin(sections)
    ]
    threshold = explanation.task.threshold
    centre = table["score"].median() if threshold is None else threshold
    write_page(
        "explanation.html",
        path,
        title=title,
        explanation=explanation,
        n_bags=len(table),
        classes=table["class"].unique().tolist() if "class" in table else [],
        overview=plot_url(partial(plot_bag_scores, explanation), (9, 3), 120),
        sections=sections,
        columns=_columns(explanation),
        listed=_written(listed).to_dict("index"),
        centre=centre,
        reach=(table["score"] - centre).abs().max() or 1.0,
    )


def _columns(explanation: Explanation) -> list[str]:
    """Those that are listed beside the score."""
    table = explanation.bags
    has_classes = "class" in table and table["class"].nunique() > 1
    names = table.filter(regex="^(prediction|low|high|survival_.*|truth)$").columns
    return ["class"] * has_classes + [name for name in names if name != explanation.task.score_name]


def _written(table: pd.DataFrame) -> pd.DataFrame:
    """Measured values to four digits, and a blank for no label."""
    measured = [] if "class" in table else table.select_dtypes("float").columns.drop("score")
    written = table.assign(**{name: table[name].map("{:.4g}".format) for name in measured})
    return written.astype(object).mask(table.isna(), "")


def _section(explanation: Explanation, bag: Any) -> dict[str, Any]:
    shown = explanation.shown[bag]
    scores = shown.instances["score"]
    top: pd.DataFrame = shown.instances.head(_TOP_INSTANCES).reset_index()
    height = 3.2 if shown.images is None else 1.3
    return {
        "row": _written(explanation.bags.loc[[shown.position]]).to_dict("records")[0],
        "reason": shown.reason,
        "size": len(scores),
        "is_flat": len(scores) > 1 and scores.max() - scores.min() < 1e-9,
        "plot": plot_url(partial(plot_instances, explanation, bag), (5, height), 110),
        "top": top.assign(score=top["score"].map("{:.3f}".format)).to_dict("records"),
    }
