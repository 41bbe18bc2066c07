"""Which of two classes holds the witnesses, judged by taking each as the positive one in turn."""

from typing import NamedTuple

import numpy as np

from bagwise.support.arrays import Array
from bagwise.targets.ranking import auc, placements, sampling_noise


class WitnessScores(NamedTuple):
    """Bag scores that part the classes if the positive bags are those with witnesses."""

    positive: Array
    scores: Array | None  # NaN for a bag that no fold held out; None without a useful model


def separation(direction: WitnessScores) -> tuple[float, float]:
    """How well the scores part the classes: AUC, then effect size to settle a tie."""
    if direction.scores is None:
        return 0.0, 0.0
    known = ~np.isnan(direction.scores)
    positive, scores = direction.positive[known], direction.scores[known]
    gap = scores[positive].mean() - scores[~positive].mean()
    return auc(positive, scores), float(gap / (scores.std() or 1.0))


def clearly_beats(one: WitnessScores, other: WitnessScores) -> bool:
    """Whether `one` beats both chance and `other`, on the same bags, by more than noise."""
    if one.scores is None or other.scores is None:
        return one.scores is not None
    known = ~np.isnan(one.scores + other.scores)
    positive = one.positive[known]
    ours, theirs = (
        placements(positive, one.scores[known]),
        placements(~positive, other.scores[known]),
    )
    gain = ours[positive].mean() - max(theirs[positive].mean(), 0.5)
    return bool(gain > sampling_noise(positive, ours - theirs))
