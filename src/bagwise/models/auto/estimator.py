"""AutoMIL: try many models on the training bags, and combine those that work."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from bagwise.features.maps import Pooled, RowMap, View
from bagwise.features.workspace import Workspace
from bagwise.models.auto import roster
from bagwise.models.auto.members import Member, embedding_member, method_member
from bagwise.models.base import InstanceClassifier, ProbabilityClassifier
from bagwise.models.learner import BinaryModel, Trainer, at_most_bags
from bagwise.models.pooled_logistic import PooledLogistic, PooledLogisticLearner
from bagwise.selection.calibration import balancing_shift, calibrate
from bagwise.selection.direction import WitnessScores
from bagwise.selection.folds import inner_folds
from bagwise.selection.ranking import auc
from bagwise.selection.stacking import stack_weights, standardise
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.parameters import SEED, Rule, one_of, whole
from bagwise.support.progress import track

_CALIBRATION_FOLDS = 10
_WITNESSES = "PooledLogistic"  # the member that scores instances, whatever its weight


class AutoMIL(InstanceClassifier, ProbabilityClassifier):
    """The method to start with: an ensemble that finds out which assumption fits the data.

    Its members are `PooledLogistic`, `QPMIL`, superbag models, and regressions on bag
    embeddings. Their weights and the calibration come from out-of-fold scores on the training
    bags. `decision_function` is the logit of `predict_proba`, and `predict` cuts it at ½. Instance
    scores are those of the `PooledLogistic` member: the log-odds of a bag of such instances.

    Parameters
    ----------
    class_weight : None or "balanced"
        "balanced" gives the probabilities that would hold if the classes were equally common.
    max_bags : int
        Beyond this many, it trains on a sample of the bags that favours the rarer class.
    max_instances : int
        Beyond this many, `PooledLogistic` sees a fair sample of each bag. The embeddings and
        prediction always see every instance.
    pos_label : label or "auto"
        The class that holds the witnesses.
    random_state : int, RandomState or None

    Attributes
    ----------
    members_ : a data frame of what was tried, with out-of-fold AUC, weight and settings.
    n_bags_used_, n_instances_used_ : how many bags it saw, and instances `PooledLogistic` saw.
    """

    instance_score_meaning = (
        f"{PooledLogistic.instance_score_meaning} It comes from the ensemble's witness model; "
        "the bag's own score also draws on other members."
    )
    _rules: ClassVar[Mapping[str, Rule]] = {
        "class_weight": one_of(None, "balanced"),
        "max_bags": whole(4),
        "max_instances": whole(1),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        class_weight: str | None = None,
        max_bags: int = 10_000,
        max_instances: int = 200_000,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, positive: Array) -> "_Trainer":
        return _Trainer(workspace, positive, self)

    @property
    def members_(self) -> Any:
        return self._per_model(lambda model: pd.DataFrame(model.table).set_index("member"))

    @property
    def n_bags_used_(self) -> Any:
        return self._per_model(lambda model: model.n_bags_used)

    @property
    def n_instances_used_(self) -> Any:
        return self._per_model(lambda model: model.witnesses.n_instances_used)


@dataclass(frozen=True)
class EnsembleModel(BinaryModel):
    members: list[BinaryModel]
    weights: Array
    bias: float
    witnesses: BinaryModel
    table: list[dict[str, Any]]
    n_bags_used: int

    @property
    def views(self) -> Sequence[View]:
        return [view for member in self.members for view in member.views]

    def bag_scores(self, pooled: Pooled) -> Array:
        scores = np.array([member.bag_scores(pooled) for member in self.members])
        return np.asarray(self.weights @ scores + self.bias)

    @property
    def instance_scorer(self) -> RowMap | None:
        return self.witnesses.instance_scorer


class _Trainer(Trainer):
    def __init__(self, workspace: Workspace, positive: Array, estimator: Any) -> None:
        subset = at_most_bags(workspace, positive, estimator.max_bags)
        self._workspace, self._positive = subset.workspace, subset.positive
        self._population, self._class_weight = positive, estimator.class_weight
        witnesses = PooledLogistic(
            class_weight=estimator.class_weight, max_instances=estimator.max_instances
        )
        self._witnesses = PooledLogisticLearner(
            subset.workspace, subset.positive, witnesses, population=positive
        )

    def witness_evidence(self) -> WitnessScores:
        return self._witnesses.witness_evidence()

    @cached_property
    def _candidates(self) -> dict[str, Member | str]:
        """Each member, or the reason why it is left out."""
        workspace, positive, useless = self._workspace, self._positive, "gave no useful model"
        found = {_WITNESSES: self._witness_member() or useless}
        for name, (method, limit) in roster.methods(workspace).items():
            found[name] = (
                method_member(method._learner(workspace, positive)) or useless
                if workspace.bags.n_instances <= limit
                else f"needs at most {limit:,} instances"
            )
        embeddings = roster.embeddings(workspace).items()
        for (name, head), embedding in track(embeddings, "Trying embeddings", len(embeddings)):
            found[f"{name} ({head})"] = (
                embedding
                if isinstance(embedding, str)
                else embedding_member(workspace, positive, embedding, head) or useless
            )
        return found

    def _witness_member(self) -> Member | None:
        if member := method_member(self._witnesses):  # which may have left some bags out
            scores = np.full(len(self._positive), np.nan)
            scores[self._witnesses.subset.positions] = member.scores
            return replace(member, scores=scores, fit=cache(member.fit))
        return None

    def fit(self) -> EnsembleModel:
        members = {name: one for name, one in self._candidates.items() if isinstance(one, Member)}
        scores, means, deviations = standardise(np.array([one.scores for one in members.values()]))
        known = np.asarray(~np.isnan(scores).any(axis=0))
        weights = stack_weights(scores[:, known], self._positive[known])
        models = {}
        for name in np.array(list(members))[weights > 0]:
            try:
                with warnings.catch_warnings():  # its out-of-fold scores vouch for it
                    warnings.simplefilter("ignore", ConvergenceWarning)
                    models[name] = members[name].fit()
            except BagwiseError:
                self._candidates[name] = "gave no useful model on all the bags"
                return self.fit()
        combined = self._cross_fitted(scores, known, weights)
        slope, shift = calibrate(combined, self._positive, self._population)
        shift += balancing_shift(self._population, self._class_weight)
        factors = slope * weights / deviations
        return EnsembleModel(
            members=list(models.values()),
            weights=factors[weights > 0],
            bias=float(shift - factors @ means),
            witnesses=members.get(_WITNESSES, self._witnesses).fit(),
            table=self._table(dict(zip(members, weights.tolist(), strict=True))),
            n_bags_used=len(self._positive),
        )

    def _cross_fitted(self, scores: Array, known: Array, weights: Array) -> Array:
        """Each bag's combined score under weights that have not seen its label either."""
        workspace, combined = self._workspace, weights @ scores
        for fold in inner_folds(
            self._positive, workspace.bags.groups, _CALIBRATION_FOLDS, workspace.seed
        ):
            training = fold.train[known[fold.train]]
            own_weights = stack_weights(scores[:, training], self._positive[training])
            combined[fold.test] = own_weights @ scores[:, fold.test]
        return np.asarray(combined)

    def _table(self, weights: Mapping[str, float]) -> list[dict[str, Any]]:
        rows = []
        for name, member in self._candidates.items():
            row = {"member": name, "auc": np.nan, "weight": weights.get(name, 0.0), "note": member}
            if isinstance(member, Member):
                known = ~np.isnan(member.scores)
                row["auc"] = auc(self._positive[known], member.scores[known])
                row["note"] = ", ".join(f"{key}={value}" for key, value in member.settings.items())
            rows.append(row)
        return sorted(rows, key=lambda row: -row["weight"])
