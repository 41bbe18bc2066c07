"""All the images of one run, results and negatives alike."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted


@dataclass(frozen=True)
class Pool:
    """Each category's results take all the other images as their negatives.

    `images` has a row for each row of `features`, in the original order. Its columns are `name`,
    `is_result`, `category` (empty where the results are one list), `fingerprint` (equal for
    copies, and missing for a blank image) and, for files, `path`.
    """

    images: pd.DataFrame
    features: Array
    skipped: dict[str, str] = field(default_factory=dict)
    ignored_columns: list[str] = field(default_factory=list)


def as_results(names: Sequence[str], categories: Sequence[str] | str = "") -> pd.DataFrame:
    return pd.DataFrame({"name": names, "is_result": True, "category": categories})


def as_negatives(names: Sequence[str]) -> pd.DataFrame:
    return as_results(names).assign(is_result=False)


def fingerprint(values: Array) -> str:
    return hashlib.blake2b(values.tobytes(), digest_size=16).hexdigest()


def check_sides(usable: pd.DataFrame) -> None:
    """Refuse images among which there is nothing to rank, or nothing to rank against."""
    categories = usable["category"][usable["is_result"]].unique()
    if not len(categories):
        raise BagwiseError("The results hold no image that can be read and is not blank.")
    if len(categories) == 1 and usable["is_result"].all():
        raise BagwiseError(
            f"Only the category {quoted(categories)} has images, so it has no negatives; "
            "give some with --negatives."
            if categories[0]
            else "The negatives hold no image that can be read and is not blank."
        )
