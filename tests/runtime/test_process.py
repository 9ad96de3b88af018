"""Fork, exit and the limits of a container, each in a new interpreter."""

import sys
from pathlib import Path

import pytest

from support import run_python
from support.compiler import output_of_cpp

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import atexit, os, resource, signal, threading, time, warnings
import numpy as np, lanewise as lw

warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
x = np.arange(600 * 600, dtype=np.float32).reshape(600, 600)

def is_right():
    return np.array_equal(lw.transpose(x), x.T)

def loop_forever():
    while True:
        lw.transpose(x)

def thread_count():
    return len(os.listdir("/proc/self/task"))

def memory(field):
    line = next(line for line in open("/proc/self/status") if line.startswith(field))
    return int(line.split()[1]) * 1024

def limit_address_space(room):
    resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + room, resource.RLIM_INFINITY))
"""


def run(code, threads=4):
    return run_python(code, prelude=PRELUDE, env={"LANEWISE_NUM_THREADS": str(threads)})


def test_threads_start_only_for_large_work():
    code = """
        before = thread_count()
        lw.transpose(x[:10, :10])
        small = thread_count()
        lw.transpose(x)
        print(small - before, thread_count() - before)
    """
    assert run(code) == "0 3"


@pytest.mark.parametrize("busy", [False, True], ids=["after an op", "during one"])
def test_fork(busy):
    code = f"""
        assert is_right()
        if {busy}:
            threading.Thread(target=loop_forever, daemon=True).start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if is_right() and thread_count() == 4 else 1)
            assert os.waitpid(child, 0)[1] == 0
        print(is_right())
    """
    assert run(code) == "True"


def test_fork_during_the_first_use_by_a_cpp_host(tmp_path):
    assert output_of_cpp(Path(__file__).with_name("first_use_fork.cpp"), tmp_path) == "ok"


def test_exit_while_daemon_threads_run():
    code = """
        def run_function_forever(function=lw.core.NEReshapeLayer()):
            function.configure(lw.core.Tensor(x.T), lw.core.Tensor(x.copy()))
            while True:
                function.run()

        atexit.register(lambda: print(is_right()))
        for target in (loop_forever, loop_forever, run_function_forever):
            threading.Thread(target=target, daemon=True).start()
        time.sleep(0.05)
    """
    assert run(code) == "True"


def test_exit_while_daemon_threads_convert_their_inputs():
    code = """
        def forever(call):
            while True:
                call()

        swapped, rows = x.astype(">f4"), [[1.0] * 50] * 50
        for call in (
            lambda: lw.abs(swapped),
            lambda: lw.abs(rows),
            lambda: lw.abs(x[1:], out=x[:-1]),
            lambda: lw.where(True, x, 1j),
            lambda: lw.take(x, [1] * 1000),
            lambda: lw.rms_norm(x[0], 2.0),
            lambda: lw.Primitive("Add")(swapped, 1),
        ):
            threading.Thread(target=forever, args=[call], daemon=True).start()
        time.sleep(0.05)
        print("done")
    """
    assert run(code) == "done"


def test_workers_leave_signals_to_the_program():
    code = """
        assert is_right()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
        assert is_right()
        print(signal.sigwait([signal.SIGTERM]).name, signal.pthread_sigmask(signal.SIG_BLOCK, []))
    """
    assert run(code) == "SIGTERM {<Signals.SIGTERM: 15>}"


def test_idle_workers_go_to_sleep():
    code = """
        def states():
            tasks = set(os.listdir("/proc/self/task")) - others
            return [open(f"/proc/self/task/{task}/stat").read().rsplit(")")[-1].split()[0]
                    for task in tasks]

        others = set(os.listdir("/proc/self/task"))
        assert is_right()
        while states() != ["S"] * 3:
            time.sleep(0.01)
        for _ in range(20):
            time.sleep(0.01)
            assert states() == ["S"] * 3
        print(is_right())
    """
    assert run(code) == "True"


def test_affinity_to_one_core_gives_one_thread():
    prelude = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run_python("import lanewise; print(lanewise.get_num_threads())", prelude=prelude) == "1"


def test_threads_that_cannot_start_are_done_without():
    code = """
        before, out = thread_count(), np.empty_like(x)
        limit_address_space(2**20)
        lw.transpose(x, out=out)
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(np.array_equal(out, x.T), thread_count() - before < 15)
    """
    assert run(code, threads=16) == "True True"


def test_a_worker_whose_first_allocation_fails_does_not_end_the_process():
    code = """
        ones, out = np.ones((2, 2000, 2000), np.float32)
        fused = lw.fuse(lambda x: lw.softmax(x * 2))
        lw.set_cache_limit(0)
        lw.set_num_threads(1)
        fused(ones, out=out)
        lw.set_num_threads(4)
        lw.add(ones, ones, out=out)
        resource.setrlimit(resource.RLIMIT_AS, (0, resource.RLIM_INFINITY))
        for _ in range(20):
            try:
                fused(ones, out=out)
            except MemoryError:
                pass
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(np.allclose(fused(ones), 1 / 2000))
    """
    assert run(code) == "True"


def test_a_failed_allocation_empties_the_cache_before_it_raises():
    code = """
        def result(mebibytes):
            return lw.transpose(np.broadcast_to(np.uint8(1), mebibytes << 20))

        lw.set_cache_limit(1 << 30)
        limit_address_space(100 << 20)
        result(50)
        assert lw._native.cache_state()[1] >= 50 << 20
        print(result(80).size >> 20)
        try:
            result(200)
        except MemoryError:
            print("refused")
    """
    assert run(code, threads=1).split() == ["80", "refused"]


def test_memory_levels_off_over_new_shapes_and_constants():
    code = """
        flat = x.ravel()
        def calls(sizes):
            for size in sizes:
                row = flat[: 20_000 + size]
                lw.add_mul_add(row, row, row, row, activation=lw.Activation.clip(0, size))
                lw.where(True, flat[: size // 10], size)
                lw.Primitive("LeakyRelu", {"slope": size})(flat[: size // 10])

        lw.set_cache_limit(4 << 20)
        calls(range(5_000))
        before = memory("VmRSS")
        calls(range(5_000, 20_000))
        print(memory("VmRSS") - before)
    """
    assert int(run(code, threads=1)) < 6 << 20
