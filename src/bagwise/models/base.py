"""What every estimator shares: validation, label coding and one-vs-rest."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags
from bagwise.bags.copies import with_copies_grouped
from bagwise.bags.labels import Labels, encode_labels, evident_positive, find_class
from bagwise.bags.validation import finite
from bagwise.features.embeddings import pooled_batches
from bagwise.features.maps import Constant, RowMap, apply_maps
from bagwise.features.workspace import Workspace
from bagwise.models.learner import BinaryModel, InstanceModel, Trainer
from bagwise.selection.direction import clearly_beats, separation
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError
from bagwise.support.jobs import run_jobs, shares
from bagwise.support.progress import track
from bagwise.transformers.base import BagEstimator


class BagClassifier(ClassifierMixin, BagEstimator, ABC):
    """A classifier of bags. A method supplies only its `Trainer` for two classes.

    Attributes
    ----------
    classes_ : array
        The sorted labels; for multi-label data, the labels' names or positions.
    pos_label_ : label
        With two classes, the one taken to hold the witnesses.
    models_ : list
        One binary model, or one a class.
    """

    pos_label: Any
    # Under scikit-learn's metadata routing, `fit` gets the groups without being asked to.
    __metadata_request__fit: ClassVar[Mapping[str, bool]] = {"groups": True}
    _directional: ClassVar[bool] = True  # whether it matters which class is called positive

    @abstractmethod
    def _learner(self, workspace: Workspace, positive: Array) -> Trainer: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_")

    def fit(self, X: Any, y: Any, groups: ArrayLike | None = None) -> Self:
        """Fit on a sequence of 2-D arrays and one label, or one row of 0/1 labels, a bag.

        Bags of one group, and copies of one bag, stay together in the inner search. Without
        `groups`, those that the bags carry are used.
        """
        bags = self._training_bags(X)
        labels = encode_labels(y, bags)
        grouped = bags if groups is None else bags.with_groups(groups)
        workspace = self._workspace(with_copies_grouped(grouped))
        self.classes_, self.label_kind_ = labels.classes, labels.kind
        if labels.kind == "binary":
            positive, learner = self._choose_direction(workspace, labels)
            self.pos_label_ = labels.classes.tolist()[positive]
            self.models_ = [learner.fit()]
        elif self.pos_label != "auto":
            raise BagwiseError(f"pos_label needs two classes, but there are {len(labels.classes)}.")
        else:
            blocks = [labels.members.T[share] for share in shares(np.ones(len(labels.classes)))]
            fit_block = partial(self._fit_classes, workspace.bags, workspace.seed)
            self.models_ = list(chain(*run_jobs(fit_block, blocks, "Fitting classes")))
        return self

    def _choose_direction(self, workspace: Workspace, labels: Labels) -> tuple[int, Trainer]:
        """The positive class: as named, as its label shows, as the bags show, or the rarer."""
        automatic = self.pos_label == "auto" and "auto" not in labels.classes.tolist()
        positive = (
            evident_positive(labels.classes)
            if automatic
            else find_class(labels.classes, self.pos_label)
        )
        counts = labels.members.sum(axis=0)
        rarer = int(counts[1] <= counts[0])
        if positive is not None or not self._directional:
            positive = rarer if positive is None else positive
            return positive, self._learner(workspace, labels.members[:, positive])
        learners = [self._learner(workspace, members) for members in labels.members.T]
        favourite, other = (learners[side].witness_evidence() for side in (rarer, 1 - rarer))
        if counts[0] == counts[1]:
            overruled = separation(other) > separation(favourite)
        else:
            overruled = clearly_beats(other, favourite)
        positive = 1 - rarer if overruled else rarer
        return positive, learners[positive]

    def _fit_classes(self, bags: Bags, seed: int, columns: Array) -> list[BinaryModel]:
        workspace = Workspace(bags, seed)
        return [
            self._fit_one_against_rest(workspace, positive)
            for positive in track(columns, "Fitting classes", len(columns))
        ]

    def _fit_one_against_rest(self, workspace: Workspace, positive: Array) -> BinaryModel:
        if positive.all() or not positive.any():  # a rare label that these bags never show
            log_odds = float(np.log((positive.sum() + 0.5) / ((~positive).sum() + 0.5)))
            return InstanceModel(Constant(None, log_odds), "mean")
        return self._learner(workspace, positive).fit()

    def decision_function(self, X: Any) -> Array:
        """One score a bag, above zero for `classes_[1]`; or one column a class."""
        bags = finite(self._new_bags(X))
        batches = pooled_batches(bags, [view for model in self.models_ for view in model.views])
        scores = np.vstack(
            [
                np.column_stack([model.bag_scores(each) for model in self.models_])
                for each in batches
            ]
        )
        if self.label_kind_ == "binary":
            return scores[:, 0] if self.pos_label_ == self.classes_[1] else -scores[:, 0]
        return np.asarray(scores / [model.score_unit for model in self.models_])

    def predict(self, X: Any) -> Array:
        """One label a bag, or one row of 0/1 labels."""
        return self.label_scores(self.decision_function(X))

    def label_scores(self, scores: Array) -> Array:
        """What `predict` gives for bags with these values of `decision_function`."""
        if self.label_kind_ == "multilabel":
            return (scores > 0).astype(np.int64)
        chosen = 1 * (scores > 0) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def _per_model(self, value: Callable[[Any], Any]) -> Any:
        """A fitted attribute: the binary model's, or a list with one entry a class."""
        check_is_fitted(self)
        values = [
            None if isinstance(model.instance_scorer, Constant) else value(model)
            for model in self.models_
        ]
        return values[0] if self.label_kind_ == "binary" else values


class InstanceClassifier(BagClassifier):
    """A classifier of bags that also scores their instances."""

    instance_score_meaning: ClassVar[str] = (
        "An instance's score is the one that a bag of it alone would get, so scores are comparable "
        "across bags, and higher ones speak for the class."
    )

    def score_instances(self, X: Any) -> list[Array]:
        """One array a bag, in the bag's own row order.

        A higher score points to `pos_label_`, or with many classes to that column's class. The
        score belongs to the instance alone, so it is comparable across bags.
        """
        bags = finite(self._new_bags(X))
        scorers = [model.instance_scorer for model in self.models_]
        scores = bags.map(_SideBySide([scorer for scorer in scorers if scorer])).instances
        return bags.split(scores[:, 0] if self.label_kind_ == "binary" else scores)


class ProbabilityClassifier(BagClassifier):
    """A classifier whose `decision_function` is the logit of a probability."""

    def predict_proba(self, X: Any) -> Array:
        """One column a class. Rows sum to 1, except for multi-label data."""
        return self.probabilities_of_scores(self.decision_function(X))

    def probabilities_of_scores(self, scores: Array) -> Array:
        """What `predict_proba` gives for bags with these values of `decision_function`."""
        if self.label_kind_ == "multiclass":
            return np.asarray(softmax(log_expit(scores), axis=1))
        return np.asarray(expit(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores))


class SearchingClassifier(BagClassifier):
    """A classifier that tells which settings its inner search chose, in `settings_`."""

    @property
    def settings_(self) -> Any:
        return self._per_model(lambda model: model.settings)


@dataclass(frozen=True)
class _SideBySide:
    maps: Sequence[RowMap]

    @property
    def width(self) -> int:
        return max(row_map.width for row_map in self.maps)

    def __call__(self, rows: Matrix) -> Array:
        return np.hstack(apply_maps(self.maps, rows))
