"""The inner search: choose a method's settings on its training bags alone."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from bagwise.selection.folds import Fold
from bagwise.support.arrays import Array
from bagwise.support.progress import track
from bagwise.support.threads import thread_map
from bagwise.targets import Target

Candidate = TypeVar("Candidate", bound=Hashable)


@dataclass(frozen=True)
class Search(Generic[Candidate]):
    ranking: list[Candidate]  # the choice first, then the candidates to fall back on
    scores: dict[Candidate, Array]  # out-of-fold, one a bag; NaN for a bag that no fold held out
    merits: dict[Candidate, float]


def search(
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    target: Target,
    validate: Callable[[Fold], Mapping[Candidate, Array]],
) -> Search[Candidate]:
    """Keep the first candidate unless others beat it by two standard errors; then take their best.

    `validate` scores a fold's test bags under every candidate, so that they can share work, and
    leaves out any whose model is of no use. `candidates` come in order of preference.
    """
    results = list(track(thread_map(validate, folds), "Choosing settings", len(folds)))
    usable = [each for each in candidates if results and all(each in result for result in results)]
    scores = np.full((len(usable), len(target)), np.nan)
    for fold, result in zip(folds, results, strict=True):
        for row, candidate in zip(scores, usable, strict=True):
            row[fold.test] = target.aligned(result[candidate])
    held_out = ~np.isnan(scores).any(axis=0)
    if not usable or not target[held_out].is_informative:
        return Search(list(candidates), {}, {})

    merits, noise = target[held_out].compare(scores[:, held_out])
    ranked = [usable[i] for i in np.lexsort((-merits, merits - merits[0] < noise))]
    return Search(
        ranking=ranked + [candidate for candidate in candidates if candidate not in usable],
        scores=dict(zip(usable, scores, strict=True)),
        merits=dict(zip(usable, merits.tolist(), strict=True)),
    )
