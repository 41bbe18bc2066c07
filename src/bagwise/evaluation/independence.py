"""Compare training and test data, so that no bag, copy or patient is on both sides."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from bagwise.bags import BagData, Bags
from bagwise.bags.copies import copies, with_contents
from bagwise.bags.pooling import pool
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.ids import match_beginnings, match_ids

_NUMBER = re.compile(r"(\d+)\D*$")
_COMPARED_BAGS = 32
_REMEDY = "take them out of the test set, or say --allow-copies if they are different bags"


def check_test_set(training: BagData, test: BagData, both: Bags, allow_copies: bool) -> None:
    """`both` are the training bags and then the test bags, with the same features."""
    first, second = both[: len(training.bags)], both[len(training.bags) :]
    if not allow_copies:
        contents = np.asarray(with_contents(both).contents)
        if (seen := np.isin(contents[len(first) :], contents[: len(first)])).any():
            raise BagwiseError(
                f"The test bags {quoted(test.bags.ids[seen])} hold the same rows as training bags; "
                f"{_REMEDY}."
            )
        _check_ids(first, second, training.bags.ids, test.bags.ids)
    _check_groups(training, test)
    _check_other_ids(training, test)


def _check_ids(first: Bags, second: Bags, own_ids: Array, test_ids: Array) -> None:
    """A slide's features may have been extracted twice. But two files may each count from 1."""
    twins = match_ids(test_ids, own_ids)
    if not len(shared := np.flatnonzero(twins >= 0)):
        return
    few = shared[:_COMPARED_BAGS]
    if not _count_afresh(own_ids, test_ids, shared) or _resemble(first[twins[few]], second[few]):
        raise BagwiseError(
            f"The test bags {quoted(test_ids[shared])} have the ids of training bags; {_REMEDY}."
        )


def _count_afresh(own_ids: Array, test_ids: Array, shared: Array) -> bool:
    """Whether the shared ids are numbers from 0 or 1 up to the end of one side."""
    numbers = [_NUMBER.search(str(name)) for name in test_ids[shared]]
    starts_afresh = all(numbers) and min(int(number[1]) for number in numbers if number) <= 1
    return starts_afresh and len(shared) >= 0.8 * min(len(own_ids), len(test_ids))


def _resemble(first: Bags, second: Bags) -> bool:
    """Whether most bags' means are nearest to that of the bag with their id."""
    means = np.nan_to_num(np.vstack([pool(first, "mean"), pool(second, "mean")]))
    own, other = np.split(means / (means.std(axis=0) + 1e-30), 2)
    n_nearest = (cdist(own, other).argmin(axis=1) == np.arange(len(own))).sum()
    return bool(n_nearest > max(len(own) / 2, 5))


def _check_groups(training: BagData, test: BagData) -> None:
    """Where one side has no groups, its bags' ids may still name, or begin with, the other's."""
    if training.groups is None and test.groups is None:
        return
    own, other = (pd.unique(_units(data)) for data in (training, test))
    are_ids = training.groups is None or test.groups is None
    if are_ids:  # numbers are no evidence, as a bag's and a patient's may be alike
        own, other = (np.array([n for n in ids if not str(n).isdecimal()]) for ids in (own, other))
    shared = (match_beginnings if are_ids else match_ids)(other, own) >= 0
    if shared.any():
        raise BagwiseError(
            f"The groups {quoted(other[shared])} are in both training and test data; take them out "
            "of one, or say --group none if they are different ones."
        )


def _units(data: BagData) -> Array:
    return data.bags.ids if data.groups is None else data.groups


def _check_other_ids(training: BagData, test: BagData) -> None:
    """A column may have one patient a row on each side, and so not have been taken for groups."""
    if training.annotations is None or test.annotations is None:
        return
    sides = training.annotations, test.annotations
    for name in training.schema.names("id"):
        if all(name in side for side in sides):
            own, other = (side[name].dropna().to_numpy() for side in sides)
            shared = np.flatnonzero(match_ids(other, own) >= 0)
            are_ids = len(pd.unique(own)) == len(own) > len(training.bags) / 2
            if are_ids and len(shared) and not _count_afresh(own, other, shared):
                raise BagwiseError(
                    f"Training and test bags share {quoted(other[shared])} in column {name!r}; "
                    f"take them out of one, or say --ignore {name!r} if that does not matter."
                )


def describe_grouping(data: BagData, test: BagData | None) -> Iterator[str]:
    """How bags were kept apart, which a reader of any figure needs to know."""
    if data.groups is not None:
        column = "".join(f" by {name!r}" for name in data.schema.names("group"))
        n_groups = len(pd.unique(data.groups))
        yield f"Bags are grouped{column}: each of the {n_groups:,} groups stays on one side."
        if test is not None and test.groups is None:
            yield "The test bags have no groups, so only their ids and rows could be compared."
    else:
        unit = quoted(data.schema.names("bag")) or "bag"
        yield f"Bags are not grouped: each {unit} is taken as independent (see --group)."


def describe_copies(bags: Bags) -> Iterator[str]:
    if (repeated := copies(bags)).any():
        yield (
            f"{repeated.sum():,} bags are copies of others, and none is tested by a model that "
            f"trained on its twin: {quoted(bags.ids[repeated])}."
        )
