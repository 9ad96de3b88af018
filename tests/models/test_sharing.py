"""Threads, fork, Ctrl-C, memory and stack."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, graph, model, model_bytes, node, small_network
from models.generator import RandomGraph
from stress.networks import image_file
from support import assert_same_bits, run_python
from support.stack import stack_use

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and glibc")


def run_with(data, folder, code):
    """Run `code` in a new interpreter, in which `path` names a file of these bytes."""
    (folder / "m.onnx").write_bytes(data)
    imports = "import os, signal, threading, numpy as np, lanewise as lw"
    return run_python(code, prelude=f"{imports}; path = {str(folder / 'm.onnx')!r}")


def test_a_plan_has_one_isa_while_another_thread_switches(tmp_path):
    code = """
        import itertools, time
        x = np.random.default_rng(0).random((130, 520), np.float32)
        right = [lw.set_isa(isa) or lw.Model(path)(x) for isa in lw.available_isas()]
        results, isas = [], itertools.cycle(lw.available_isas())
        runs = (lw.Model(path)(x) for _ in range(300))
        loads = threading.Thread(target=results.extend, args=[runs])
        loads.start()
        while loads.is_alive():
            lw.set_isa(next(isas))
            time.sleep(1e-5)
        print(sum(any(np.array_equal(y, each) for each in right) for y in results))
    """
    assert run_with(image_file(), tmp_path, code) == "300"


def test_threads_share_a_model_from_its_first_run_on():
    data, reference = small_network()
    inputs = [
        floats(np.random.default_rng(k).normal(size=(1 + k % 7 * 20, 160))) for k in range(24)
    ]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(8):
            for x, result in zip(inputs, pool.map(lw.Model(data), inputs), strict=True):
                assert_close(result, reference(x))


def test_bits_do_not_depend_on_threads():
    data, x = small_network()[0], floats(np.random.default_rng(0).normal(size=(700, 160)))
    assert_same_bits(lw.Model(data, threads=3)(x), lw.Model(data, threads=1)(x))


def test_fork_while_another_thread_plans_and_runs(tmp_path):
    code = """
        import itertools, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        model, x = lw.Model(path, threads=3), np.ones((300, 160), "f4")
        expected = model(x)

        def keep_busy():
            for rows in itertools.cycle(range(300)):
                model(x[:rows])

        threading.Thread(target=keep_busy, daemon=True).start()
        for rows in range(290, 300):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(0 if np.allclose(model(x[:rows]), expected[:rows], atol=1e-4) else 1)
            print(os.waitpid(child, 0)[1], end="")
    """
    assert run_with(small_network()[0], tmp_path, code) == "0" * 10


def test_the_children_of_a_fork_draw_different_numbers(tmp_path):
    code = """
        model = lw.Model(path)
        model()
        for _ in range(3):
            if (child := os.fork()) == 0:
                print(model().tolist(), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
        print(model().tolist())
    """
    data = model_bytes([node("RandomUniform", "", shape=[4])], "")
    assert len(set(run_with(data, tmp_path, code).splitlines())) == 4


def test_ctrl_c_stops_a_loop(tmp_path):
    code = """
        model = lw.Model(path)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            model(np.int64(2**62), np.float32(1))
        except KeyboardInterrupt:
            print(model(np.int64(3), np.float32(1)))
    """
    body = graph([node("Neg", "a", "b")], "i on a", "on b")
    assert (
        run_with(model_bytes([node("Loop", "n - x", body=body)], "n x"), tmp_path, code) == "-1.0"
    )


def growth(data, folder, step, warm_up, count):
    """Return the MiB that a process gains over `count` steps, after some that fill its caches."""
    code = f"""
        def mebibytes():
            lw.empty_cache()
            with open("/proc/self/statm") as sizes:
                return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20

        x, kept = np.ones((10_000, 160), "f4"), lw.Model(path)
        for k in range({count}):
            if k == {warm_up}:
                before = mebibytes()
            {step}
        print(mebibytes() - before)
    """
    return int(run_with(data, folder, code))


def test_memory_stays_level_over_loads(tmp_path):
    # Keeping each model's weights would make 200.
    assert growth(small_network()[0], tmp_path, "lw.Model(path)(x[:5])", 100, 1000) < 8


def test_memory_stays_level_over_shapes(tmp_path):
    nodes = [node("Softmax", "x", "a"), node("MatMul", "a w", "b"), node("Tanh", "b")]
    data = model_bytes(nodes, constants={"w": np.ones((8, 4), "f4")})
    step = "kept(x.ravel()[: 8 * (k // 100 + 1) * (k % 100 + 1)].reshape(k // 100 + 1, -1, 8))"
    assert growth(data, tmp_path, step, 5000, 10_000) < 8


def test_weights_that_multiply_a_shape_are_packed_once(tmp_path):
    nodes = [node("Shape", "x", "a"), node("Cast", "a", "b", to=1), node("MatMul", "b w")]
    data = model_bytes(nodes, constants={"w": np.full((2, 200_000), 0.1, "f4")})
    # A copy for each shape would make 60.
    assert growth(data, tmp_path, "kept(x[: k + 1])", 10, 50) < 8


def test_weights_with_a_few_scales_are_packed_once(tmp_path):
    sizes = {"K": 32768, "N": 4, "bits": 4, "block_size": 16384}
    nodes = [node("MatMulNBits", "x w s", domain="com.microsoft", **sizes)]
    data = model_bytes(nodes, constants={"w": np.ones((4, 2, 8192), "u1"), "s": np.ones(8, "f4")})
    step = "kept(np.broadcast_to(x[0, 0], (k + 1, 1, 32768)))"
    assert growth(data, tmp_path, step, 30, 100) < 8


def test_memory_stays_level_as_a_cache_grows(tmp_path):
    nodes = [
        node("Concat", "past x", "present", axis=0),
        node("Gemm", "x present", "scores", transB=1),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights present"),
    ]
    data = model_bytes(nodes, "x past", "y present")
    assert growth(data, tmp_path, "kept(x[:1, :16], x[:k, :16])", 200, 2000) < 4


def test_a_warm_run_fits_a_thread_with_64_kib():
    """The rest is for the interpreter."""
    for seed in range(60):
        drawn = RandomGraph(seed)
        loaded = lw.Model(drawn.file())
        loaded(**drawn.feeds)
        assert stack_use(lambda m=loaded, feeds=drawn.feeds: m(**feeds)) <= 48 * 1024, seed


@pytest.mark.parametrize("kind", ["Neg", "Transpose", "Softmax"])
def test_a_long_chain_takes_no_more_stack_than_a_short_one(kind):
    def use(length):
        nodes = [node(kind, f"v{k}", f"v{k + 1}") for k in range(length)]
        return stack_use(lambda: model(nodes, "v0", f"v{length}")(np.ones((7, 9), "f4")))

    assert use(3000) <= use(300) + 16 * 1024
