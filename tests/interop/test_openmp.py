"""OMP_PROC_BIND makes PyTorch's OpenMP bind the importing thread to one core, but not the pool."""

import os
import sys

import pytest

from support import run_python
from support.optional import require

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)

#: Prints the default thread count, and the cores of the caller and of one worker.
REPORT = """
    count, before = lw.get_num_threads(), set(os.listdir("/proc/self/task"))
    lw.set_num_threads(2)
    assert (lw.exp(np.zeros(1 << 20, np.float32)) == 1).all()
    (worker,) = set(os.listdir("/proc/self/task")) - before
    print(count, len(os.sched_getaffinity(0)), sorted(os.sched_getaffinity(int(worker))))
"""


@pytest.mark.parametrize("imports", ["torch, lanewise as lw", "lanewise as lw, torch"])
@pytest.mark.parametrize("setting", ["OMP_PROC_BIND=true", "OMP_PLACES=threads"])
def test_the_pool_uses_the_cores_of_the_process(imports, setting):
    require("torch")
    prelude = f"import os, numpy as np, {imports}"
    report = run_python(REPORT, env=dict([setting.split("=")]), prelude=prelude)
    usual_count = run_python("print(lw.get_num_threads())")
    assert report == f"{usual_count} 1 {sorted(os.sched_getaffinity(0))}"


def test_a_process_that_was_confined_stays_so():
    require("torch")
    core = max(os.sched_getaffinity(0))
    prelude = (
        f"import os; os.sched_setaffinity(0, [{core}]); import numpy as np, torch, lanewise as lw"
    )
    assert run_python(REPORT, env={"OMP_PROC_BIND": "true"}, prelude=prelude) == f"1 1 [{core}]"
