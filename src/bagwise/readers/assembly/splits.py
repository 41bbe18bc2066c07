"""Training and test bags, from the words or fold names that each bag was given."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bagwise.readers.names import in_words, says, side_named
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_UNUSED = {"", "unused", "none", "na", "nan", "exclude", "excluded", "ignore", "ignored", "skip"}


class GivenFolds(list[tuple[Array, Array]]):
    """Masks of training and test bags, with a name for each pair and `notes` on the other bags."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[Any] = []
        self.notes: list[str] = []
        self.has_sides = False  # whether they were given as training and test bags

    def add(self, name: Any, train: Array, test: Array) -> None:
        self.append((train, test))
        self.names.append(name)


def _is_unused(word: object) -> bool:
    return pd.isna(word) or str(word) in ("-1", "-1.0") or in_words(str(word)) in _UNUSED


def to_splits(columns: Mapping[str, Array], ids: Array) -> GivenFolds:
    """Each column has, for every bag, either its side of one split or the name of its fold."""
    folds, left_out, of_validation = GivenFolds(), np.zeros(len(ids), bool), set()
    for name, words in columns.items():
        meanings = {word: _is_unused(word) or side_named(word) for word in pd.unique(words)}
        unused = np.asarray(pd.Series(words).map(meanings).eq(True) | pd.isna(words))
        left_out |= unused
        if unused.all():
            raise BagwiseError(f"None of the bags has a fold in {name!r}.")
        if any(isinstance(meaning, str) for meaning in meanings.values()):
            folds.has_sides = True
            _refuse_strange_words(name, (word for word, side in meanings.items() if not side))
            of_validation.add(_add_split(folds, name, pd.Series(words).map(meanings).to_numpy()))
        else:
            _add_folds(folds, name, words, unused, is_alone=len(columns) == 1)
    folds.notes += sorted(filter(None, of_validation))
    if left_out.any():
        where = "are in no fold and were" if len(columns) == 1 else "were, in some splits,"
        folds.notes.append(f"{left_out.sum():,} bags {where} left out: {quoted(ids[left_out])}.")
    return folds


def _refuse_strange_words(name: str, words: Iterable[Any]) -> None:
    if strange := list(words):
        raise BagwiseError(
            f"The split {name!r} has {quoted(strange)} beside words such as 'train' and 'test'; "
            "write 'train', 'val' or 'test' for each bag, or leave it blank to leave the bag out."
        )


def _add_split(folds: GivenFolds, name: str, sides: Array) -> str | None:
    """Returns what became of the validation bags."""
    train, validation, test = (sides == side for side in ("train", "val", "test"))
    if not train.any() or not (test | validation).any():
        raise BagwiseError(
            f"The split {name!r} needs both training and test bags among those that were read, "
            f"but has {train.sum():,} and {test.sum():,}."
        )
    if not test.any():
        folds.add(name, train, validation)
        return "There are no test bags, so the validation bags are scored."
    folds.add(name, train | validation, test)
    if validation.any():
        return (
            "The validation bags joined the training bags, within which each method tunes itself."
        )
    return None


def _add_folds(folds: GivenFolds, name: str, words: Array, unused: Array, is_alone: bool) -> None:
    codes, levels = pd.factorize(pd.Series(words).mask(unused).convert_dtypes(), sort=True)
    are_flags = {str(level).casefold() for level in levels} <= {"true", "false", "yes", "no"}
    may_be_sides = not is_alone or (says(name, "split") and "fold" not in name.casefold())
    if are_flags or (may_be_sides and set(map(str, levels)) <= {"0", "1", "2"}):
        raise BagwiseError(
            f"The folds in {name!r} are {quoted(levels)}, which does not say which bags are the "
            "test; write 'train' and 'test' in their place, or call the one column 'fold'."
        )
    for code, level in enumerate(levels.tolist()):
        folds.add(level, (codes != code) & ~unused, codes == code)
