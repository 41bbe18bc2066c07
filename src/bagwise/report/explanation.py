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
    """Write every bag's score against the threshold, and the instances of the bags shown."""
    table = explanation.bags.sort_values("score", ascending=False, kind="stable")
    sections = {
        shown.position: _section(explanation, bag) for bag, shown in explanation.shown.items()
    }
    listed = table[
        (table["score"].rank(ascending=False, method="first") <= _MAX_LISTED)
        | table.index.isin(sections)
    ]
    write_page(
        "explanation.html",
        path,
        title=title,
        explanation=explanation,
        n_bags=len(table),
        classes=table["class"].unique().tolist(),
        overview=plot_url(partial(plot_bag_scores, explanation), (9, 3), 120),
        sections=sections,
        listed=listed.to_dict("index"),
        reach=table["score"].abs().max() or 1.0,
    )


def _section(explanation: Explanation, bag: Any) -> dict[str, Any]:
    shown = explanation.shown[bag]
    scores = shown.instances["score"]
    top: pd.DataFrame = shown.instances.head(_TOP_INSTANCES).reset_index()
    height = 3.2 if shown.images is None else 1.3
    return {
        "row": explanation.bags.loc[[shown.position]].to_dict("records")[0],
        "reason": shown.reason,
        "size": len(scores),
        "is_flat": len(scores) > 1 and scores.max() - scores.min() < 1e-9,
        "plot": plot_url(partial(plot_instances, explanation, bag), (5, height), 110),
        "top": top.assign(score=top["score"].map("{:.3f}".format)).to_dict("records"),
    }
