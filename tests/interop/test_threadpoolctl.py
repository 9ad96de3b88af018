"""threadpoolctl lists and limits the pool."""

import pytest
from threadpoolctl import threadpool_limits

import lanewise as lw
from support import run_python


@pytest.mark.parametrize("imports", ["threadpoolctl, lanewise", "lanewise, threadpoolctl"])
def test_it_lists_and_limits_whichever_comes_first(imports):
    code = """
    import os, numpy as np
    (ours,) = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "lanewise"]
    assert (ours["num_threads"], ours["version"]) == (3, lanewise.__version__)
    assert type(threadpoolctl.__loader__).__name__ == "SourceFileLoader"

    def threads_started():
        before = len(os.listdir("/proc/self/task"))
        lanewise.exp(np.zeros(2**21, np.float32))
        return len(os.listdir("/proc/self/task")) - before

    with threadpoolctl.threadpool_limits(1):
        print(threads_started())
    print(threads_started())
    """
    printed = run_python(code, prelude=f"import {imports}", env={"LANEWISE_NUM_THREADS": "3"})
    assert printed.split() == ["0", "2"]


def test_a_limit_can_name_us_or_leave_us_out():
    lw.set_num_threads(3)
    for limits, expected in [({"lanewise": 2}, 2), ({"blas": 1}, 3), ({"lanewise": 5000}, 1024)]:
        with threadpool_limits(limits):
            assert lw.get_num_threads() == expected
        assert lw.get_num_threads() == 3


def test_looking_for_it_neither_imports_it_nor_loses_the_hook():
    code = """
    import importlib.util, sys
    loader = importlib.util.find_spec("threadpoolctl").loader
    assert "def register" in loader.get_source("threadpoolctl")
    assert "threadpoolctl" not in sys.modules
    import threadpoolctl
    print([pool["user_api"] for pool in threadpoolctl.threadpool_info()].count("lanewise"))
    """
    assert run_python(code) == "1"


def test_where_it_is_missing_importing_it_fails_as_usual():
    code = """
    import sys
    sys.path.clear()
    try:
        import threadpoolctl
    except ModuleNotFoundError as error:
        print(error.name)
    """
    assert run_python(code) == "threadpoolctl"
