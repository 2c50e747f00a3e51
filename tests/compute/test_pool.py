import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import factorscope as fs
from factorscope.compute import blas
from factorscope.compute.pool import Pool


def blas_threads(_=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def on_another_thread(function):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(function).result()


def test_blas_has_one_thread_in_a_pool_on_any_thread_and_gets_the_others_back():
    def in_a_pool():
        with Pool(2) as pool:
            return set().union(*pool.map(blas_threads, range(4)))

    with threadpool_limits(3, "blas"):
        assert [in_a_pool(), on_another_thread(in_a_pool), in_a_pool()] == [{1}] * 3
        assert blas_threads() == {3}
        first = Pool(1).__enter__()
        second = on_another_thread(Pool(1).__enter__)
        first.__exit__()
        assert blas_threads() == {1}
        on_another_thread(second.__exit__)
        assert blas_threads() == {3}


def test_a_fit_gives_the_same_scores_off_the_main_thread(demo):
    def lists():
        return fs.ImplicitALS(factors=128, epochs=2, reg=10, alpha=1).fit(demo).recommend()

    with threadpool_limits(2, "blas"):
        assert lists().equals(on_another_thread(lists))


def take_both_locks():
    with Pool(2) as pool, global_compiler_lock:
        assert pool.map(abs, [-1, -2]) == [1, 2]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("lock", [blas._lock, global_compiler_lock], ids=["blas", "compiler"])
def test_a_child_forked_while_another_thread_holds_a_lock_can_work(lock):
    held, forked = threading.Event(), threading.Event()

    def hold():
        with lock:
            held.set()
            forked.wait(0.3)

    threading.Thread(target=hold).start()
    held.wait()
    child = multiprocessing.get_context("fork").Process(target=take_both_locks, daemon=True)
    child.start()
    forked.set()
    child.join(30)
    assert child.exitcode == 0
