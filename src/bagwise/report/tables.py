"""An evaluation's figures as text, for the terminal and the page alike."""

import numpy as np

from bagwise.evaluation import Evaluation
from bagwise.support.errors import quoted

HEADINGS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "c_index": "C-index",
    "time_auc": "time-dependent AUC",
    "kappa": "quadratic kappa",
    "auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "spearman": "Spearman",
    "coverage": "in 90% interval",
    "instance_auc": "instance AUC",
}


def describe_protocol(result: Evaluation) -> str:
    n_repeats, first = result.splits[-1].repeat + 1, result.splits[0]
    if (n_splits := len(result.splits)) == 1:
        sentences = [
            f"Trained on {len(first.train):,} bags and tested on {len(first.test):,} others."
        ]
    else:
        are_repeats = n_repeats > 1 and len({split.fold for split in result.splits}) < n_splits
        sentences = [
            f"{len(result.ids):,} bags, {n_splits} folds"
            + f" in {n_repeats} repeats" * are_repeats
            + ".",
            "Each fold trains a fresh model and tests it on bags it has not seen.",
        ]
    sentences += result.notes
    if result.pos_label is not None:
        sentences.append(f"Positive class: {result.pos_label!r}.")
    if result.undefined:
        sentences.append(
            f"AUC is undefined for {quoted(result.undefined, 40)}: "
            "no test fold has bags both with and without them."
        )
    return "\n".join(sentences)


def readable_tables(result: Evaluation) -> dict[str, list[list[str]]]:
    """Each table under its title, headings first."""
    summary = result.summary
    shown = [figure for figure in HEADINGS if figure in summary]
    title = "Mean ± standard deviation over folds" if len(result.splits) > 1 else "On the test bags"
    tables = {title: [["method", *(HEADINGS[figure] for figure in shown), "seconds a fit"]]}
    for method, row in summary.iterrows():
        cells = [_number(row[figure], row[f"{figure}_std"]) for figure in shown]
        tables[title].append([method, *cells, f"{row['fit_seconds']:.2f}"])
    if len(result.per_class) and result.pos_label is None:
        tables["Each class against the rest"] = [
            ["method", "class", *(HEADINGS[figure] for figure in result.per_class)],
            *(
                [method, str(name), *map(_number, row)]
                for (method, name), row in result.per_class.iterrows()
            ),
        ]
    chief = result.task.compared[0]
    pairs = result.differences[result.differences["figure"] == chief].dropna()
    if len(pairs):
        tables[f"Differences in {HEADINGS[chief]}, allowing for overlapping training sets"] = [
            ["first", "second", "difference", "95% interval"],
            *(
                [p.first, p.second, f"{p.difference:+.3f}", f"{p.low:+.3f} to {p.high:+.3f}"]
                for p in pairs.itertuples()
            ),
        ]
    return tables


def _number(mean: float, deviation: float = np.nan) -> str:
    if np.isnan(mean):
        return "undefined"
    return f"{mean:.3f}" if np.isnan(deviation) else f"{mean:.3f} ± {deviation:.3f}"
