import threading
from types import SimpleNamespace

import pytest
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController, threadpool_info

from bagwise.cli.method_options import core_limit
from bagwise.support import threads
from bagwise.support.threads import limit_threads, thread_count, thread_map


def mock_accelerate(patch):
    """Eight cores, and a BLAS that threadpoolctl does not see."""
    patch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api=[]))
    patch.setattr(threads, "cpu_count", lambda: 8)


@pytest.fixture
def accelerate(monkeypatch):
    mock_accelerate(monkeypatch)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)


@pytest.fixture(params=["this machine", "accelerate"])
def two_threads(request):
    if request.param == "accelerate":
        request.getfixturevalue("accelerate")
    with limit_threads(2):
        yield


def test_items_run_at_once_and_come_back_in_order(two_threads):
    both_running = threading.Barrier(2, timeout=60)

    def meet(item):
        both_running.wait()
        return item

    assert list(thread_map(meet, range(20))) == list(range(20))


def test_nested_work_stays_on_its_thread_with_one_blas_thread(two_threads):
    def inner(_):
        used = set(thread_map(lambda _: threading.get_ident(), range(3)))
        return used == {threading.get_ident()}, thread_count()

    assert list(thread_map(inner, range(2))) == [(True, 1), (True, 1)]


def test_a_failure_is_raised_and_the_threads_are_given_back(two_threads):
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda item: 1 / item, range(50)))
    assert thread_count() == 2
    assert threading.get_ident() not in thread_map(lambda _: threading.get_ident(), range(2))


def test_a_blas_without_threads_does_not_hold_back_the_others(monkeypatch):
    libraries = [
        SimpleNamespace(num_threads=4, threading_layer="pthreads"),
        SimpleNamespace(num_threads=1, threading_layer="disabled"),
    ]
    monkeypatch.setattr(threads, "_blas", lambda: SimpleNamespace(lib_controllers=libraries))
    assert thread_count() == 4


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, 8),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "99"}, 8),
        ({"VECLIB_MAXIMUM_THREADS": "2"}, 2),
        ({"OMP_NUM_THREADS": "2", "VECLIB_MAXIMUM_THREADS": "4"}, 2),
        ({"OMP_NUM_THREADS": "0", "VECLIB_MAXIMUM_THREADS": "all"}, 8),
    ],
)
def test_an_unseen_blas_leaves_it_to_the_environment(
    accelerate, monkeypatch, environment, expected
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert thread_count() == expected


def test_jobs_and_joblib_govern_an_unseen_blas(accelerate, monkeypatch):
    def count_in_worker():
        with pytest.MonkeyPatch.context() as patch:
            mock_accelerate(patch)
            return thread_count()

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with core_limit(3):
        assert thread_count() == 3
        assert Parallel(2)([delayed(count_in_worker)()]) == [1]
    assert thread_count() == 2


def test_a_fit_keeps_its_threads_while_blas_has_one():
    def of_blas():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threads.limit_threads(2):
        before = of_blas(), threads.thread_count()
        with threads.blas_on_one_thread(), threads.blas_on_one_thread():
            assert (of_blas(), threads.thread_count()) == ({1}, before[1])
            assert set(threads.thread_map(lambda _: threads.thread_count(), [0, 1])) == {1}
        assert (of_blas(), threads.thread_count()) == before


def test_items_taken_together_keep_their_order(two_threads):
    assert list(thread_map(lambda item: -item, range(101), together=7)) == list(range(0, -101, -1))
