"""Every op in the list, on every type and layout."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    NUMERIC_TYPES,
    assert_result,
    assert_same_bits,
    assert_same_bytes,
    assert_same_order,
    broadcasting_to,
    each_isa,
    guarded,
    is_float,
    laid_out,
    maybe_out,
    operand,
    peak_allocation,
    random_bits,
    random_values,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
    ufunc_result_like,
)
from support.elementwise import ARITY, REFERENCES, each_op, expect, numpy_stand_ins

each_binary_op = pytest.mark.parametrize("name", [name for name in ARITY if ARITY[name] == 2])


def takes(name, dtype):
    return expect(name, *[np.ones(1, dtype)] * ARITY[name]) is not None


def typical_type(name):
    return np.dtype(np.float32 if takes(name, np.float32) else np.int32)


def valid(name, arguments):
    """A negative power of an integer is an error, which would hide every other element."""
    if name == "power" and np.result_type(*numpy_stand_ins(arguments)[0]).kind == "i":
        base, exponent = arguments
        return [base, np.asarray(np.maximum(exponent, np.zeros_like(exponent)))]
    return arguments


def test_every_op_has_a_reference_and_is_public():
    assert set(ARITY) == set(REFERENCES)
    assert set(ARITY) <= set(lw.__all__)


@each_op
def test_every_combination_of_types(name):
    for types in itertools.product(NUMERIC_TYPES, repeat=ARITY[name]):
        arguments = valid(name, [operand(dtype, i) for i, dtype in enumerate(types)])
        if expected := expect(name, *arguments):
            for isa in each_isa():
                expected.check(getattr(lw, name)(*arguments), f"{isa} {types}")


@each_op
@settings(max_examples=settings().max_examples // 6)
@given(st.data(), shapes_of_all_sizes, thread_counts, seeds)
def test_shapes_layouts_and_threads(name, data, shape, threads, seed):
    lw.set_num_threads(threads)
    types = st.sampled_from([dtype for dtype in NUMERIC_TYPES[::-1] if takes(name, dtype)])
    first = data.draw(types)
    values = [random_values(shape, first, seed)]
    for i in range(1, ARITY[name]):
        dtype = data.draw(st.just(first) | types)
        values.append(random_values(data.draw(broadcasting_to(shape)), dtype, seed + i))
    arguments = [laid_out(data, a) for a in valid(name, data.draw(st.permutations(values)))]
    if not (expected := expect(name, *arguments)):
        return
    out = maybe_out(data, shape, expected.dtype)
    for isa in each_isa():
        result = getattr(lw, name)(*arguments, out=out)
        if out is None:
            assert_same_order(result, ufunc_result_like(*arguments))
        assert_result(result, expected, out, lambda got, want, note: want.check(got, note), isa)


INTEGERS = [0, 1, -1, 2, 3, 127, 128, 300, -129, 2049, 2**31, 2**63, -(2**63) - 1, 2**64, 10**400]
FLOATS = [0.5, -1.0, 2.0, 0.1, -0.0, 1 + 2**-8 + 2**-40, 1e300, -np.inf, np.nan]


def only_numpy_needs_an_int64(name, dtype):
    """There it raises OverflowError, where we use the integer's true value."""
    is_comparison = name.endswith(("equal", "less", "greater"))
    return name.startswith("logical") or (is_comparison and dtype.kind == "b")


@each_binary_op
def test_python_scalars_are_weak(name):
    for dtype, scalar in itertools.product(NUMERIC_TYPES, [*INTEGERS, *FLOATS, True]):
        if type(scalar) is int and abs(scalar) >= 2**63 and only_numpy_needs_an_int64(name, dtype):
            continue
        x = operand(dtype, 1)[440:550]
        for arguments in ([x, scalar], [scalar, x]):
            if expected := expect(name, *arguments):
                expected.check(getattr(lw, name)(*arguments), f"{dtype} {arguments!r:.60}")


@each_op
def test_scalars_and_empty_arrays(name):
    function, dtype = getattr(lw, name), typical_type(name)
    for one in (1, dtype.type(1), np.ones((), dtype)):
        arguments = [one] * ARITY[name]
        result = function(*arguments)
        assert isinstance(result, np.generic)
        expect(name, *arguments).check(result)
    out = np.zeros((), result.dtype)
    assert function(*arguments, out=out) is out
    assert_same_bits(out, result)
    assert_same_bits(function(*[np.ones((4, 0), dtype)] * ARITY[name]), np.ones((4, 0), out.dtype))


@each_op
def test_any_non_zero_byte_is_true(name):
    if not takes(name, bool):
        return  # `takes` has checked the refusal.
    codes = [random_bits(300, np.uint8, i) * operand(np.dtype(bool), i)[-300:] for i in range(3)]
    codes = codes[: ARITY[name]]
    expected = expect(name, *(array != 0 for array in codes))
    for isa in each_isa():
        expected.check(getattr(lw, name)(*(array.view(bool) for array in codes)), isa)


@each_op
def test_tails_give_the_bits_of_the_body_and_stay_inside_their_buffers(name):
    function, dtype = getattr(lw, name), typical_type(name)
    values = valid(name, [random_values(140, dtype, i) for i in range(ARITY[name])])
    for side, part in [("start", lambda n: slice(n)), ("end", lambda n: slice(-n, None))]:
        arguments = [guarded(array, side) for array in values]
        for isa in each_isa():
            whole = function(*arguments)
            out = guarded(whole, side)
            for cut in map(part, range(1, 71, 1 if side == "end" else 5)):
                out[...] = 1
                function(*(array[cut] for array in arguments), out=out[cut])
                assert_same_bits(out[cut], whole[cut], isa)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
@pytest.mark.parametrize("side", ["start", "end"])
def test_strided_and_converted_operands_stay_inside_their_buffers(dtype, side):
    for length, step in zip(range(1, 71), itertools.cycle([1, -1, 2, 3])):
        x = guarded(random_values(length, dtype), side, step)
        y = guarded(random_values(length, np.uint8), side)
        expected = expect("add", x, y)
        out = guarded(expected.values, side, -step)
        for isa in each_isa():
            out[...] = 0
            expected.check(lw.add(x, y, out=out), isa)


@each_op
def test_no_full_size_temporary(name):
    function, size = getattr(lw, name), 200_000
    first = np.ones((size, 2), np.int16)[::-1, 0]
    rest = [np.ones(size, typical_type(name)), 1][: ARITY[name] - 1]
    out = function(first, *rest)
    assert out.nbytes <= peak_allocation(lambda: function(first, *rest)) < out.nbytes + size / 10
    assert peak_allocation(lambda: function(first, *rest, out=out)) < size / 10


@each_op
def test_a_bad_call_writes_nothing(name):
    function, arguments = getattr(lw, name), [np.ones(5, typical_type(name))] * ARITY[name]
    good = np.zeros_like(function(*arguments))
    for first, out, kind, cause in [
        (np.ones(5, complex), good, TypeError, "got complex128"),
        (np.ma.ones(5), good, TypeError, "masked"),
        (arguments[0], np.zeros(5, np.uint64), TypeError, "out of type .*got uint64"),
        (arguments[0], good[:4], ValueError, r"out of shape \(5,\), got \(4,\)"),
        (arguments[0], np.broadcast_to(good, 5), ValueError, "writable"),
        (arguments[0], np.ndarray(5, good.dtype, good, 0, (0,)), ValueError, "overlap itself"),
    ]:
        with pytest.raises(kind, match=rf"^\[{name}\] expected .*{cause}"):
            function(first, *arguments[1:], out=out)
        assert not out.any()
    if ARITY[name] > 1:
        with pytest.raises(ValueError, match=rf"^\[{name}\] .*broadcast .*\(4,\).*\(5,\)"):
            function(arguments[0][:4], *arguments[1:], out=good)
        assert not good.any()


@pytest.mark.parametrize("name", ["add", "subtract", "multiply"])
@pytest.mark.parametrize("dtype", [t for t in NUMERIC_TYPES if t.kind != "b"], ids=str)
def test_saturation(isa, name, dtype):
    x1, x2 = operand(dtype, 0), operand(dtype, 1)
    result = getattr(lw, name)(x1, x2, saturate=True)
    if is_float(dtype):
        expect(name, x1, x2).check(result)
    else:
        exact, info = getattr(np, name)(x1.astype(object), x2.astype(object)), np.iinfo(dtype)
        assert_same_bytes(result, np.clip(exact, info.min, info.max).astype(dtype))


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "left_shift", "right_shift"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_pair_of_bytes(isa, name, dtype):
    codes = np.arange(256).astype(dtype)
    expect(name, codes[:, None], codes).check(getattr(lw, name)(codes[:, None], codes))


@pytest.mark.parametrize("size", [70, 200_003])
@pytest.mark.parametrize(
    "view",
    [lambda m: m[0], lambda m: m[1, ::-1], lambda m: m.reshape(-1)[1 : m.shape[1] + 1]],
    ids=["x1", "x2 reversed", "shifted"],
)
def test_out_is_written_as_if_inputs_were_read_first(isa, size, view):
    memory = random_values((2, size), np.int32)
    expected = memory[0] * memory[1]
    assert_same_bytes(lw.multiply(*memory, out=view(memory)), expected)
    expected = memory[0] - memory[0, 1]
    assert_same_bytes(lw.subtract(memory[0], memory[0, 1:2], out=view(memory)), expected)
