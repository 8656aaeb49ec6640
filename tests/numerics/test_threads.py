import threading
import time

import pytest
from threadpoolctl import threadpool_info

from tsnemble.errors import InputError
from tsnemble.numerics.threads import open_threads


def test_results_come_in_order_from_several_threads(threads):
    meeting = threading.Barrier(2, timeout=30)

    def work(index):
        meeting.wait()
        return index

    assert threads.map(work, zip(range(6))) == list(range(6))


def test_nested_work_in_a_full_pool_never_exceeds_the_size(threads):
    seen = set()

    def leaf(_):
        seen.add(threading.get_ident())
        time.sleep(0.001)
        return 1

    def task():
        return sum(threads.map(lambda _: sum(threads.map(leaf, zip(range(4)))), zip(range(4))))

    assert [future.result() for future in [threads.pool.submit(task) for _ in range(5)]] == [16] * 5
    assert len(seen) <= threads.size


def test_an_error_in_any_block_reaches_the_caller(threads):
    for failing in range(4):
        with pytest.raises(ZeroDivisionError):
            threads.map(lambda index, zero: 1 / (index - zero), [(i, failing) for i in range(4)])


def test_libraries_are_serial_inside_and_restored_after():
    def library_threads():
        return [library["num_threads"] for library in threadpool_info()]

    before = library_threads()
    with open_threads(2) as threads:
        with open_threads(1):
            pass
        assert max(threads.pool.submit(library_threads).result()) == max(library_threads()) == 1
    assert library_threads() == before


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(InputError, match="n_jobs"), open_threads(n_jobs):
        pass
