"""AL-, AW- and ALP-SVM with superbags, and mi-SVM and MI-SVM as their plain cases."""

from collections.abc import Mapping
from typing import Any, ClassVar

from bagwise.features.kernels import BANDWIDTHS
from bagwise.features.workspace import Workspace
from bagwise.models.superbags.base import SuperbagEstimator
from bagwise.models.superbags.svm_learner import SVMLearner
from bagwise.support.parameters import AUTO, BOOLEAN, POSITIVE, Rule, one_of, searchable
from bagwise.targets import Binary


class SuperbagSVM(SuperbagEstimator):
    """An SVM on instances whose labels it infers. A bag's score is its highest instance's.

    `scale`, `gamma`, `C`, `fraction`, `beta` and `positive_share` also take a list, or "auto" for
    the paper's grid, from which the inner search chooses.

    Parameters
    ----------
    n_superbags, fraction : int, float
        How many random sets of bags infer the labels, and the share of the bags in each.
        ``n_superbags=1, fraction=1`` is the plain method.
    beta : float
        The weight of a classifier's verdict on a bag that it was trained on, against 1.
    C : float
    kernel : "rbf" or "linear"
    gamma : float, "median", "half median" or "twice median"
        Of exp(−γ‖x − x′‖²) on scaled instances. A name sets σ in γ = 1 / 2σ² from the median
        distance between them.
    loss : "auto", "hinge" or "squared_hinge"
        "auto" is the hinge, unless that ends in a constant model, as it can where classes overlap.
    scale : "standard", "robust", "uniform" or None
    temperature : float or "auto"
        Where annealing starts; "auto" is 10·C, and 0 gives hard labels throughout.
    min_share : float
        AL only: the least share of positive instances in a positive bag.
    positive_share, share_penalty : float, float or "auto"
        ALP only: the expected share of positives (α), and the price of missing it ("auto": 10·C).
    approximate : bool or "auto"
        Whether to use a low-rank kernel. "auto" does if the exact one exceeds the memory budget.
    max_instances : int or "auto"
        Beyond this many (200,000), training sees a fair sample of each bag.
    max_rounds, tol, inner_folds, pos_label, random_state

    Attributes
    ----------
    instance_labels_ : the inferred labels, one array a training bag; -1 where not sampled.
    threshold_ : what the highest instance must exceed.
        It is 0, unless that fails on the training bags or training saw a sample of them.
    n_rounds_, stop_reason_ : how long the loop ran, and "settled", "cycle" or "max_rounds".
    approximation_rank_ : the rank of the kernel's approximation, or None if it is exact.
    n_instances_used_, settings_ : how many instances training saw, and the settings chosen.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **SuperbagEstimator._rules,
        "kernel": one_of("rbf", "linear"),
        "gamma": searchable(POSITIVE | one_of(*BANDWIDTHS)),
        "loss": one_of("auto", "hinge", "squared_hinge"),
        "approximate": BOOLEAN | AUTO,
        "tol": POSITIVE,
    }

    def _learner(self, workspace: Workspace, target: Binary) -> SVMLearner:
        return SVMLearner(workspace, target, self)

    @property
    def approximation_rank_(self) -> Any:
        return self._per_model(lambda model: model.diagnostics["rank"])


class ALSVM(SuperbagSVM):
    """AL-SVM with superbags: every instance of a positive bag gets a label.

    Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "al"

    def __init__(
        self,
        *,
        n_superbags: int = 10,
        fraction: Any = 0.5,
        beta: Any = 0.5,
        C: Any = 10.0,
        kernel: str = "rbf",
        gamma: Any = "median",
        loss: str = "auto",
        scale: Any = "robust",
        temperature: float | str = 0.0,
        min_share: float = 0.0,
        approximate: bool | str = "auto",
        max_instances: int | str = "auto",
        max_rounds: int = 50,
        tol: float = 1e-3,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())


class AWSVM(SuperbagSVM):
    """AW-SVM with superbags: each positive bag is represented by its witness.

    Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "aw"

    def __init__(
        self,
        *,
        n_superbags: int = 10,
        fraction: Any = 0.5,
        beta: Any = 0.5,
        C: Any = 10.0,
        kernel: str = "rbf",
        gamma: Any = "median",
        loss: str = "auto",
        scale: Any = "robust",
        temperature: float | str = 0.0,
        approximate: bool | str = "auto",
        max_instances: int | str = "auto",
        max_rounds: int = 50,
        tol: float = 1e-3,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())


class ALPSVM(SuperbagSVM):
    """ALP-SVM with superbags: AL-SVM, annealed, with an expected share of positives.

    Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "alp"

    def __init__(
        self,
        *,
        n_superbags: int = 10,
        fraction: Any = 0.5,
        beta: Any = 0.5,
        C: Any = 10.0,
        kernel: str = "rbf",
        gamma: Any = "median",
        loss: str = "squared_hinge",
        scale: Any = "robust",
        temperature: float | str = "auto",
        positive_share: Any = 0.3,
        share_penalty: float | str = "auto",
        approximate: bool | str = "auto",
        max_instances: int | str = "auto",
        max_rounds: int = 50,
        tol: float = 1e-3,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())


class _PlainSVM(SuperbagSVM):
    def __init__(
        self,
        *,
        C: Any = 10.0,
        kernel: str = "rbf",
        gamma: Any = "median",
        loss: str = "auto",
        scale: Any = "robust",
        approximate: bool | str = "auto",
        max_instances: int | str = "auto",
        max_rounds: int = 50,
        tol: float = 1e-3,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())


class InstanceSVM(_PlainSVM):
    """mi-SVM (Andrews, Tsochantaridis and Hofmann, 2002): AL-SVM without superbags.

    Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "al"


class WitnessSVM(_PlainSVM):
    """MI-SVM (Andrews, Tsochantaridis and Hofmann, 2002): AW-SVM without superbags.

    Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "aw"
