"""Model files that every later version must open and score the same.

Running this module adds the files that are missing. It never rewrites one.
"""

from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline

import bagwise as bw
from bagwise.registry import METHODS
from bagwise.storage.model_file import FORMAT
from tests.examples import planted_bags, quick_method

FOLDER = Path(__file__).parent / "released"


def outputs(model, bags):
    if hasattr(model, "transform"):
        return {"vectors": model.transform(bags)}
    scores = {"scores": model.decision_function(bags), "labels": model.predict(bags)}
    if hasattr(model, "score_instances"):
        scores["instances"] = np.concatenate(model.score_instances(bags))
    return scores


def fitted_models():
    bags, y, _ = planted_bags(n_bags=14, n_features=3, shift=3.0)
    labels = np.column_stack([y, np.arange(14) % 3 == 0, np.arange(14) % 4 < 2, 0 * y])
    for name in METHODS:
        yield name, quick_method(name).fit(bags, np.where(y, "active", "inactive"))
    yield "auto-labels", bw.AutoMIL().fit(bags, labels)
    yield "trained", bw.train(bw.QPMIL(n_prototypes=None), bw.BagData(bw.as_bags(bags), y))
    yield (
        "pipeline",
        make_pipeline(bw.FillAndEncode(), bw.AWSVM(kernel="linear", approximate=True)).fit(bags, y),
    )
    for kind in [
        "PrototypeDistances",
        "InstanceSimilarities",
        "BagDissimilarities",
        "FisherVectors",
        "SummaryStatistics",
    ]:
        yield kind, getattr(bw, kind)().fit(bags)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    new_bags = np.random.default_rng(1).normal(1, 2, (6, 3, 3))
    for name, model in fitted_models():
        path = FOLDER / f"{name}-{FORMAT}.bagwise"
        # A later format needs a file only of what it stores differently.
        if not path.exists() and (hasattr(model, "schema_") or not any(FOLDER.glob(f"{name}-?.*"))):
            bw.save_model(model, path)
            np.savez(path.with_suffix(".npz"), bags=new_bags, **outputs(model, new_bags))
