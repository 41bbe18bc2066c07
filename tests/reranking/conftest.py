import numpy as np
import pytest

from tests.reranking.pictures import as_table, clusters, write_search


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def folders(tmp_path, rng):
    """A search for rings that also found boxes and crosses, its negatives, and the shapes."""
    shapes = write_search(tmp_path / "rings", ["box", "ring", "cross", "ring"] * 3, rng)
    write_search(tmp_path / "others", ["box", "cross"] * 5, rng)
    return tmp_path / "rings", tmp_path / "others", shapes


@pytest.fixture
def tables(rng):
    """Results of which half are good, negatives like their junk, and the truth by name."""
    rows, corners = clusters([45, 15, 15, 15], rng)
    results = as_table(rows, "r")
    negatives = as_table(clusters([0, 40, 40, 40], rng)[0], "n")
    return results, negatives, dict(zip(results["file"], corners == 0, strict=True))
