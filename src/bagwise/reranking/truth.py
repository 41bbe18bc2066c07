"""True labels, which judge a ranking and never shape it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bagwise.readers.names import says
from bagwise.readers.schema.cells import to_categories
from bagwise.reranking.tables import find_name_column, open_named_table, texts_of
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import lookup

# The paper counts both "good" and "ok" images as relevant.
_RELEVANT = ("1", "true", "yes", "good", "ok", "relevant")
_JUNK = ("0", "-1", "false", "no", "junk", "bad", "irrelevant")
_MEANINGS = dict.fromkeys(_RELEVANT, 1.0) | dict.fromkeys(_JUNK, 0.0)


def with_truth(images: pd.DataFrame, labels: Any) -> pd.DataFrame:
    """The images with a column `relevant`: 1, 0, or missing where the labels do not say."""
    if labels is None:
        return images
    known = _read_labels(pd.Series(labels) if isinstance(labels, Mapping) else labels)
    names = images["name"].where(images["is_result"])
    relevant = (images["category"] + "/" + names).map(known).fillna(names.map(known))
    if relevant.isna().all():
        raise BagwiseError(
            f"No label is for one of the results: the labels name {quoted(known.index, 3)}, "
            f"and the results are {quoted(names.dropna(), 3)}."
        )
    return images.assign(relevant=relevant.astype("Int64"))


def _read_labels(source: Any) -> pd.Series:
    """1 or 0 by name, or by category/name."""
    cells = open_named_table(source)
    name_column = find_name_column(cells) or cells.column_names[0]
    category_column = lookup("category", cells.column_names)
    others = [name for name in cells.column_names if name not in (name_column, category_column)]
    marked = [name for name in others if says(name, "label") or name.casefold() == "relevant"]
    if len(marked or others) != 1:
        raise BagwiseError(
            "The labels need a column of names and a column 'label', "
            f"but have {quoted(cells.column_names)}."
        )
    names = texts_of(cells, name_column)
    if category_column:
        pairs = zip(texts_of(cells, category_column), names, strict=True)
        names = [f"{category}/{name}" for category, name in pairs]
    words = to_categories(cells[(marked or others)[0]])
    meanings = [*map(_meaning, words.levels), np.nan]  # a blank's code is −1
    known = pd.Series(np.take(meanings, words.codes), names).dropna().groupby(level=0, sort=False)
    if len(torn := known.first().index[known.nunique() > 1]):
        raise BagwiseError(f"The labels call {quoted(torn)} both relevant and junk.")
    return known.first()


def _meaning(word: str) -> float:
    if (meaning := _MEANINGS.get(word.casefold().removesuffix(".0"))) is None:
        raise BagwiseError(
            f"The label {word!r} is neither relevant ({', '.join(_RELEVANT)}) "
            f"nor junk ({', '.join(_JUNK)})."
        )
    return meaning
