"""AUC, accuracy and time on the problems of the QP-MIL paper (its Tables 5 to 7).

Small sets get 5×10 folds and large ones 1×10. Corel and Birds are one problem a class, on folds
that their classes share.
"""

import argparse

import numpy as np
import pandas as pd

import bagwise as bw
from bagwise.registry import make_method
from benchmarks.common import load_problem, run_stored, show

# With the paper's mean AUC for MILES, MInD, miFV and QP-MIL over the data sets listed.
CATEGORIES = {
    "Musk": (["musk1", "musk2"], [95.1, 96.1, 94.4, 95.7]),
    "Mutagenesis": (["mutagenesis1", "mutagenesis2"], [70.4, 74.9, 78.5, 82.0]),
    "Protein": (["protein"], [95.3, 52.3, 80.0, 85.1]),
    "Elephant, Fox, Tiger": (["elephant", "fox", "tiger"], [84.4, 80.0, 82.1, 84.0]),
    "Corel": (["corel"], [94.3, 96.2, 93.8, 94.0]),
    "UCSB": (["ucsb-breast"], [83.3, 83.1, 86.8, 88.8]),
    "Newsgroups 1-10": ([f"newsgroups{n}" for n in range(1, 11)], [53.4, 81.5, 74.5, 83.9]),
    "Birds": (["birds"], [88.2, 83.3, 92.7, 96.5]),
    "Web 1": (["web1"], [73.2, 63.4, 83.2, 65.5]),
}
DOWNLOADS = {
    "Newsgroups 11-20": ([f"newsgroups{n}" for n in range(11, 21)], [48.7, 88.7, 80.3, 86.4]),
    "Web 2-9": ([f"web{n}" for n in range(2, 10)], [63.4, 63.1, 64.6, 57.6]),
}
PAPER_METHODS = ["miles", "mind", "mifv", "qpmil"]

LARGE = ("protein", "corel", "birds", "web")


class PaperQPMIL(bw.QPMIL):
    """Solved exactly, the hard margin can leave a class's model constant. That one goes soft."""

    def _fit_one_against_rest(self, workspace, target):
        try:
            return super()._fit_one_against_rest(workspace, target)
        except bw.BagwiseError:
            print("A class fell back on margin='auto'.", flush=True)
            soft = bw.QPMIL(**self.get_params() | {"margin": "auto"})
            return soft._fit_one_against_rest(workspace, target)


VARIANTS = {"qpmil-paper": PaperQPMIL(scale="standard", margin="hard", inner_folds=3)}


def measure(dataset, method, repeats, seed):
    data = load_problem(dataset)
    y = pd.get_dummies(data.y, dtype=int) if dataset == "corel" else data.named_y
    estimator = VARIANTS[method] if method in VARIANTS else make_method(method)
    result = bw.evaluate(estimator, data.bags, y, folds=10, repeats=repeats, random_state=seed)
    classes = result.per_class.droplevel("method")
    problems = classes.loc[[1]] if np.ndim(y) == 1 else classes
    seconds = result.summary["fit_seconds"].iloc[0] / len(problems)
    return [
        {"data": dataset, "class": str(name), "method": method, "seconds": seconds}
        | (100 * figures[["auc", "accuracy"]]).to_dict()
        for name, figures in problems.iterrows()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", help="registered names, or qpmil-paper")
    parser.add_argument("--all", action="store_true", help="add Newsgroups 11-20 and Web 2-9")
    parser.add_argument("--only", nargs="+", help="these data sets alone")
    parser.add_argument("--repeats", type=int, default=5, help="for the small sets")
    parser.add_argument("--seed", type=int, default=2027, help="of the folds")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    categories = CATEGORIES | DOWNLOADS if options.all else CATEGORIES
    category_of = {name: title for title, (names, _) in categories.items() for name in names}
    jobs = [
        (name, method, 1 if name.startswith(LARGE) else options.repeats, options.seed)
        for method in options.methods
        for name in options.only or category_of
    ]
    results = run_stored("accuracy", measure, jobs, options.jobs)
    paper = pd.DataFrame(
        [areas for _, areas in categories.values()], list(categories), PAPER_METHODS
    )
    show("The paper's AUC", paper)
    for figure in ("auc", "accuracy", "seconds"):
        by_data = results.pivot_table(figure, "data", "method", sort=False)
        show(f"{figure} by data set", by_data, 2 if figure == "seconds" else 1)
        show(
            f"{figure} by category",
            by_data.groupby(category_of, sort=False).mean(),
            2 if figure == "seconds" else 1,
        )
