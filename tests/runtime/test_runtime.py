"""Threads, ISAs and the buffer cache, from calls and from the environment."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import _native
from support import assert_same_bits, random_values, run_python, skip_without_free_memory

MIB = 2**20


def cached_bytes():
    return _native.cache_state()[1]


def result_of_size(size):
    return lw.transpose(np.broadcast_to(np.uint8(1), size))


@pytest.mark.parametrize(
    ("setter", "value", "kind"),
    [
        (lw.set_num_threads, 0, ValueError),
        (lw.set_num_threads, 1025, ValueError),
        (lw.set_num_threads, 2**32 + 1, ValueError),
        (lw.set_num_threads, 2.0, TypeError),
        (lw.set_isa, "mmx", ValueError),
        (lw.set_isa, "sse" if "neon" in lw.available_isas() else "neon", ValueError),
        (lw.set_isa, None, TypeError),
        (lw.set_cache_limit, -1, ValueError),
        (lw.set_cache_limit, "1G", TypeError),
    ],
)
def test_a_bad_setting_changes_nothing(setter, value, kind):
    before = lw.get_num_threads(), lw.get_isa(), _native.cache_state()[0]
    with pytest.raises(kind, match=rf"\[{setter.__name__}\] expected"):
        setter(value)
    assert (lw.get_num_threads(), lw.get_isa(), _native.cache_state()[0]) == before


@pytest.mark.parametrize(
    ("env", "expression", "expected"),
    [
        ({}, "lw.get_isa()", lw.available_isas()[0]),
        ({"LANEWISE_ISA": "scalar"}, "lw.get_isa()", "scalar"),
        ({"LANEWISE_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "lw.get_num_threads()", "5"),
        ({"OMP_NUM_THREADS": "3,2"}, "lw.get_num_threads()", "3"),
        ({"OMP_NUM_THREADS": " 1"}, "lw.get_num_threads()", "1"),
        ({"OMP_NUM_THREADS": "+7 , 2"}, "lw.get_num_threads()", "7"),
        ({"LANEWISE_NUM_THREADS": "\t5\r\n"}, "lw.get_num_threads()", "5"),
        ({"LANEWISE_NUM_THREADS": " ", "OMP_NUM_THREADS": "3"}, "lw.get_num_threads()", "3"),
        ({"LANEWISE_ISA": " scalar "}, "lw.get_isa()", "scalar"),
        ({"LANEWISE_CACHE_LIMIT": " 4096 "}, "lw._native.cache_state()[0]", "4096"),
        ({"LANEWISE_CACHE_LIMIT": "4096"}, "lw._native.cache_state()[0]", "4096"),
    ],
)
def test_environment(env, expression, expected):
    assert run_python(f"print({expression})", env=env) == expected


@pytest.mark.parametrize(
    "name", ["LANEWISE_ISA", "LANEWISE_JIT", "LANEWISE_NUM_THREADS", "LANEWISE_CACHE_LIMIT"]
)
def test_a_bad_variable_is_reported_at_import(name):
    code = """
        try:
            import lanewise
        except ImportError as error:
            print(error)
    """
    message = run_python(code, env={name: "many"}, prelude="")
    assert name in message
    assert "many" in message


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="no huge pages"
)
@pytest.mark.parametrize(
    ("value", "is_asked"), [(None, True), ("1", True), ("0", False), (" 0", False)]
)
def test_numpys_switch_for_huge_pages_holds_for_results(value, is_asked):
    code = """
        result = lw.transpose(np.broadcast_to(np.uint8(1), 8 << 20))
        for line in open("/proc/self/smaps"):
            first, *rest = line.split()
            if not first.endswith(":"):
                start, end = (int(address, 16) for address in first.split("-"))
            elif first == "VmFlags:" and start <= result.ctypes.data < end:
                print("hg" in rest)
    """
    env = {} if value is None else {"NUMPY_MADVISE_HUGEPAGE": value}
    assert run_python(code, env=env) == str(is_asked)


def test_freed_results_are_reused_up_to_the_limit():
    lw.empty_cache()
    lw.set_cache_limit(8 * MIB)
    address = result_of_size(MIB).ctypes.data
    assert cached_bytes() >= MIB
    assert result_of_size(MIB).ctypes.data == address
    results = [result_of_size(MIB) for _ in range(20)]
    assert len({result.ctypes.data for result in results}) == 20
    del results
    assert MIB <= cached_bytes() <= 8 * MIB
    lw.empty_cache()
    assert cached_bytes() == 0


def test_a_limit_of_zero_keeps_nothing():
    result_of_size(MIB)
    lw.set_cache_limit(0)
    result_of_size(MIB)
    assert cached_bytes() == 0


def test_calls_and_settings_from_many_threads():
    x = random_values((300, 301), np.float32)

    def work(index):
        lw.set_num_threads(1 + index % 5)
        lw.set_isa(lw.available_isas()[index % len(lw.available_isas())])
        if index % 7 == 0:
            lw.empty_cache()
        assert_same_bits(lw.transpose(x), x.T)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(200)))


def test_past_2_to_the_31_elements():
    size = 2**31 + 9
    skip_without_free_memory(2 * size)
    three = np.broadcast_to(np.uint8(3), size)
    out = lw.transpose(three)
    assert (out[::4099] == 3).all()
    assert (out[-70:] == 3).all()
    out[-1] = 0
    lw.where(out, np.uint8(5), np.uint8(6), out=out)
    assert (out[:-1:4099] == 5).all()
    assert out[-2:].tolist() == [5, 6]
