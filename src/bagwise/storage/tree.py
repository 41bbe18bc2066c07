"""A fitted model as a tree of JSON values and plain arrays, and back."""

import dataclasses
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from scipy import sparse
from sklearn.pipeline import Pipeline

from bagwise.bags.schema import Column, Schema
from bagwise.storage.classes import LOCATIONS
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError


class UnknownClassError(LookupError):
    """The tree names a class that this version does not have."""


class Encoder:
    """Parts that a model shares, such as its classes' prototypes, are written once."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bool | int | float | str | None):
            return value
        if type(value) is list or isinstance(value, range | pd.Series | pd.Index | ExtensionArray):
            return [self.encode(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if type(value) is dict:
            return {"dict": [self.encode(list(pair)) for pair in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": self.encode(value.tolist())}
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, Schema):
            return {"schema": self.encode(dataclasses.asdict(value))}
        if sparse.issparse(value):
            value = sparse.csr_array(value)
            return {"csr": self.encode([value.data, value.indices, value.indptr, value.shape])}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.encode(value.get_state())}
        return self._encode_object(value)

    def _encode_object(self, value: Any) -> dict[str, Any]:
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        name = type(value).__name__
        if name not in LOCATIONS or pkgutil.resolve_name(LOCATIONS[name]) is not type(value):
            raise BagwiseError(
                f"A model file cannot hold a {name}; in Python, save this model with pickle."
            )
        number = self._numbers[id(value)] = len(self._numbers)
        if dataclasses.is_dataclass(value):
            given, learned = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, {}
        else:
            # Pipeline's other parameters vary with scikit-learn's version and affect no score.
            given = (
                {"steps": value.steps} if isinstance(value, Pipeline) else value.get_params(False)
            )
            learned = {key: item for key, item in vars(value).items() if _is_learned(key)}
        return {
            "class": name,
            "number": number,
            "given": self.encode(given),
            "learned": self.encode(learned),
        }


class Decoder:
    def __init__(self, read_array: Callable[[int], Array]) -> None:
        self._read_array = read_array
        self._objects: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self.decode(item) for item in node]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"objects": items}:
                return np.array(self.decode(items), dtype=object)
            case {"array": number}:
                return self._read_array(number)
            case {"schema": fields}:
                fields = self.decode(fields)
                return Schema(**fields | {"columns": tuple(Column(**c) for c in fields["columns"])})
            case {"csr": parts}:
                *arrays, shape = self.decode(parts)
                matrix = sparse.csr_array(tuple(arrays), shape=shape)
                matrix.check_format(full_check=True)
                return matrix
            case {"random_state": state}:
                generator = np.random.RandomState()
                generator.set_state(self.decode(state))
                return generator
            case {"class": name} if name not in LOCATIONS:
                raise UnknownClassError(name)
            case {"same": number}:
                return self._objects[number]
            case {"class": name, "number": number, "given": given, "learned": learned}:
                value = pkgutil.resolve_name(LOCATIONS[name])(**self.decode(given))
                vars(value).update(
                    {k: v for k, v in self.decode(learned).items() if _is_learned(k)}
                )
                self._objects[number] = value
                return value
            case dict():
                raise KeyError(*node)
        return node


def _is_learned(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")
