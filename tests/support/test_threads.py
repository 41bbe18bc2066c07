import threading

import pytest

from bagwise.support.threads import limit_threads, thread_count, thread_map


@pytest.fixture(autouse=True)
def two_threads():
    with limit_threads(2):
        if thread_count() != 2:
            pytest.skip("needs a BLAS whose threads can be set")
        yield


def test_items_run_at_once_and_come_back_in_order():
    both_running = threading.Barrier(2, timeout=60)

    def meet(item):
        both_running.wait()
        return item

    assert list(thread_map(meet, range(20))) == list(range(20))


def test_nested_work_stays_on_its_thread_with_one_blas_thread():
    def inner(_):
        threads = set(thread_map(lambda _: threading.get_ident(), range(3)))
        return threads == {threading.get_ident()}, thread_count()

    assert list(thread_map(inner, range(2))) == [(True, 1), (True, 1)]


def test_a_failure_is_raised_and_the_threads_are_given_back():
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda item: 1 / item, range(50)))
    assert thread_count() == 2
    assert threading.get_ident() not in thread_map(lambda _: threading.get_ident(), range(2))
