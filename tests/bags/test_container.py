import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split

from bagwise import Bags, BagwiseError
from bagwise.bags.sources import PieceSource

ROWS = np.arange(12.0).reshape(6, 2)


def three_bags(rows=ROWS):
    return Bags(
        rows,
        [3, 1, 2],
        ids=["a", "b", "c"],
        feature_names=["u", "v"],
        groups=[7, 7, 8],
        extras={"coords": -ROWS},
    )


def test_an_integer_gives_that_bags_rows():
    bags = three_bags()
    assert (len(bags), bags.shape, bags.n_instances, bags.n_features) == (3, (3,), 6, 2)
    assert bags[1].tolist() == [[6, 7]]
    assert bags[-1].tolist() == [[8, 9], [10, 11]]
    with pytest.raises(IndexError):
        bags[3]


@pytest.mark.parametrize("index", [[2, 0], slice(None, None, -2), (np.array([-1, 0]), ...)])
def test_a_view_shares_the_rows_and_carries_everything_along(index):
    bags = three_bags()
    view = bags[index]
    assert view.source is bags.source
    assert (view.ids.tolist(), view.groups.tolist()) == (["c", "a"], [8, 7])
    assert view.instances.tolist() == ROWS[[4, 5, 0, 1, 2]].tolist()
    assert np.array_equal(view.extras["coords"], -view.instances)


def test_views_of_views_masks_and_repeats():
    view = three_bags()[[2, 0, 2]][np.array([True, False, True])]
    assert view.instances.tolist() == ROWS[[4, 5, 4, 5]].tolist()


def test_scikit_learn_splits_whole_bags():
    train, test = train_test_split(three_bags(), test_size=1, shuffle=False)
    assert (train.ids.tolist(), test.ids.tolist()) == (["a", "b"], ["c"])
    assert np.asarray(Bags(ROWS, [3, 3])).shape == (2,)


def test_positions_of_instances():
    bags = three_bags()
    assert bags.bag_of([0, 2, 3, 4]).tolist() == [0, 0, 1, 2]
    assert bags.rows_of(np.array([2, 1])).tolist() == [4, 5, 3]
    assert [part.tolist() for part in bags.split(np.arange(6))] == [[0, 1, 2], [3], [4, 5]]
    assert bags.take(np.array([5, 0, 0])).tolist() == ROWS[[5, 0, 0]].tolist()
    assert bags.take(np.array([], int)).shape == (0, 2)


@pytest.mark.parametrize(
    ("given", "kept"), [("float32", "float32"), ("float16", "float32"), ("int8", "float64")]
)
def test_rows_are_floats_of_enough_digits(given, kept):
    assert three_bags(ROWS.astype(given))[0].dtype == kept


def test_sparse_rows_stay_sparse():
    doubled = three_bags(sparse.csc_array(ROWS))[[2, 1]].map(lambda rows: 2 * rows).cached()
    assert doubled.instances.toarray().tolist() == (2 * ROWS[[4, 5, 3]]).tolist()


def test_chunks_cover_every_row_once_with_its_bag(monkeypatch):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", "0")
    sizes = [1, 255, 700, 2, 42]
    owners = np.repeat(np.arange(5), sizes)
    chunks = list(Bags(owners[:, None], sizes).scan(lambda chunk: chunk))
    assert len(chunks) == 4
    assert np.concatenate([chunk.rows[:, 0] for chunk in chunks]).tolist() == owners.tolist()
    for chunk in chunks:
        told = np.repeat(np.arange(5)[chunk.bags], np.diff(chunk.offsets))
        assert told.tolist() == owners[chunk.span].tolist()


@pytest.mark.parametrize(("budget", "n_computed"), [("1500", 0), ("0", 6)])
def test_a_map_is_lazy_and_cached_only_within_the_budget(monkeypatch, budget, n_computed):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", budget)
    seen = []
    mapped = three_bags().map(lambda rows: seen.extend(rows) or rows[:, :1] + 1)
    assert len(seen) == 1
    cached = mapped.cached()
    seen.clear()
    assert cached.instances.tolist() == (ROWS[:, :1] + 1).tolist()
    assert len(seen) == n_computed
    assert (cached.groups.tolist(), list(cached.extras)) == ([7, 7, 8], ["coords"])


def test_a_view_pickles():
    view = pickle.loads(pickle.dumps(three_bags()[[2]]))
    assert (view.ids.tolist(), view[0].tolist()) == (["c"], ROWS[4:].tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [6, 0], "ids": ["a", "b"]}, "Bag 'b' is empty"),
        ({"sizes": [3, 2]}, "need 5 rows, but 6"),
        ({"ids": [1]}, "need 2 ids, but 1"),
        ({"feature_names": ["u"]}, "need 2 feature names"),
        ({"extras": {"coords": [1, 2]}}, "need 6 coords"),
        ({"groups": [1, 2, 3]}, "2 bags, but groups"),
        ({"rows": np.zeros(6)}, "rows of at least one feature"),
    ],
)
def test_a_broken_structure_is_refused(options, message):
    with pytest.raises(BagwiseError, match=message):
        Bags(**{"rows": ROWS, "sizes": [3, 3]} | options)


def test_any_rows_of_a_view_of_pieces_are_those_of_the_stacked_bags(monkeypatch):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", "0")  # so that many rows take several chunks
    rng, order = np.random.default_rng(0), [3, 0, 1, 4]
    pieces = [rng.random((size, 2)) for size in (300, 1, 40, 500, 7)]
    view = Bags(PieceSource(pieces), list(map(len, pieces)))[order]
    rows = np.vstack([pieces[bag] for bag in order])
    for start, stop in [(0, 500), (10, 20), (499, 501), (500, 801), (800, 801), (3, 808)]:
        assert np.array_equal(view.read(slice(start, stop)), rows[start:stop])
    assert np.array_equal(view.take(chosen := rng.integers(808, size=900)), rows[chosen])
