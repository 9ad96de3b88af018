"""Under a cap on memory and processor time, what is too large gives an error that says why."""

import re
import sys
from pathlib import Path

import pytest

from support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = f"""
import os, resource, sys, time
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import numpy as np, lanewise as lw
from numpy.lib.stride_tricks import as_strided
from support.catalogue import CATALOGUE
from support.memory import process_memory

resource.setrlimit(resource.RLIMIT_AS, (process_memory("VmSize") + (256 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)

def ones(*shape, dtype=np.float32):
    return np.broadcast_to(dtype(1), shape)

strict = lw.fuse(fallback=False)

def outcome(call):
    try:
        call()
    except Exception as error:
        return f"{{type(error).__name__}}: {{error}}"
    return "no error"

def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value

class Huge(lw.KernelInterface):
    def infer(self, inputs, primitive):
        return [lw.TensorDesc(primitive.attrs["shape"], np.float32)]
    def compute(self, inputs, outputs, primitive):
        raise AssertionError

lw.register_op("Huge", Huge, provider="test")
"""

TOO_MANY_BYTES = r"ValueError: \[\w+\] expected .*under 2\^6[13]"
TOO_LARGE = r"ValueError: .*(2\^6[13]|64 bits|too big|too large)"
TOO_MANY_AXES = r"ValueError: \[\w+\] expected .*at most 16"
NO_MEMORY = r"MemoryError: .*allocate"
CASES = {
    "lw.add(ones(2**31), ones(2**31, 1))": TOO_MANY_BYTES,
    "lw.clip(ones(2**22), ones(2**22, 1), ones(2**22, 1, 1))": TOO_MANY_BYTES,
    "lw.where(ones(2**32, dtype=np.bool), ones(2**32, 1), 0)": TOO_MANY_BYTES,
    "lw.astype(ones(2**60, dtype=np.int8), np.float64)": TOO_MANY_BYTES,
    "lw.abs(ones(2**62, dtype=np.int8))": TOO_MANY_BYTES,
    "lw.abs(as_strided(ones(1), (3,), (2**62,)))": TOO_MANY_BYTES,
    "lw.abs(as_strided(ones(1), (2,), (-2**63,)))": TOO_MANY_BYTES,
    "lw.sum(ones(2**60, 1, dtype=np.int8), 1)": TOO_MANY_BYTES,
    "lw.sum(np.empty((2**60, 0), np.int8), 1)": TOO_MANY_BYTES,
    "lw.softmax(ones(2**60, dtype=np.int8))": TOO_MANY_BYTES,
    "lw.take(ones(1, 2**40), ones(2**40, dtype=np.int8))": TOO_MANY_BYTES,
    "lw.reshape(ones(0), (0, 2**62, 2**62), copy=True)": TOO_MANY_BYTES,
    "lw.reshape(ones(4), (2**62 + 1, 4))": TOO_MANY_BYTES,
    "lw.Primitive('Add')(ones(2**31), ones(2**31, 1))": TOO_MANY_BYTES,
    "lw.Primitive('Abs').infer(lw.TensorDesc((2**40, 2**40), 'f4'))": TOO_MANY_BYTES,
    "lw.Primitive('Huge', {'shape': (2**40, 2**40)})()": TOO_MANY_BYTES,
    "lw.core.TensorInfo((2**40, 2**40), np.float32)": TOO_MANY_BYTES,
    "lw.take(ones(*[1] * 9), np.zeros([1] * 9, int))": TOO_MANY_AXES,
    "lw.sum(ones(1), tuple(range(10**6)))": TOO_MANY_AXES,
    "lw.reshape(ones(1), range(2**60))": TOO_MANY_AXES,
    "lw.transpose(ones(1), range(2**60))": TOO_MANY_AXES,
    "lw.layer_norm(ones(1), axis=range(2**60))": TOO_MANY_AXES,
    "lw.TensorDesc(range(2**60), 'f4')": TOO_MANY_AXES,
    "lw.core.TensorInfo(range(2**60), 'f4')": TOO_MANY_AXES,
    "lw.Primitive('Huge', {'shape': (1,) * 17})()": TOO_MANY_AXES,
    "lw.abs(nested(10**5))": r"ValueError: \[abs\] expected an array",
    "lw.Primitive('Abs', {'a': nested(10**5)})": r"ValueError: \[\w+\] expected .*(nest|deep)",
    "lw.Primitive('Abs', {'a': ones(2**40)})": NO_MEMORY,
    "lw.Primitive('Huge', {'shape': (2**40,)})()": NO_MEMORY,
    "lw.Primitive('Reshape')(ones(1), ones(2**40, dtype=np.int64))": TOO_MANY_AXES,
    "lw.abs(np.broadcast_to(np.ones((), '>f4'), 2**40))": NO_MEMORY,
    "lw.power(2, ones(2**40, dtype=np.int8))": NO_MEMORY,
    "lw.Primitive('Power')(2, ones(2**40, dtype=np.int8))": NO_MEMORY,
    "lw.take(ones(2), ones(2**40, dtype=np.int8))": NO_MEMORY,
    "lw.Quantization(ones(2**40), axis=0)": NO_MEMORY,
    "lw.fuse(lambda x: x + x[:, None])(ones(2**31))": TOO_LARGE,
    "lw.fuse(lambda x: np.concatenate([x] * 17))(ones(2**60, dtype=np.int8))": NO_MEMORY,
    "lw.fuse(lambda x: np.pad(x, 2**61))(ones(1))": TOO_LARGE,
    "lw.fuse(lambda x: np.broadcast_to(x, (2**40, 2**40)) + 1)(ones(1))": TOO_LARGE,
    "strict(lambda x: x + 1)(as_strided(ones(1), (3,), (2**62,)))": TOO_MANY_BYTES,
    "strict(lambda x: x[(None,) * 16] + 1)(ones(1))": "TypeError: .*more than 16 axes",
    "strict(lambda x: x + 1)(ones(*[1] * 17))": "TypeError: .*more than 16 axes",
    "lw.fuse(lambda x: ones(2**20) + x)(nested(10**5))": "ValueError: .*maximum number of dim",
    "lw.fuse(lambda x: x + ones(2**40))(ones(1))": NO_MEMORY,
    "lw.fuse(lambda x: ((x + 1) @ x.T).sum())(ones(2**20, 1))": NO_MEMORY,
    "lw.set_num_threads(1025)": r"ValueError: .*1 to 1024",
    "lw.set_num_threads(2**70)": r"ValueError: .*64 bits",
    "lw.set_cache_limit(2**70)": r"ValueError: .*64 bits",
    "lw.add(ones(1, dtype=np.int64), 10**10000)": r"OverflowError: \[add\] .*int64",
    "lw.take(ones(1), [10**10000])": r"IndexError: \[take\] .*64 bits",
    # The stacks of 1024 threads do not fit, and it makes do with fewer.
    "lw.set_num_threads(1024), lw.sum(ones(2**14, 2**12), 1)": "no error",
}


@pytest.fixture(scope="module")
def outcomes():
    # A process for each, so that one that hangs or crashes spoils no other.
    code = f"""
        for case in {list(CASES)}:
            if os.fork() == 0:
                print(outcome(lambda: eval(case)).partition("\\n")[0], flush=True)
                os._exit(0)
            if status := os.wait()[1]:
                print("killed, with status", status, flush=True)
    """
    return dict(zip(CASES, run_python(code, prelude=PRELUDE).splitlines(), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_limit(outcomes, case):
    assert re.match(CASES[case], outcomes[case]), outcomes[case]


def test_a_fused_function_that_runs_out_of_memory_keeps_its_other_work():
    code = """
        @lw.fuse
        def f(u, kept, v, finish):
            u += 1
            kept.append(u * 2)
            return finish(v)

        for v, finish in [
            (ones(2**27), np.negative),
            (ones(2**20, 1), lambda v: ((v + 1) @ v.T).sum()),
        ]:
            u, kept = np.zeros(100_000), []
            print(outcome(lambda: f(u, kept, v, finish))[:11], u.min(), kept[0].min())
    """
    assert run_python(code, prelude=PRELUDE).splitlines() == ["MemoryError 1.0 2.0"] * 2


def test_no_function_starts_on_a_result_that_does_not_fit():
    code = """
        for name, entry in CATALOGUE.items():
            for long in (2**30, 2**50):
                shape = (2, long) if name.endswith(" 0") else (long, 2)
                said = outcome(lambda: entry.call(ones(*shape, dtype=entry.dtype)))
                assert said.startswith("MemoryError: cannot allocate"), (name, said)
            entry.call(ones(300, 1000, dtype=entry.dtype))
        print("done")
    """
    assert run_python(code, prelude=PRELUDE, env={"LANEWISE_NUM_THREADS": "2"}) == "done"
