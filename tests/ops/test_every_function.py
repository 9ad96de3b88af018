"""Kinds of fault that any function could have, tried on all of them.

Other tests hold each function's values to a reference. These hold them to the same call on a plain
array.
"""

import inspect
import mmap
import sys
import threading
import time

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import as_strided

import lanewise as lw
from support import assert_same_bits, each_isa, guarded
from support.catalogue import CATALOGUE, LAYERS, NORMALIZATIONS, REDUCTIONS, function_name

SHAPE = (6, 70)
THREADED = (301, 1001)
each_entry = pytest.mark.parametrize("entry", CATALOGUE.values(), ids=CATALOGUE)


def assert_agrees(entry, actual, expected, note=""):
    if entry.depends_on_layout:
        np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, err_msg=note, strict=True)
    else:
        assert_same_bits(actual, expected, note)


def test_every_function_with_an_out_is_here():
    functions = {name: getattr(lw, name) for name in lw.__all__}
    expected = {
        name
        for name, function in functions.items()
        if inspect.isfunction(function) and "out" in inspect.signature(function).parameters
    }
    assert expected <= set(map(function_name, CATALOGUE))
    assert len(expected) > 80


class Exporter:
    """Offers its values through DLPack alone."""

    def __init__(self, values):
        self.shape, self._values = values.shape, values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


def misaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


VIEWS = {
    "reversed": lambda x: x[::-1, ::-1].repeat(2, axis=1)[::-1, ::-2],
    "Fortran order": np.asfortranarray,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "misaligned and read-only": misaligned,
    "DLPack, reversed": lambda x: Exporter(x[::-1].copy()[::-1]),
    "DLPack, at an offset": lambda x: Exporter(np.vstack([x, x])[len(x) :]),
    "before an unmapped page": lambda x: guarded(x, "end", 2),
    "after an unmapped page": lambda x: guarded(x, "start", -1),
}


@each_entry
def test_any_view_of_the_values(entry):
    x = entry.sample(SHAPE)
    views = {name: view(x) for name, view in VIEWS.items()}
    for isa in each_isa():
        expected = entry.call(x)
        for name, view in views.items():
            if entry.is_fused and name.startswith(("DLPack", "byte")):
                continue  # The body gets these as they are, and no plan takes them.
            actual = entry.call(view)
            actual = actual.astype(actual.dtype.newbyteorder("="))  # A move keeps the byte order.
            assert_agrees(entry, actual, expected, f"{name}, {isa}")


@each_entry
def test_zero_strides(entry):
    x = entry.sample(SHAPE)
    for isa in each_isa():
        for part in (x[:1], x[:, :1], x[:1, :1]):
            view = np.broadcast_to(part, SHAPE)
            assert_agrees(entry, entry.call(view), entry.call(view.copy()), isa)


@each_entry
def test_an_axis_of_one_element_may_have_any_stride(entry):
    row = entry.sample((1, 70))
    for stride in (-(2**63), 2**63 - 1, 1):
        for x, strides in [(row, (stride, row.itemsize)), (row.T, (row.itemsize, stride))]:
            assert_agrees(entry, entry.call(as_strided(x, strides=strides)), entry.call(x))


@pytest.fixture(scope="module")
def sparse_memory():
    """17 GiB of addresses, of which only what is touched takes memory."""
    no_reserve = 0x4000
    try:
        return mmap.mmap(-1, 17 << 30, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
    except OSError:
        pytest.skip("needs 17 GiB of address space")


@each_entry
def test_strides_past_32_bits(entry, sparse_memory):
    def spread(values, axis, offset):
        strides = np.array(values.take([0], axis).strides)
        strides[axis] = ((1 << 34) // (values.shape[axis] - 1)) & -4096
        view = np.ndarray(values.shape, values.dtype, sparse_memory, offset, tuple(strides))
        view[...] = values
        return view

    x = entry.sample((3, 33))
    for isa in each_isa():
        expected = entry.call(x)
        for axis in (0, -1):
            out = spread(np.zeros_like(expected), axis, 2048)
            assert_agrees(entry, entry.call(spread(x, axis, 0), out=out), expected, isa)


@each_entry
def test_the_same_bits_on_any_number_of_threads(entry):
    x = entry.sample(THREADED)[::-1]
    if x.dtype.kind == "f":
        x *= np.float32(0.23)  # Sums now round, and so show their order.
    results = set()
    for threads in (1, 2, 3, 7):
        lw.set_num_threads(threads)
        results.add(entry.call(x).tobytes())
    assert len(results) == 1


@each_entry
def test_out_is_written_in_place_or_refused(entry):
    x = entry.sample(SHAPE)
    expected = entry.call(x)
    wide = np.zeros((*expected.shape, 3), expected.dtype)
    out = wide[::-1, ..., 1]
    assert entry.call(x, out=out) is out
    assert_agrees(entry, out, expected)
    assert not wide[..., ::2].any()

    good = np.zeros_like(expected)
    bad = [
        good.astype(np.float64),
        good[None],
        good[1:],
        np.broadcast_to(good, good.shape),
        as_strided(good, strides=(0,) * good.ndim),
    ]
    if good.itemsize > 1:
        bad.append(good.astype(good.dtype.newbyteorder()))
    for out in bad:
        with pytest.raises((TypeError, ValueError), match=r"^\[\w+\] expected"):
            entry.call(x, out=out)
        assert not out.any()


@each_entry
def test_out_may_lie_anywhere_in_the_input(entry):
    x = entry.sample(SHAPE)
    for isa in each_isa():
        expected = entry.call(x)
        for offset in (0, 8, 280):
            memory = np.zeros(4 * x.nbytes + offset, np.uint8)
            source = np.ndarray(x.shape, x.dtype, memory)
            source[...] = x
            out = np.ndarray(expected.shape, expected.dtype, memory, offset)
            assert_same_bits(entry.call(source, out=out), expected, isa)


@pytest.mark.parametrize("name", LAYERS)
def test_layers_take_an_empty_batch_however_long_its_rows(name):
    assert LAYERS[name](np.empty((0, 2**30), np.float32)).size == 0


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name not in LAYERS])
def test_empty_arrays_however_long_their_other_axis(name):
    entry = CATALOGUE[name]
    like = entry.call(entry.sample(SHAPE))
    long = 5 if name.startswith(("take", "fuse reductions")) else 2**40
    for shape in [(0, long), (long, 0)]:
        x = np.empty(shape, entry.dtype)
        if like.ndim == 2:
            result = entry.call(x)
            assert (result.size, result.dtype) == (0, like.dtype)
        elif shape[int(name.split()[1])] > 0:
            assert_same_bits(entry.call(x), like[:0])


@pytest.mark.parametrize("name", [name for name in CATALOGUE if CATALOGUE[name].is_elementwise])
def test_ranks_0_and_16(name):
    entry = CATALOGUE[name]
    x = entry.sample((2,) * 8 + (1,) * 7 + (3,))
    expected = entry.call(x.ravel()).reshape(x.shape)
    assert_same_bits(entry.call(x.T), expected.T)
    if not name.startswith("add_mul_add"):  # It needs an axis.
        assert_same_bits(entry.call(np.array(x.flat[0])), expected.flat[0])


@each_entry
def test_rank_17(entry):
    with pytest.raises((TypeError, ValueError), match=r"16( at most)?, got 17|more than 16"):
        entry.call(entry.sample((1,) * 17))


WITH_AN_AXIS = {
    **{name: getattr(lw, name) for name in REDUCTIONS + NORMALIZATIONS},
    "take": lambda x, axis: lw.take(x, [1], axis=axis),
    "add_mul_add": lambda x, axis: lw.add_mul_add(x, x, [1, 2], [3, 4], axis=axis),
    "quantize": lambda x, axis: lw.quantize(x, lw.Quantization([1, 2], axis=axis)).values,
    "transpose": lambda x, axis: lw.transpose(x, (axis, 0, 1)),
}


@pytest.mark.parametrize("function", WITH_AN_AXIS.values(), ids=WITH_AN_AXIS)
def test_axes(function):
    x = np.arange(24, dtype=np.float32).reshape(4, 3, 2)
    assert_same_bits(function(x, axis=-1), function(x, axis=2))
    for axis in (3, -4, 2**32 + 2, -(2**32) - 1, 2**63 - 1, -(2**63)):
        with pytest.raises(AxisError, match=r"^\[\w+\] expected"):
            function(x, axis=axis)
    for axis in (2**64 + 2, 2.0, "2", True):
        with pytest.raises((TypeError, ValueError), match=r"^\[\w+\] expected"):
            function(x, axis=axis)


def lets_another_thread_run(call):
    # With no forced switches, the other thread can only run while a call has let go of the GIL.
    go, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: has_run.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        # A call may end in a microsecond, and a busy machine be slow to wake the other thread.
        patience = time.process_time() + 10
        while not has_run and time.process_time() < patience:
            call()
        return bool(has_run)
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name != "take -1"])
def test_the_gil_is_released_for_one_long_row_or_column(name):
    entry = CATALOGUE[name]
    lw.set_num_threads(1)
    x = entry.sample((1, 300_000))
    x = x.T if name.endswith(" 0") and not name.startswith("take") else x
    assert lets_another_thread_run(lambda: entry.call(x))


def test_numpy_may_warn_of_a_write_to_out():
    out = np.broadcast_arrays(np.zeros(3), np.zeros((1, 3)))[0]
    with pytest.warns(DeprecationWarning, match="broadcast_arrays"):
        lw.add(np.ones((1, 3)), 1, out=out)


@pytest.mark.parametrize("call", [lw.astype, lambda x, dtype: lw.sum(x, dtype=dtype)])
def test_an_interrupt_is_not_taken_for_a_bad_type(call):
    class Interrupted:
        @property
        def dtype(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        call([1.0], Interrupted())
