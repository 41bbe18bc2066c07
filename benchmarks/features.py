"""What users do around a fit, each beside the least that the same job could take.

The data is generated, in three shapes, and no default was tuned on it. Models are of mean pooling
where the model is not the point, so that they hide nothing of the rest.
"""

import argparse
import json
import os
import tempfile
import warnings
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_predict

import bagwise as bw
from bagwise.registry import make_method
from bagwise.report.pages import plot_url
from bagwise.tasks import TASKS
from benchmarks.common import show, timed
from benchmarks.generated import labels_for, study

SHAPES = {"small": (100, 20, 50), "many bags": (10_000, 20, 50), "large bags": (100, 5_000, 256)}


def reading(bags, y):
    obs = pd.DataFrame({"donor": np.repeat(bags.ids, bags.sizes), "label": y.repeat(bags.sizes)})
    cells = anndata.AnnData(bags.instances, obs.rename(index=str))
    cells.write_h5ad("cells.h5ad")
    table = pd.DataFrame(bags.instances).add_prefix("f").join(obs)
    table.to_parquet("rows.parquet")
    read = partial(bw.read_bags, bag="donor", label="label")
    yield "AnnData / read_h5ad", lambda: read("cells.h5ad"), lambda: anndata.read_h5ad("cells.h5ad")
    yield "Parquet / pandas", lambda: read("rows.parquet"), lambda: pd.read_parquet("rows.parquet")


def fitting(bags, y):
    model, rng = bw.PooledLogistic(kernel="linear"), np.random.default_rng(0)
    aged = bags.with_covariates(
        {"age": rng.normal(60, 10, len(y)), "sex": rng.random(len(y)) < 0.5}
    )
    plain = partial(model.fit, bags, y)
    yield "covariates / none", partial(model.fit, aged, y), plain
    yield (
        "a sensitivity / six fits",
        lambda: bw.train(model, bw.BagData(bags, y), sensitivity=0.9),
        lambda: [plain() for _ in range(6)],
    )
    for task in [name for name in TASKS if name != "classification"]:
        own = make_method("pooled-logistic", task).set_params(kernel="linear")
        yield f"{task} / classes", partial(own.fit, bags, labels_for(task, y)), plain


def evaluating(bags, y):
    def told(*arguments, **options):
        return repr(bw.evaluate(*arguments, **options))

    for task in TASKS:
        model, labels = make_method("mean-pool", task), labels_for(task, y)
        folds = partial(cross_val_predict, model, bags, labels)
        yield f"{task} / cross_val_predict", partial(told, model, bags, labels), folds
    model, numbers = bw.MeanPool(), np.arange(len(y))
    plain = partial(told, model, bags, y)
    yield "patients and sites / none", partial(plain, numbers // 2, sites=numbers // 2 % 8), plain
    yield "benchmark / evaluate", lambda: repr(bw.benchmark(model, [(bags, y)], n_jobs=1)), plain


def applying(bags, y):
    model = bw.train(bw.AutoMIL(), bw.BagData(*study(100, 20, bags.n_features, 1)))
    scores, instances = partial(model.predict, bags), partial(model.score_instances, bags)
    yield "predict_bags / predict", partial(bw.predict_bags, model, bags), scores
    yield "evaluate_model / predict", lambda: repr(bw.evaluate_model(model, bags, y)), scores
    yield "predict_instances / scores", partial(bw.predict_instances, model, bags), instances
    kinds = pd.Series(np.arange(bags.n_instances) % 10).astype(str)
    yield (
        "explain by type / both scores",
        partial(bw.explain, model, bags, y, by=kinds),
        lambda: (scores(), instances()),
    )
    some = bags[: 100_000 // bags.sizes[0]][:100]
    tiles = [json.loads(path.read_text()) for path in bw.write_geojson(model, some, "tiles")]
    yield (
        "write_geojson / scores and json",
        partial(bw.write_geojson, model, some, "tiles"),
        lambda: (
            model.score_instances(some),
            [Path("plain").write_text(json.dumps(t)) for t in tiles],
        ),
    )


def pages(bags, y):
    def beside_empty_plots(name, write):
        write("page")
        n_plots = Path("page").read_text().count("<img")
        empty = [lambda axes: None] * n_plots
        return f"{name} / empty plots", partial(write, "page"), lambda: list(map(plot_url, empty))

    for task in TASKS:
        result = bw.evaluate("mean-pool", bags, labels_for(task, y), task=task)
        yield beside_empty_plots(f"report of {task}", partial(bw.write_report, result))
    explanation = bw.explain(bw.MeanPool().fit(bags, y), bags, y)
    yield beside_empty_plots("heat maps", partial(bw.write_explanation, explanation))


def measure(part, shape):
    for name, work, floor in part(*study(*shape)):
        seconds = timed(work, 1)[0]
        yield {"work / floor": name, "s": seconds, "ratio": seconds / timed(floor, 1)[0]}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, fitting, evaluating, applying, pages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help="%(default)s")
    chosen = parser.parse_args().parts
    warnings.filterwarnings("ignore", "Some bags have over")  # one small model scores every shape
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in chosen:
            tables = {
                name: pd.DataFrame(measure(parts[part], shape)).set_index("work / floor")
                for name, shape in SHAPES.items()
            }
            show(part, pd.concat(tables, axis=1), 2)
