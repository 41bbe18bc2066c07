"""The data sets of a benchmark, by the names of their rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import filter as matching
from os import PathLike
from pathlib import Path
from typing import Any

from bagwise.bags import BagData
from bagwise.datasets.catalogue import DATASETS
from bagwise.datasets.opening import open_data
from bagwise.evaluation.problem import as_labelled
from bagwise.support.errors import BagwiseError


def by_row(sources: Any) -> dict[str, Any]:
    """Names such as "newsgroups*" stand for all that they match."""
    if isinstance(sources, Mapping):
        named = {str(name): source for name, source in sources.items()}
    else:
        is_one = isinstance(sources, str | PathLike | BagData) or not isinstance(sources, Iterable)
        given = [each for source in ([sources] if is_one else sources) for each in _expand(source)]
        short = [_name(source, number) for number, source in enumerate(given, 1)]
        counts = Counter(short)
        names = [n if counts[n] == 1 else str(own) for n, own in zip(short, given, strict=True)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise BagwiseError(f"{twice[0]} is given twice, and would count twice in the ranks.")
        named = dict(zip(names, given, strict=True))
    if not named:
        raise BagwiseError("No data sets were given.")
    return named


def _expand(source: Any) -> list[Any]:
    is_pattern = isinstance(source, str) and not Path(source).exists()
    return (matching(DATASETS, source) if is_pattern else []) or [source]


def _name(source: Any, number: int) -> str:
    if not isinstance(source, str | PathLike):
        return f"data set {number}"
    path = Path(source)
    return path.resolve().name if path.is_dir() else path.stem


def as_data(source: Any) -> BagData:
    if isinstance(source, str | PathLike):
        return open_data(source, {})
    return as_labelled(source, "A data set must be a name, a path, or")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which data set an error is about."""
    try:
        yield
    except BagwiseError as error:
        raise BagwiseError(f"In {name}: {error}") from error
