"""An idle process gives back all but 32 MiB of its freed results."""

import sys
import textwrap

import pytest

from support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = textwrap.dedent("""
    import os, time, warnings
    import numpy as np, lanewise as lw

    warnings.simplefilter("ignore", DeprecationWarning)  # Of fork beside threads.
    lw.set_cache_limit(256 << 20)

    def held():
        return lw._native.cache_state()[1] >> 20

    def resident():
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20

    def threads():
        return len(os.listdir("/proc/self/task"))

    def free_results(*sizes):
        for size in sizes:
            assert lw.transpose(np.broadcast_to(np.uint8(1), size << 20))[::4096].all()

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)
""")


@pytest.mark.parametrize("pool", [1, 2])
def test_memory_is_given_back_by_a_thread_that_then_ends(pool):
    code = f"""
        assert threads() == 1
        lw.set_num_threads({pool})
        free_results(4, 8)
        assert threads() == {pool}
        before = resident()
        for _ in range(2):
            free_results(40, 48, 64, 16)
            wait_until(lambda: held() <= 32 and threads() == {pool})
            print(held(), resident() - before <= 32)
    """
    assert run_python(code, prelude=PRELUDE).split() == ["16", "True"] * 2


def test_a_forked_child_inherits_none_and_gives_back_its_own():
    code = """
        free_results(40, 48)
        if (child := os.fork()) == 0:
            inherited = held()
            free_results(40, 48, 8)
            wait_until(lambda: held() <= 32)
            print(inherited, held(), flush=True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        wait_until(lambda: held() <= 32)
    """
    assert run_python(code, prelude=PRELUDE) == "0 8"


def test_it_is_given_back_at_once_if_no_thread_can_start():
    code = """
        import resource

        lw.set_num_threads(1)
        result = lw.transpose(np.broadcast_to(np.uint8(1), 64 << 20))
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (0, before[1]))
        del result
        resource.setrlimit(resource.RLIMIT_AS, before)
        print(held(), threads())
    """
    assert run_python(code, prelude=PRELUDE) == "0 1"
