"""An estimator that uses the bags' covariates alone."""

from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bagwise.registry import make_method
from bagwise.transformers.instances import OnInstances


def covariates_only(task_name: str) -> Any:
    blank = OnInstances(FunctionTransformer(_blank))
    return make_pipeline(blank, make_method("mean-pool", task_name))


def _blank(rows: Any) -> Any:
    return np.zeros((rows.shape[0], 1))
