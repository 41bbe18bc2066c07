"""Instance AUC with and without superbags, by 5-fold cross-validation with default settings."""

import bagwise as bw
from benchmarks.common import load_problem, run_stored, show

PLAIN = {"n_superbags": 1, "fraction": 1.0}
METHODS = {
    "AL": bw.ALSVM(**PLAIN),
    "AL superbags": bw.ALSVM(),
    "AW": bw.AWSVM(**PLAIN),
    "AW superbags": bw.AWSVM(),
    "ALP": bw.ALPSVM(**PLAIN),
    "ALP superbags": bw.ALPSVM(),
}


def measure(dataset, method):
    data = load_problem(dataset)
    result = bw.evaluate(METHODS[method], data.bags, data.named_y, instance_y=data.instance_y)
    figures = 100 * result.summary[["auc", "instance_auc"]].iloc[0]
    return [{"data": dataset, "method": method} | figures.to_dict()]


if __name__ == "__main__":
    jobs = [(dataset, method) for dataset in ("digits", "birds") for method in METHODS]
    results = run_stored("instance_auc", measure, jobs, 1)
    show("AUC", results.pivot_table(["instance_auc", "auc"], "method", "data", sort=False))
