"""No call needs more than 32 KiB of stack, so all of them work on a thread with 64 KiB."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support import run_python
from support.catalogue import CATALOGUE
from support.stack import stack_use

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up threads through glibc")

LIMIT = 32 * 1024
#: For the call in which a fused function is traced and planned.
PLANNING_LIMIT = 48 * 1024
TESTS = str(Path(__file__).parents[1])


def check_stack_use(calls):
    for name, call in calls.items():
        if name.startswith("fuse"):
            assert stack_use(call) <= PLANNING_LIMIT, name
        assert stack_use(call) <= LIMIT, name


def layouts_of(entry):
    # Rows a power of two apart, and three channels, take the transposes that have buffers.
    for shape in [(6, 70), (256, 1024), (5000, 3), (2, 70_000)]:
        x = entry.sample(shape)
        yield from (x, x.T, x[::-1, ::2])


def test_no_call_needs_more_than_32_kib(isa):
    lw.set_num_threads(2)

    def call_on_every_layout(entry, inputs):
        for x in inputs:
            result = entry.call(x)
            entry.call(x, out=np.empty_like(result, order="F"))

    inputs = {entry.dtype: entry for entry in CATALOGUE.values()}
    inputs = {dtype: list(layouts_of(entry)) for dtype, entry in inputs.items()}
    check_stack_use(
        {
            name: partial(call_on_every_layout, entry, inputs[entry.dtype])
            for name, entry in CATALOGUE.items()
        }
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64])
def test_nor_do_casts_primitives_and_plans_that_transpose(isa, dtype):
    x = np.ones((256, 4096), dtype)
    pixels = np.ones((4096, 7), dtype)
    half = np.ones(256, np.float16)
    fused = lw.fuse(lambda a, b: lw.layer_norm(a.T + b) - lw.var(a.T, axis=0) + lw.softmax(a.T))
    calls = {
        "transpose": lambda: (lw.transpose(x), lw.transpose(pixels)),
        "add": lambda: lw.add(x.T, x.reshape(4096, 256)),
        "sum": lambda: lw.sum(x.T[:, ::2], axis=1, dtype=np.float64),
        "layer_norm": lambda: lw.layer_norm(x.T, half, half, out=lw.layer_norm(x.T, half).copy()),
        "LayerNorm": lambda: lw.Primitive("LayerNorm")(x.T, half, half),
        "AddMulAdd": lambda: lw.Primitive("AddMulAdd", {"activation": "gelu"})(
            x.T.astype(np.float16), x.T.astype(np.float16), half, half
        ),
        "fused": lambda: fused(x, x.reshape(4096, 256)),
    }
    check_stack_use(calls)


def test_every_call_is_right_on_a_thread_with_64_kib():
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        from support.catalogue import CATALOGUE

        lw.set_num_threads(2)
        threading.stack_size(64 * 1024)
        with ThreadPoolExecutor(1) as small:
            for name, entry in CATALOGUE.items():
                for x in (entry.sample((6, 70)), entry.sample((301, 1001)).T):
                    result = small.submit(entry.call, x).result()
                    np.testing.assert_array_equal(result, entry.call(x), name)
        print("done")
    """
    prelude = f"import sys, numpy as np, lanewise as lw; sys.path.append({TESTS!r})"
    assert run_python(code, prelude=prelude) == "done"


def test_deeply_nested_helpers_of_a_fused_function_fit_in_64_kib():
    code = """
        import threading

        def helper(x, depth):
            return helper(x, depth - 1) if depth else np.sqrt(x + 3).sum(0).max()

        def run():
            for depth in range(30):
                assert fused(np.ones((300, 300 + depth)), depth) == 600
            print("done")

        fused = lw.fuse(helper)
        threading.stack_size(64 * 1024)
        threading.Thread(target=run).start()
    """
    assert run_python(code) == "done"


def test_the_main_stack_need_not_grow_while_no_memory_can_be_mapped():
    # The kernel maps that stack on demand, and answers a refusal with SIGSEGV.
    code = """
        import resource

        x = np.ones((6, 70), np.float32)
        lw.set_num_threads(1)

        def call_below(frames):
            if frames == 0:
                return lw.softmax(x, out=out)
            return next(map(call_below, [frames - 1]))

        out = lw.softmax(x)
        out[:] = 0
        bytearray(100_000)  # Leaves room in the heap for the kernel that the call configures.
        before = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (0, before[1]))
        call_below(50)
        resource.setrlimit(resource.RLIMIT_AS, before)
        print(np.allclose(out, 1 / 70))
    """
    assert run_python(code) == "True"


def test_a_thread_gives_its_scratch_memory_back_when_it_ends():
    code = """
        import threading

        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) * 4096

        x = np.ones((6, 70), np.float16)
        sizes = []
        for _ in range(600):
            thread = threading.Thread(target=lw.softmax, args=[x])
            thread.start()
            thread.join()
            sizes.append(mapped())
        print(sizes[-1] - sizes[100])
    """
    # Kept, it would come to 2 GiB. A thread that is slow to end may cost the next one a new stack.
    assert int(run_python(code, env={"MALLOC_ARENA_MAX": "1"})) < 32 << 20
