"""State that threads share. These run everywhere, and bite on a free-threaded Python."""

import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, random_values, run_python

ROUNDS = 300


def together(*jobs):
    """Start every job at the same moment, and raise what any of them raises."""
    barrier = threading.Barrier(len(jobs))

    def run(job):
        barrier.wait()
        job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(run, jobs))


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL")
def test_importing_leaves_the_gil_off():
    assert run_python("import sys; print(sys._is_gil_enabled())") == "False"


def test_small_calls_share_the_buffer_cache():
    def job(seed):
        x = random_values((7, 33), "i4", seed=seed)
        for _ in range(ROUNDS):
            assert_same_bits(lw.transpose(lw.add(x, x)), np.ascontiguousarray((x + x).T))
            lw.empty_cache()

    together(*(lambda seed=seed: job(seed) for seed in range(4)))


def test_a_primitive_is_changed_while_others_run_and_read_it():
    class Scale(lw.KernelInterface):
        def infer(self, inputs, primitive):
            return inputs

        def compute(self, inputs, outputs, primitive):
            outputs[0][...] = inputs[0] * primitive.attrs["a"] * primitive.attrs["b"]

    lw.register_op("SharedScale", Scale, provider="threads", replace=True)
    primitive = lw.Primitive("SharedScale", {"a": 1, "b": 6})
    x = np.arange(5)

    def change():
        for turn in range(10 * ROUNDS):
            extras = {f"extra{i}": "long enough for the heap" * i for i in range(turn % 20)}
            primitive.set_attrs({"a": 1 + turn % 3, "b": 6 // (1 + turn % 3), **extras})
            for name in extras:
                primitive.del_attr(name)

    def run():
        for _ in range(ROUNDS):
            assert_same_bits(primitive(x), 6 * x)

    def read():
        for _ in range(3 * ROUNDS):
            attrs = primitive.clone().attrs
            assert attrs["a"] * attrs["b"] == 6
            assert "a=" in primitive.get_attrs_text()

    together(change, change, run, read)


def test_two_threads_make_the_first_run_of_a_function():
    x, gain = np.ones((2, 4096), np.float16), np.full(4096, 2, np.float16)
    for _ in range(ROUNDS // 10):
        out, function = np.zeros_like(x), lw.core.NEAddMulAdd()
        function.configure(*map(lw.core.Tensor, (x, x, gain, gain, out)))
        together(function.run, function.run)
        assert_same_bits(out, np.full_like(x, 6))
