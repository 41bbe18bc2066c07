import numpy as np
import pytest

from bagwise.solvers.diverse_density import find_concepts


def test_finds_the_point_that_positive_bags_share_and_ignores_the_noise_feature():
    rng = np.random.default_rng(0)
    bags, positive = rng.uniform(-5, 5, (60, 4, 3)), np.arange(60) % 2 == 1
    bags[positive, 0, :2] = [2, -1] + 0.05 * rng.normal(size=(30, 2))
    found = find_concepts(
        bags.reshape(-1, 3), np.arange(0, 241, 4), positive, np.arange(4, 8), 20, 30
    )
    centre, scales, loss = (field[found.losses.argmin()] for field in found)
    np.testing.assert_allclose(centre[:2], [2, -1], atol=0.1)
    assert abs(scales[2]) < 0.1 * abs(scales[:2]).min()
    chances = np.exp(-((scales * (bags - centre)) ** 2).sum(axis=2)).max(axis=1)
    assert loss == pytest.approx(-np.log(np.where(positive, chances, 1 - chances)).mean())
