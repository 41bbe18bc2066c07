"""Train a model on data as it was read, gaps and categories included."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bagwise.bags import BagData
from bagwise.bags.sources import MatrixSource
from bagwise.models.applying import score_instances
from bagwise.support.arrays import Array
from bagwise.transformers.fill import FillAndEncode


class BagPipeline(Pipeline):
    """A `Pipeline` that passes `score_instances` through to its last step."""

    def score_instances(self, X: Any) -> list[Array]:
        return score_instances(self, X)


def with_filling(estimator: Any) -> BagPipeline:
    return BagPipeline([("fill", FillAndEncode()), ("model", estimator)])


def needs_filling(data: BagData) -> bool:
    return bool(data.reading.n_missing_values or data.bags.categories)


def train(estimator: Any, data: BagData) -> Any:
    """Fit a copy of `estimator` as `bagwise fit` does.

    Data from a table gets `FillAndEncode` in front, since later tables may have gaps even if this
    one has none. The model's `schema_` lets `read_bags(..., for_model=model)` read them alike.
    """
    model = clone(estimator, safe=False)
    is_table = isinstance(data.bags.source, MatrixSource) and not data.bags.is_sparse
    if is_table or needs_filling(data):
        model = with_filling(model)
    model.fit(data.bags, data.named_y)
    model.schema_ = data.schema
    return model
