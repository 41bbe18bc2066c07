"""The inner search: choose a method's settings on its training bags alone."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from bagwise.selection.folds import Fold
from bagwise.selection.ranking import placements, sampling_noise
from bagwise.support.arrays import Array
from bagwise.support.progress import track
from bagwise.support.threads import thread_map

Cell = TypeVar("Cell", bound=Hashable)


@dataclass(frozen=True)
class Search(Generic[Cell]):
    ranking: list[Cell]  # the choice first, then the cells to fall back on
    scores: dict[Cell, Array]  # out-of-fold, one a bag; NaN for a bag that no fold held out
    auc: dict[Cell, float]


def search(
    cells: Sequence[Cell],
    folds: Sequence[Fold],
    positive: Array,
    validate: Callable[[Fold], Mapping[Cell, Array]],
) -> Search[Cell]:
    """Keep the first cell unless others beat it by two standard errors; then take their best.

    `validate` scores a fold's test bags under every cell, so that it can share work among them,
    and leaves out any cell whose model is of no use. `cells` come in order of preference.
    """
    results = list(track(thread_map(validate, folds), "Choosing settings", len(folds)))
    usable = [cell for cell in cells if results and all(cell in result for result in results)]
    scores = np.full((len(usable), len(positive)), np.nan)
    for fold, result in zip(folds, results, strict=True):
        for row, cell in zip(scores, usable, strict=True):
            row[fold.test] = result[cell]
    held_out = ~np.isnan(scores).any(axis=0)
    if not usable or len(np.unique(positive[held_out])) < 2:
        return Search(list(cells), {}, {})

    placed, is_positive = placements(positive[held_out], scores[:, held_out]), positive[held_out]
    areas, gains = placed[:, is_positive].mean(axis=1), placed - placed[0]
    contends = areas - areas[0] >= sampling_noise(is_positive, gains)
    ranked = [usable[i] for i in np.lexsort((-areas, ~contends))]
    return Search(
        ranking=ranked + [cell for cell in cells if cell not in usable],
        scores=dict(zip(usable, scores, strict=True)),
        auc=dict(zip(usable, areas.tolist(), strict=True)),
    )
