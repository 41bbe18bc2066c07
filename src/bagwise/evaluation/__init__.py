"""Compare methods honestly on the same folds."""

from bagwise.evaluation.result import Evaluation
from bagwise.evaluation.running import evaluate

__all__ = ["Evaluation", "evaluate"]
