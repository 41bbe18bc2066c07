"""The methods, by the names that the command line, the model file and the tests use.

Entries are import strings, so that listing them imports nothing.
"""

import pkgutil
from typing import Any, NamedTuple

from bagwise.support.errors import BagwiseError, quoted


class Method(NamedTuple):
    location: str
    summary: str

    @property
    def class_name(self) -> str:
        return self.location.partition(":")[2]


METHODS = {
    "auto": Method(
        "bagwise.models.auto.estimator:AutoMIL", "an ensemble weighted on the training bags"
    ),
    "qpmil": Method(
        "bagwise.models.qpmil.estimator:QPMIL",
        "QP-MIL: the mean of instance memberships, solved exactly",
    ),
    "al-svm": Method("bagwise.models.superbags.svm:ALSVM", "labels every instance, with superbags"),
    "aw-svm": Method(
        "bagwise.models.superbags.svm:AWSVM", "finds one witness a bag, with superbags"
    ),
    "alp-svm": Method(
        "bagwise.models.superbags.svm:ALPSVM", "labels a given share of instances, with superbags"
    ),
    "instance-svm": Method(
        "bagwise.models.superbags.svm:InstanceSVM", "mi-SVM: labels every instance"
    ),
    "witness-svm": Method(
        "bagwise.models.superbags.svm:WitnessSVM", "MI-SVM: finds one witness a bag"
    ),
    "pooled-logistic": Method(
        "bagwise.models.pooled_logistic:PooledLogistic",
        "a smooth maximum of instance scores, for rare witnesses",
    ),
    "miles": Method(
        "bagwise.models.rivals.miles:MILES", "a sparse SVM on similarities to all instances"
    ),
    "mind": Method("bagwise.models.rivals.mind:MInD", "an SVM on dissimilarities to all bags"),
    "mifv": Method("bagwise.models.rivals.mifv:MIFV", "an SVM on Fisher vectors"),
    "emdd": Method("bagwise.models.rivals.emdd:EMDD", "EM-DD: points of high diverse density"),
    "milis": Method(
        "bagwise.models.rivals.milis:MILIS", "an SVM on similarities to one instance a bag"
    ),
    "mihlsvm": Method(
        "bagwise.models.rivals.mihlsvm:MIHLSVM", "witnesses chosen by mixed-integer programming"
    ),
    "mean-pool": Method(
        "bagwise.models.rivals.pooling:MeanPool", "logistic regression on each bag's mean"
    ),
    "max-pool": Method(
        "bagwise.models.rivals.pooling:MaxPool", "logistic regression on each bag's maxima"
    ),
    "sil": Method("bagwise.models.rivals.sil:SIL", "an SVM on instances with their bags' labels"),
}
DEFAULT_METHOD = "auto"

TRANSFORMERS = {
    "FillAndEncode": "bagwise.transformers.fill:FillAndEncode",
    "OnInstances": "bagwise.transformers.instances:OnInstances",
    **{
        name: f"bagwise.transformers.embeddings:{name}"
        for name in (
            "BagDissimilarities",
            "FisherVectors",
            "InstanceSimilarities",
            "PrototypeDistances",
            "SummaryStatistics",
        )
    },
}


def make_method(name: str) -> Any:
    """A registered method with its defaults, or a user's own from ``module:Class``."""
    if name in METHODS:
        return pkgutil.resolve_name(METHODS[name].location)()
    if ":" not in name:
        raise BagwiseError(
            f"There is no method {name!r}; choose from {quoted(METHODS, len(METHODS))}, "
            "or name your own as module:Class."
        )
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise BagwiseError(f"The method {name!r} cannot be imported: {error}.") from error
    return found() if isinstance(found, type) or not hasattr(found, "fit") else found
