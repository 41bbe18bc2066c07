import numpy as np
import pytest

from bagwise.selection.direction import WitnessScores, clearly_beats, separation

POSITIVE = np.arange(200) % 2 == 0
NOISE = np.random.default_rng(0).normal(size=(2, 200))


def test_separation_is_auc_then_effect_size_over_the_held_out_bags():
    assert separation(WitnessScores(POSITIVE[:5], np.array([3, 1, 3, 1, np.nan]))) == (1, 2)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"), [(3, 1, True), (1.2, 1, False), (9, 9, False), (0, -1, False)]
)
def test_only_a_gain_beyond_noise_and_chance_is_clear(ours, theirs, expected):
    one = WitnessScores(POSITIVE, NOISE[0] + ours * POSITIVE)
    other = WitnessScores(~POSITIVE, NOISE[1] + theirs * ~POSITIVE)
    assert clearly_beats(one, other) == expected
