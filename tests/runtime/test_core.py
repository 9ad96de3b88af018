"""lanewise.core: kernels on windows, functions, and safety whatever the caller does."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from lanewise import core
from lanewise.core import Tensor, TensorInfo, TensorPack, Window
from support import (
    Layout,
    assert_same_bits,
    layouts,
    random_values,
    references,
    shapes_of_all_sizes,
)

CLASSES = {
    "add_mul_add": (core.CpuAddMulAddKernel, core.NEAddMulAdd),
    "select": (core.CpuSelectKernel, core.NESelect),
    "reshape": (core.CpuReshapeKernel, core.NEReshapeLayer),
}
each_op = pytest.mark.parametrize("op", CLASSES)


def job(op, shape=(6, 70), out=None):
    """Return tensors for `op`, and the right output."""
    x, y = random_values((2, *shape), np.float32, specials=False)
    if op == "add_mul_add":
        mul, add = random_values((2, shape[-1]), np.float32, specials=False)
        arrays, expected = {"x1": x, "x2": y, "mul": mul, "add": add}, (x + y) * mul + add
    elif op == "select":
        arrays, expected = {"cond": x > y, "x": x, "y": y}, np.where(x > y, x, y)
    else:
        arrays, expected = {"x": x.T}, x.T.reshape(shape)
    arrays["out"] = np.zeros(shape, np.float32) if out is None else out
    return {name: Tensor(array) for name, array in arrays.items()}, expected


def infos_of(tensors):
    return {name: tensor.info for name, tensor in tensors.items()}


def kernel_for(op, tensors):
    kernel = CLASSES[op][0]()
    kernel.configure(**infos_of(tensors))
    return kernel


def function_for(op, tensors):
    function = CLASSES[op][1]()
    function.configure(**tensors)
    return function


@each_op
@given(st.data(), shapes_of_all_sizes, st.sampled_from(lw.available_isas()), st.booleans())
def test_a_window_is_computed_and_nothing_else(op, data, shape, isa, on_pool):
    lw.set_isa(isa)
    out = data.draw(layouts(len(shape))).of(np.zeros(shape, np.float32))
    tensors, whole = job(op, shape, out)
    kernel = kernel_for(op, tensors)
    edges = [st.tuples(st.integers(0, n // 2), st.integers(n // 2, n)) for n in shape]
    box = tuple(slice(*data.draw(edge | st.just([None]))) for edge in edges)
    run = core.schedule if on_pool else type(kernel).run_op
    run(kernel, TensorPack(**tensors), kernel.window[box])
    expected = np.zeros_like(whole)
    expected[box] = whole[box]
    assert_same_bits(out, expected)
    Layout.assert_gaps_untouched(out)


@each_op
def test_many_threads_run_one_kernel(isa, op):
    tensors, expected = job(op, (301, 257))
    kernel, pack = kernel_for(op, tensors), TensorPack(**tensors)
    assert kernel.name.startswith(f"{type(kernel).__name__}/{isa}_")
    parts = [cell for rows in kernel.window.split(5) for cell in rows.split(3, axis=-1)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: kernel.run_op(pack, part), parts))
    assert_same_bits(pack["out"].values, expected)


@each_op
@pytest.mark.parametrize("shape", [(3,), (0, 4), (301, 257)])
def test_a_function_owns_its_tensors(isa, op, shape):
    tensors, expected = job(op, shape)
    function, out = function_for(op, tensors), tensors["out"].values
    inputs = weakref.ref(next(iter(tensors.values())).values)
    del tensors
    gc.collect()
    for _ in range(2):
        out[...] = 0
        function.run()
        assert_same_bits(out, expected)
    del function
    assert inputs() is None


@pytest.mark.parametrize("constant", [False, True])
def test_quantized_add_mul_add_with_every_option(isa, constant):
    q = lw.Quantization(0.25, 3)
    x = lw.QuantizedArray(random_values((5, 70), np.int8), q)
    v = lw.QuantizedArray(random_values(5, np.int8, 1), lw.Quantization(0.01))
    data, vector = Tensor(x), Tensor(v, constant=constant)
    out, total = Tensor.empty(data.info), Tensor.empty(data.info)
    expected = [references.quantize(a, q) for a in references.add_mul_add(x, x, v, v, 0, (0, 6))]
    tensors = {"x1": data, "x2": data, "mul": vector, "add": vector, "out": out, "sum_out": total}

    kernel = core.CpuAddMulAddKernel()
    kernel.configure(**infos_of(tensors), activation="relu6", axis=0)
    core.schedule(kernel, TensorPack(**tensors))
    assert_same_bits([out.values, total.values], expected)

    function = core.NEAddMulAdd()
    function.configure(**tensors, activation="relu6", axis=0)
    function.prepare()
    out.values[...] = total.values[...] = v.values[...] = 0
    function.run()
    assert_same_bits(total.values, expected[1])
    assert_same_bits(out.values, expected[0] if constant else np.full((5, 70), 3, np.int8))


@each_op
@pytest.mark.parametrize(
    ("out", "kind"), [(np.zeros((6, 71), np.float32), ValueError), (np.zeros((6, 70)), TypeError)]
)
def test_a_bad_configuration_is_refused_and_changes_nothing(op, out, kind):
    tensors, expected = job(op)
    kernel, function = kernel_for(op, tensors), function_for(op, tensors)
    bad = tensors | {"out": Tensor(out)}
    assert kernel.validate(**infos_of(tensors)) is None
    for check in (type(kernel).validate, type(function).validate, kernel.configure):
        with pytest.raises(kind, match=r"expected .*got"):
            check(**infos_of(bad))
    with pytest.raises(kind, match=r"expected .*got"):
        function.configure(**bad)
    with pytest.raises(kind, match="expected out"):
        kernel.run_op(TensorPack(**bad))
    assert not out.any()
    function.run()
    assert_same_bits(tensors["out"].values, expected)
    assert kernel.window == Window(range(6), range(70))


def test_types_of_one_size_are_told_apart():
    x, out = Tensor(np.zeros(4, np.complex64)), Tensor(np.zeros(4, "M8[s]"))
    with pytest.raises(TypeError, match="out of type complex64"):
        core.CpuReshapeKernel.validate(x.info, out.info)
    with pytest.raises(TypeError, match="y of type complex64"):
        core.NESelect().configure(Tensor([True] * 4), x, out, x)
    with pytest.raises(TypeError, match="out of type complex64"):
        kernel_for("reshape", {"x": x, "out": x}).run_op(TensorPack(x=x, out=out))


@each_op
@pytest.mark.parametrize("run", [core.schedule, lambda kernel, *rest: kernel.run_op(*rest)])
def test_a_bad_pack_or_window_is_refused(op, run):
    tensors, _ = job(op)
    kernel, out = kernel_for(op, tensors), tensors["out"]
    name = "x1" if op == "add_mul_add" else "x"
    overlapping = Tensor((out.values.T if op == "reshape" else out.values)[::-1])
    read_only = Tensor(np.broadcast_to(out.values, (6, 70)))
    for pack, window, cause in [
        (TensorPack(out=out), None, "a pack of"),
        (TensorPack(**tensors, sum_out=out), None, "a pack of"),
        (TensorPack(**tensors), Window(range(7), range(70)), "window"),
        (TensorPack(**tensors), Window(range(6)), "window"),
        (TensorPack(**tensors), Window(range(2**70), range(1)), "window"),
        (TensorPack(**tensors | {name: overlapping}), None, f"not to overlap {name}"),
        (TensorPack(**tensors | {"out": read_only}), None, "writable"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run(kernel, pack, window)
    with pytest.raises(TypeError, match="TensorPack for pack, got dict"):
        run(kernel, tensors)
    assert not out.values.any()


@each_op
def test_use_before_configure(op):
    kernel, function = (kind() for kind in CLASSES[op])
    uses = [lambda: kernel.window, lambda: kernel.run_op(TensorPack()), function.prepare]
    for use in [*uses, function.run]:
        with pytest.raises(RuntimeError, match="configure first"):
            use()


@each_op
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda out: out.setflags(write=False), "writable"),
        (lambda out: out.resize(1, refcheck=False), "resized"),
    ],
)
def test_an_array_that_changes_between_runs_is_refused(op, change, cause):
    tensors, _ = job(op)
    kernel, function = kernel_for(op, tensors), function_for(op, tensors)
    function.run()
    change(tensors["out"].values)
    for run in (function.run, lambda: kernel.run_op(TensorPack(**tensors))):
        with pytest.raises(ValueError, match=cause):
            run()


@each_op
def test_configuring_again_while_other_threads_run(op):
    tensors, expected = job(op, (301, 257))
    kernel, pack = kernel_for(op, tensors), TensorPack(**tensors)
    function = function_for(op, job(op, (301, 257))[0])

    def work(index):
        if index % 2:
            kernel.configure(**infos_of(tensors))
            function.configure(**job(op, (100 + index, 257))[0])
            lw.empty_cache()
        core.schedule(kernel, pack)
        function.run()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    assert_same_bits(pack["out"].values, expected)


def test_tensors():
    values = np.arange(6)
    assert Tensor(values).values is values
    info = TensorInfo([2, 3], "i1", quantization=lw.Quantization([1, 2], axis=0))
    tensor = Tensor.empty(info)
    assert tensor.values.flags.c_contiguous
    assert tensor.values.ctypes.data % 64 == 0
    twin = pickle.loads(pickle.dumps(TensorPack(x=tensor)))["x"]
    assert twin.info == tensor.info == info
    assert_same_bits(twin.values, tensor.values)


def test_windows_split_and_slice():
    window = Window(range(3), range(10, 20))
    assert [part.ranges[1] for part in window.split(3, -1)] == [
        range(10, 14),
        range(14, 17),
        range(17, 20),
    ]
    assert [len(part.ranges[0]) for part in window.split(5)] == [1, 1, 1, 0, 0]
    assert window[2:1, -3:] == Window(range(2, 2), range(17, 20))


@pytest.mark.parametrize(
    ("make", "kind", "cause"),
    [
        (lambda: TensorInfo((2, -1), "f4"), ValueError, "negative extent"),
        (lambda: TensorInfo((2**40, 2**40), "f4"), ValueError, r"2\^61"),
        (lambda: TensorInfo((1,) * 17, "f4"), ValueError, "at most 16"),
        (lambda: TensorInfo(2, object), TypeError, "got object"),
        (lambda: TensorInfo(2, None), TypeError, "got None"),
        (lambda: TensorInfo(2, "3f4"), TypeError, "plain fixed-size"),
        (lambda: TensorInfo(2, "u1", quantization=lw.Quantization(1)), TypeError, "int8"),
        (lambda: Tensor([None]), TypeError, "got object"),
        (lambda: Tensor.empty((2, 3)), TypeError, "TensorInfo for info"),
        (lambda: Tensor.empty(TensorInfo(2**60, "u1")), MemoryError, "cannot allocate"),
        (lambda: TensorPack(x=np.zeros(2)), TypeError, "Tensor for x"),
        (lambda: Window(range(-1, 2)), ValueError, "0 <= start"),
        (lambda: Window(range(4))[::2], ValueError, "step 1"),
        (lambda: Window(range(4))[1], TypeError, "slice"),
        (lambda: Window(range(4))[:, :], IndexError, "at most 1"),
        (lambda: Window(range(4)).split(0), ValueError, "1 or more"),
        (lambda: Window(range(4)).split(2, axis=1), ValueError, "got axis 1"),
        (lambda: core.schedule(core.NESelect(), TensorPack()), TypeError, "a kernel"),
    ],
)
def test_bad_arguments(make, kind, cause):
    with pytest.raises(kind, match=cause):
        make()
