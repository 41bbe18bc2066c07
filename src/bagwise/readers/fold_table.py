"""A user's own folds: a table of bag ids, each with the fold that tests it."""

from typing import Any

import pandas as pd

from bagwise.bags import Bags
from bagwise.readers.cells import to_ids
from bagwise.readers.grouping import Grouping
from bagwise.readers.names import says
from bagwise.readers.tables import ALL_AS_TEXT, open_table
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted


def read_folds(source: Any, bags: Bags) -> Any:
    """The `folds` argument of `evaluate`. Folds named "train" and "test" mean one split."""
    cells = open_table(source, None, ALL_AS_TEXT).cells
    names = cells.column_names
    fold = next((name for name in names if says(name, "split")), names[-1])
    own_ids = [str(bag) for bag in bags.ids]
    columns = [to_ids(cells[name]) for name in names if name != fold]
    if not columns:
        raise BagwiseError("A table of folds needs a column of bag ids and a column 'fold'.")
    ids = max(columns, key=lambda column: len(set(own_ids) & set(map(str, column.levels))))
    listed = ids.codes >= 0
    folds = Grouping(ids.codes[listed], ids.levels).per_bag(
        to_ids(cells[fold].filter(listed)), "folds"
    )
    found = pd.Series(folds.values(), index=ids.levels.astype(str)).reindex(own_ids)
    if found.isna().any():
        raise BagwiseError(
            f"The table of folds has no fold for the bags {quoted(found.index[found.isna()])}."
        )
    fold_of: Array = found.to_numpy()
    words = found.astype(str).str.casefold().to_numpy()
    return [(words != "test", words == "test")] if {"train", "test"} <= set(words) else fold_of
