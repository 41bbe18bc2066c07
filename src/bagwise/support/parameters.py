"""What each parameter of an estimator may be.

A constructor states a parameter's rule in its type, as `Annotated[int, whole(1)]`. The common
cases have names here.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import get_annotations
from itertools import product
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np

from bagwise.support.errors import BagwiseError


@dataclass(frozen=True)
class Rule:
    description: str
    accepts: Callable[[Any], bool]

    def __repr__(self) -> str:
        return f"<{self.description}>"

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def one_of(*choices: str | None) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)),
        lambda value: isinstance(value, str | None) and value in choices,
    )


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number of at least {least}",
        lambda value: isinstance(value, Integral) and int(value) >= least,
    )


def is_list(value: Any) -> bool:
    """Whether this is a list or the like: a tuple, a range, a 1-D array or a Series."""
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1


def several(rule: Rule) -> Rule:
    return Rule(
        f"a list whose items are {rule.description}",
        lambda value: is_list(value) and len(value) > 0 and all(map(rule.accepts, value)),
    )


def searchable(rule: Rule) -> Rule:
    """One value, a list of them for the inner search, or "auto" for the usual list."""
    return rule | Rule("a list of such values", several(rule).accepts) | AUTO


def _number(description: str, within: Callable[[float], bool]) -> Rule:
    return Rule(description, lambda value: isinstance(value, Real) and within(float(value)))


AUTO = one_of("auto")
POSITIVE = _number("a positive number", lambda value: 0 < value < np.inf)
NOT_ZERO = _number("a number other than 0", lambda value: 0 < abs(value) < np.inf)
NOT_NEGATIVE = _number("a number of at least 0", lambda value: 0 <= value < np.inf)
SHARE = _number("a number above 0 and at most 1", lambda value: 0 < value <= 1)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
FRACTION = _number("a number from 0 to 1", lambda value: 0 <= value <= 1)
ONE_SCALE = one_of("standard", "robust", "uniform", None)
SCALE = searchable(ONE_SCALE)
SEED = (
    whole(0) | one_of(None) | Rule("a RandomState", lambda v: isinstance(v, np.random.RandomState))
)

Value = TypeVar("Value")
Auto: TypeAlias = Literal["auto"]
Searchable: TypeAlias = Value | Sequence[Value] | Auto

Count: TypeAlias = Annotated[int, whole(1)]
CountOrAuto: TypeAlias = Annotated[int | Auto, whole(1) | AUTO]
Folds: TypeAlias = Annotated[int, whole(2)]
Fraction: TypeAlias = Annotated[float, FRACTION]
Positive: TypeAlias = Annotated[float, POSITIVE]
Positives: TypeAlias = Annotated[Searchable[float], searchable(POSITIVE)]
Shares: TypeAlias = Annotated[Searchable[float], searchable(SHARE)]
Seed: TypeAlias = Annotated[int | np.random.RandomState | None, SEED]
Label: TypeAlias = Hashable
ClassWeight: TypeAlias = Annotated[Literal["balanced"] | None, one_of(None, "balanced")]


@cache
def _annotated_rules(cls: type) -> dict[str, Rule]:
    """From the constructors of a class and its bases. The class's own prevail."""
    constructors = [
        vars(base)["__init__"] for base in cls.__mro__[::-1] if "__init__" in vars(base)
    ]
    return {
        name: rule
        for constructor in constructors
        for name, annotation in get_annotations(constructor).items()
        for rule in getattr(annotation, "__metadata__", ())
        if isinstance(rule, Rule)
    }


def check_parameters(estimator: object) -> None:
    cls: type = type(estimator)
    for name, rule in _annotated_rules(cls).items():
        if not rule.accepts(value := getattr(estimator, name)):
            raise BagwiseError(
                f"{type(estimator).__name__}'s {name} must be {rule.description}, not {value!r}."
            )


def grid(candidate: Any, estimator: object, when_auto: Mapping[str, tuple[Any, ...]]) -> list[Any]:
    """A `candidate`, which is a named tuple of parameters, for every combination of values."""
    axes = [values_to_try(getattr(estimator, name), when_auto[name]) for name in candidate._fields]
    return [candidate(*values) for values in product(*axes)]


def values_to_try(value: Any, when_auto: tuple[Any, ...]) -> tuple[Any, ...]:
    """The values that the inner search tries for one parameter, the favourite first."""
    if AUTO.accepts(value):
        return when_auto
    values = value if is_list(value) else [value]
    return tuple(each.item() if isinstance(each, np.generic) else each for each in values)
