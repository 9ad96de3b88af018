"""A fused function as a Python object: methods, nesting, pickles, threads and collection."""

import copy
import functools
import gc
import inspect
import os
import pickle
import pickletools
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from fusion.comparing import strict
from support import run_python
from support.optional import require

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@strict
def affine(x: np.ndarray, gain: int = 3) -> np.ndarray:
    """Scale and shift."""
    return gain * x - 1


def undecorated(x):
    return x[x > 2]


anonymous = lw.fuse(lambda x: x + 1)


class Layer:
    offset = 1
    partial = lw.fuse(functools.partial(np.multiply, 2))

    def __init__(self, gain):
        self.gain = gain

    @strict
    def forward(self, x):
        """Apply the layer."""
        return x * self.gain

    @classmethod
    @lw.fuse
    def shift(cls, x):
        return x + cls.offset

    @lw.fuse
    @classmethod
    def shift_too(cls, x):
        return x + cls.offset

    @staticmethod
    @lw.fuse
    def negate(x):
        return -x

    @lw.fuse
    @staticmethod
    def negate_too(x):
        return -x

    def __call__(self, x):
        return self.forward(x) + 1


class Sublayer(Layer):
    offset = 5


def test_it_keeps_the_name_docstring_and_signature():
    assert (affine.__name__, affine.__module__) == ("affine", __name__)
    assert affine.__doc__ == "Scale and shift."
    assert str(inspect.signature(affine)) == "(x: numpy.ndarray, gain: int = 3) -> numpy.ndarray"
    assert inspect.isfunction(affine.__wrapped__)
    method = Layer(2).forward
    assert (method.__name__, method.__doc__) == ("forward", "Apply the layer.")
    assert str(inspect.signature(method)) == "(x)"


def test_only_a_callable_can_be_fused():
    for value in (None, True, X):
        with pytest.raises(TypeError, match="expected a function"):
            lw.fuse(value)


def test_methods():
    for layer in (Layer(2), Sublayer(3)):
        bound = layer.forward
        for result in (layer.forward(X), bound(X), bound(x=X), Layer.forward(layer, X)):
            assert_array_equal(result, X * layer.gain)
        assert bound == layer.forward
        assert "1 pass" in bound.explain(X)
        for owner in (layer, type(layer)):
            assert_array_equal([owner.shift(X), owner.shift_too(X)], [X + layer.offset] * 2)
            assert_array_equal([owner.negate(X), owner.negate_too(X)], [-X] * 2)
            assert_array_equal(owner.partial(X), 2 * X)
    layer.gain = 7
    assert_array_equal(layer.forward(X), 7 * X)


def test_other_callables():
    assert_array_equal(lw.fuse(Layer(2))(X), 2 * X + 1)
    assert_array_equal(lw.fuse(Layer(2).__call__)(X), 2 * X + 1)
    assert_array_equal(lw.fuse(Layer(2).forward)(X), 2 * X)
    assert_array_equal(lw.fuse(functools.partial(affine, gain=2))(X), 2 * X - 1)
    assert_array_equal(lw.fuse(np.add)(X, X), 2 * X)
    assert_array_equal(lw.fuse(affine)(X), 3 * X - 1)
    assert_array_equal(lw.fuse(fallback=True)(undecorated)(X), [3, 4, 5, 6])


def test_a_fused_function_inside_another_becomes_part_of_it():
    @strict
    def outer(x):
        y = affine(x) + lw.fuse(lambda k: x * k)(2)
        affine(y[::-1], gain=2, out=y)
        return y

    assert_array_equal(outer(X), 2 * (5 * X - 1)[::-1] - 1)
    assert "1 pass" in strict(lambda x: affine(affine(x))).explain(X)
    with pytest.raises(TypeError, match="expected out of type float32, got int8"):
        lw.fuse(lambda x: affine(x, out=x.astype(np.int8)))(X)


def test_a_fused_function_can_fill_a_lazy_out():
    assert_array_equal(strict(lambda x: affine(X, out=x * 0) + x)(X), 4 * X - 1)


def test_recursion():
    @strict
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    assert_array_equal(power(X, 4), X**4)
    assert_array_equal(power(X > 2, 200), X > 2)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_an_attribute_of_a_module_pickles_by_reference(protocol):
    for f in (affine, anonymous, Layer.forward, Layer.negate):
        assert pickle.loads(pickle.dumps(f, protocol)) is f
        assert copy.copy(f) is copy.deepcopy(f) is f
    for f in (Layer(2).forward, Layer.shift):
        assert_array_equal(pickle.loads(pickle.dumps(f, protocol))(X), f(X))


def test_any_other_pickles_by_public_names():
    data = pickle.dumps(lw.fuse(undecorated, fallback=False))
    names = {argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)}
    assert names == {
        "functools",
        "partial",
        "lanewise",
        "fuse",
        "fallback",
        __name__,
        "undecorated",
    }
    assert repr(pickle.loads(data)).endswith(", fallback=False)")
    assert_array_equal(pickle.loads(pickle.dumps(lw.fuse(undecorated)))(X), [3, 4, 5, 6])


def test_a_script_sends_its_fused_function_to_a_spawned_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, numpy as np, lanewise as lw\n"
        "@lw.fuse\n"
        "def f(x): return 3 * x - 1\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(pool.apply(f, [np.array([0, 2])]).tolist())\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[-1, 5]\n", "")


def test_cloudpickle_carries_the_functions_of_a_script():
    require("cloudpickle")
    data = run_python("""
        import cloudpickle
        @lw.fuse
        def power(x, n=3):
            return x if n == 1 else x * power(x, n - 1)
        class Layer:
            @lw.fuse
            def forward(self, x):
                return x - 1
        power(np.ones(2))
        print(cloudpickle.dumps((power, lw.fuse(lambda x: x + 1), Layer().forward)).hex())
    """)
    assert b"lanewise._" not in bytes.fromhex(data)
    assert_array_equal([f(X) for f in pickle.loads(bytes.fromhex(data))], [X**3, X + 1, X - 1])


def test_threads_share_a_function_and_its_plans():
    def slow(x, k):
        time.sleep(0.001)
        return x * k + 1

    f, barrier = lw.fuse(slow), threading.Barrier(4)

    def work(i):
        barrier.wait()
        x = np.full(50_000, i, np.float32)
        return all(np.all(f(x, k % 3) == i * (k % 3) + 1) for k in range(30))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


def test_the_cache_may_be_cleared_while_others_run():
    f = lw.fuse(lambda x: (x - x.mean(0)) @ np.eye(64))
    x = np.arange(512 * 64.0).reshape(512, 64)

    def work(i):
        for _ in range(15):
            assert_array_equal(f(x[:: i + 1]), x[:: i + 1] - x[:: i + 1].mean(0))
            f.clear_cache()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_during_another_threads_call_can_fuse():
    status = run_python("""
        import os, signal, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        parent, is_tracing, may_end = os.getpid(), threading.Event(), threading.Event()
        @lw.fuse(fallback=False)
        def f(x):
            if os.getpid() == parent:
                is_tracing.set()
                may_end.wait()
            return x + 1
        thread = threading.Thread(target=f, args=[np.ones(3)])
        thread.start()
        is_tracing.wait()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(int(f(np.ones(3)).sum()))
        may_end.set()
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert status == "6"


def test_a_daemon_thread_may_be_in_a_call_at_exit():
    run_python("""
        import threading
        f, x, is_warm = lw.fuse(lambda x: (x * 2) @ x + 1), np.ones((128, 128)), threading.Event()
        def loop():
            while True:
                f(x)
                is_warm.set()
        threading.Thread(target=loop, daemon=True).start()
        is_warm.wait()
    """)


def test_it_is_collected_in_a_cycle():
    class Model:
        def __init__(self):
            self.run = strict(lambda x: (x @ self.weights, type(self)))
            self.weights = np.ones((3, 3), np.float32)

    model = Model()
    model.run(X)
    references = weakref.ref(model), weakref.ref(model.run)
    del model
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_warm_calls_run_no_python_but_the_body_and_leak_nothing():
    f = strict(lambda x, pair, k=1: (x * k + pair[0], x.sum(), "text"))
    pair, events = [X, np.float32(2)], []
    f(X, pair)
    gc.collect()  # Or its finalizers could run in the call.
    sys.setprofile(lambda frame, event, _: events.append(event))
    f(X, k=1, pair=pair)
    sys.setprofile(None)
    assert events.count("call") == 1
    out = (X.copy(), None, None)
    gc.collect()
    before = sys.getrefcount(X), sys.getrefcount(out[0]), sys.getallocatedblocks()
    for _ in range(2000):
        f(X, pair)
        f(X, pair, out=out)
    gc.collect()
    assert (sys.getrefcount(X), sys.getrefcount(out[0])) == before[:2]
    assert sys.getallocatedblocks() - before[2] < 1000
