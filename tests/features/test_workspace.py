import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bagwise as bw
from bagwise import Bags
from bagwise.features.distances import Distances
from bagwise.features.maps import Linear, PooledMap
from bagwise.features.prototypes import prototype_distances, prototypes_without
from bagwise.features.working_set import fair_set
from bagwise.features.workspace import Workspace, shared
from tests.examples import planted_bags

NEGATED = Linear(None, np.array([-1.0]), 0.0)


def numbered(*sizes, seed=0):
    """Each row holds its own position."""
    return Workspace(Bags(np.arange(sum(sizes), dtype=float)[:, None], sizes), seed)


def test_work_is_remembered_by_its_parameters_and_its_workspace():
    workspace = numbered(10, 10)
    first = prototype_distances(workspace, "robust", 3)
    assert prototype_distances(workspace, "robust", 3) is first
    assert prototype_distances(workspace, "robust", 4).own_width == 4
    assert prototype_distances(workspace, "robust", 4).source is first.source
    assert prototype_distances(numbered(10, 10), "robust", 3) is not first


def test_random_streams_depend_only_on_the_seed_and_the_purpose():
    workspace = numbered(1)
    first, other_purpose, again = (workspace.rng(purpose).random() for purpose in "aba")
    assert first == again
    assert len({first, other_purpose, numbered(1, seed=1).rng("a").random()}) == 3


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize(("size", "n_sampled"), [(10, 10), (40_000, 29_996)])
def test_samples_and_pools_are_the_same_from_the_cache(size, n_sampled, cached):
    workspace, pooled_map = numbered(4, size), PooledMap(NEGATED, "min")
    if cached:
        workspace.mapped(NEGATED)
    assert np.bincount(workspace.sample_bags).tolist() == [4, n_sampled]
    assert np.array_equal(-workspace.sample(NEGATED)[:, 0], workspace.sample_positions)
    assert workspace.pooled([pooled_map])[pooled_map].tolist() == [[-3], [-3 - size]]


@pytest.mark.parametrize(("limit", "sizes"), [(500, [2, 90, 8]), (12, [2, 5, 5]), (1, [1, 1, 1])])
def test_thinning_keeps_every_bag(limit, sizes):
    workspace = numbered(2, 90, 8)
    rows = fair_set(workspace, limit)
    bags, positions = rows.bags, rows.positions
    assert bags.sizes.tolist() == np.bincount(workspace.bags.bag_of(positions)).tolist() == sizes
    assert np.array_equal(-rows.rows(NEGATED)[:, 0], positions)


def test_prototypes_that_belong_to_held_out_rows_are_dropped():
    workspace, distances = numbered(3, 3), Distances(None, np.array([[1.0], [4.0]]))
    held_out = np.array([0, 0, 1, 1, 1, 0], bool)
    assert prototypes_without(workspace, distances, held_out).tolist() == [True, False]


@pytest.mark.parametrize("size", [10, 40_000])
def test_parts_of_the_sample_are_the_same_whether_or_not_it_is_held(size):
    workspace = numbered(4, size)
    for _ in range(2):
        blocks = np.vstack(list(workspace.sample_blocks(NEGATED)))
        thinned = workspace.thinned_sample(NEGATED, 5)
        whole = workspace.sample(NEGATED)
        assert np.array_equal(blocks, whole)
        assert np.array_equal(thinned, whole[:: 1 + len(whole) // 5])


def test_rows_that_are_shed_are_freed_and_come_back_the_same():
    workspace = numbered(4, 40_000)
    rows = fair_set(workspace, 50_000)
    held = [weakref.ref(each) for each in (workspace.sample(NEGATED), rows.rows(NEGATED))]
    workspace.shed_rows()
    assert [each() for each in held] == [None, None]
    assert np.array_equal(-rows.rows(NEGATED)[:, 0], rows.positions)


def test_a_fit_frees_its_work_without_the_garbage_collector(monkeypatch):
    made, build = weakref.WeakSet(), Workspace.__init__
    monkeypatch.setattr(
        Workspace, "__init__", lambda own, *given: made.add(own) or build(own, *given)
    )
    gc.disable()
    try:
        model = bw.AutoMIL(max_bags=20).fit(*planted_bags()[:2])
        assert (model.n_bags_used_, len(made)) == (20, 0)
    finally:
        gc.enable()


def test_threads_that_race_for_shared_work_get_one_object():
    workspace, both_inside = (
        Workspace(Bags(np.ones((1, 1)), [1]), 0),
        threading.Barrier(2, timeout=60),
    )

    @shared
    def work(workspace):
        both_inside.wait()
        return object()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, [workspace] * 2)
    assert first is second
