"""The settings of the pooled model that "auto" tries."""

from typing import Any, Literal, NamedTuple, TypeAlias

from bagwise.features.scaling import Scale
from bagwise.support.parameters import grid
from bagwise.targets import Binary, Target

Kernel: TypeAlias = Literal["linear", "rbf"]
_Grids: TypeAlias = dict[Kernel, dict[str, tuple[float, ...]]]

# Of two classes, either can be taken as the positive one. Other targets need both signs for that.
_OF_CLASSES: _Grids = {
    "rbf": {"sharpness": (0.1, 0.3), "penalty": (1e-3, 1e-4)},
    "linear": {"sharpness": (1.0,), "penalty": (0.05, 0.5, 0.01)},
}
_OF_OTHERS: _Grids = {
    "rbf": {"sharpness": (2.0, -2.0, 0.2), "penalty": (1e-3, 1e-2)},
    "linear": {"sharpness": (2.0, -2.0), "penalty": (0.03, 0.3)},
}


class Options(NamedTuple):
    """The estimator's parameters."""

    kernel: Any = "auto"
    scale: Any = "auto"
    gamma: Any = "half median"
    sharpness: Any = "auto"
    penalty: Any = "auto"
    n_landmarks: Any = "auto"
    max_instances: Any = "auto"
    inner_folds: int = 3


class Candidate(NamedTuple):
    kernel: Kernel
    scale: Scale
    gamma: float | str | None
    sharpness: float
    penalty: float

    @property
    def space(self) -> tuple[Kernel, Scale, float | str | None]:
        """Candidates of one space are solved together."""
        return self.kernel, self.scale, self.gamma


def candidates_of(
    kernel: Kernel, options: Options, target: Target, auto_scales: tuple[Scale, ...]
) -> list[Candidate]:
    when_auto = {"kernel": (), "scale": auto_scales, "gamma": ("half median", "median")}
    own = (_OF_CLASSES if isinstance(target, Binary) else _OF_OTHERS)[kernel]
    options = options._replace(kernel=kernel, gamma=None if kernel == "linear" else options.gamma)
    return list(dict.fromkeys(grid(Candidate, options, {**when_auto, **own})))
