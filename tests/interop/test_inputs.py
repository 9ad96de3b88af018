"""Anything that NumPy can view is an input, and a native array is never copied."""

import array
import gc
import pickle
import weakref

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, peak_allocation, random_values, run_python

X = random_values((6, 70), np.float32, specials=False)
CALLS = {
    "add_mul_add": lambda x, **kw: lw.add_mul_add(x, x, *np.ones((2, x.shape[1]), "f4"), **kw),
    "select": lambda x, **kw: lw.select(np.ones(x.shape[0], bool), x, x, **kw),
    "where": lambda x, **kw: lw.where(np.ones(x.shape[1], bool), x, -np.inf, **kw),
    "reshape": lambda x, **kw: lw.reshape(x, x.shape, copy=True, **kw),
    "transpose": lambda x, **kw: lw.transpose(x, (0, 1), **kw),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


class DLPackOnly:
    def __init__(self, values):
        self.shape, self._values = values.shape, values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


class Subclass(np.ndarray):
    pass


def misaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


VIEWS = {
    "misaligned and read-only": misaligned,
    "subclass": lambda x: x.view(Subclass),
    "memoryview": memoryview,
    "DLPack": DLPackOnly,
    "DLPack, reversed": lambda x: DLPackOnly(x[::-1, ::-1].copy()[::-1, ::-1]),
    "DLPack, at an offset": lambda x: DLPackOnly(np.vstack([x[:1], x])[1:]),
    "stepped": lambda x: x.repeat(2, axis=1)[:, ::2],
    "Fortran order": np.asfortranarray,
}


@each_call
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_read_where_they_are(call, view):
    values = np.resize(X, (256, 1024))
    x, out = view(values), np.empty_like(values)
    assert type(call(x)) is np.ndarray
    assert peak_allocation(lambda: call(x, out=out)) < values.nbytes / 20
    assert values.nbytes <= peak_allocation(lambda: call(x)) < values.nbytes * 1.05
    assert_same_bits(out, call(values))


@pytest.mark.parametrize("name", ["add_mul_add", "select", "where"])
def test_working_in_place_needs_no_copy(name):
    x = np.ones((256, 1024), np.float32)
    assert peak_allocation(lambda: CALLS[name](x, out=x)) < x.nbytes / 20


@each_call
def test_byte_order(isa, call):
    assert_same_bits(call(X.astype(">f4")).astype(np.float32), call(X))


def test_select_mixes_byte_orders():
    result = lw.select([True, False], np.array([0.5, 1], ">f4"), np.array([2, -8], "<f4"))
    assert_same_bits(result, np.float32([0.5, -8]))


def test_lists_and_buffers():
    result = lw.add_mul_add([1.0, 2.0], (3.0, 4.0), array.array("d", [2, 2]), [0.1, 1])
    assert_same_bits(result, [8.1, 13])


def test_a_memory_mapped_file_is_read_and_written_where_it_is(tmp_path):
    values = np.resize(X, (256, 1024))
    np.save(tmp_path / "in.npy", values)
    x = np.load(tmp_path / "in.npy", mmap_mode="r")
    out = np.memmap(tmp_path / "out", np.float32, "w+", offset=3, shape=x.shape)
    assert peak_allocation(lambda: lw.multiply(x, 2, out=out)) < values.nbytes / 20
    out.flush()
    assert_same_bits(np.fromfile(tmp_path / "out", np.float32, offset=3), values.ravel() * 2)
    assert type(lw.relu(x)) is np.ndarray
    with pytest.raises(ValueError, match="read-only"):
        lw.relu(x, out=x)


def test_no_optional_library_is_imported():
    code = """
    lw.relu([1.0])
    packages = {name.split(".")[0] for name in set(sys.modules) - before}
    print(sorted(packages - sys.stdlib_module_names))
    """
    prelude = "import sys, numpy; before = set(sys.modules); import lanewise as lw"
    assert run_python(code, prelude=prelude) == "['lanewise']"


@each_call
def test_no_reference_is_kept_after_a_result_or_an_error(call):
    x, out = X.copy(), X.copy()
    call(x, out=out)
    with pytest.raises(ValueError, match="out"):
        call(x, out=out[1:])
    result = call(x)
    alive = [weakref.ref(each) for each in (x, out, result)]
    del x, out, result
    gc.collect()
    assert [ref() for ref in alive] == [None] * 3


@each_call
def test_results_are_ordinary_arrays(call):
    values = np.resize(X, (256, 1024))
    result = call(values)
    expected, row = result.copy(), result[3]
    assert_same_bits(pickle.loads(pickle.dumps(result)), expected)
    result.flags.writeable = False
    result.flags.writeable = True
    del result
    lw.empty_cache()
    call(values * 0)
    assert_same_bits(row, expected[3])


def test_bfloat16_as_older_versions_of_ml_dtypes_name_it():
    code = """
        import ml_dtypes
        ml_dtypes.bfloat16.__name__ = "bfloat16"
        print(lw.relu(np.array([-1, 2], ml_dtypes.bfloat16)).astype(float))
    """
    assert run_python(code) == "[0. 2.]"
