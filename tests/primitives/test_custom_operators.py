"""Operators written in Python, the registry and the infer cache."""

import gc
import itertools
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanewise as lw
from support import PLAIN_TYPES, assert_same_bytes, random_bits, run_python

_NUMBERS = itertools.count()


def like_input(inputs, primitive):
    return [inputs[0]]


def copy_input(inputs, outputs, primitive):
    outputs[0][...] = inputs[0]


def define(infer=like_input, compute=copy_input, *, name=None, **options):
    """Register two functions as an operator, under a new name by default."""
    name = name or f"Op{next(_NUMBERS)}"
    methods = {"infer": staticmethod(infer)} | (
        {"compute": staticmethod(compute)} if compute else {}
    )
    lw.register_op(name, type(name, (lw.KernelInterface,), methods), **options)
    return lw.Primitive(name)


def of_length(n):
    return lambda inputs, primitive: [lw.TensorDesc((n,), "f4")]


@pytest.mark.parametrize("dtype", [*PLAIN_TYPES, np.dtype("i1,f8", align=True)], ids=str)
def test_any_plain_type_passes_through(dtype):
    x = random_bits((3, 4), dtype)[::-1].T
    result = define()(x)
    assert result.dtype == dtype.newbyteorder("=")
    assert result.flags.c_contiguous
    if not dtype.isalignedstruct:
        assert_same_bytes(result, x.astype(result.dtype))


def test_quantized_arrays_pass_through():
    def compute(inputs, outputs, primitive):
        outputs[0].values[...] = inputs[0].values

    x = lw.QuantizedArray([[1, 2]], lw.Quantization([0.5, 2], axis=1))
    result = define(compute=compute)(x)
    assert (result.values.tolist(), result.quantization) == ([[1, 2]], x.quantization)


def test_several_outputs_whose_shapes_depend_on_values():
    def infer(inputs, primitive):
        x = inputs[0].value
        return [lw.TensorDesc((None if x is None else np.count_nonzero(x),), "i8")] * 2

    def compute(inputs, outputs, primitive):
        outputs[0][:], outputs[1][:] = np.nonzero(inputs[0])

    op = define(infer, compute)
    assert op.infer(np.eye(2)) == [lw.TensorDesc((None,), "i8")] * 2
    for x in (np.eye(2), np.ones((2, 2)), np.zeros((2, 2))):
        assert [a.tolist() for a in op(x)] == [a.tolist() for a in np.nonzero(x)]
    both = np.empty(2, "i8")
    with pytest.raises(ValueError, match="output 1 not to overlap output 0"):
        op(np.eye(2), out=(both, both))


def test_compute_gets_read_only_inputs_and_dense_outputs():
    def compute(inputs, outputs, primitive):
        assert not inputs[0].flags.writeable
        assert primitive.is_custom_prim()
        outputs[0].reshape(-1)[:] = 0
        outputs[0] += inputs[0][::-1]

    op = define(compute=compute)
    x = np.arange(6).reshape(2, 3)
    assert op.prim_type == "user_custom"
    assert op(x, out=np.full((3, 2), 9).T).tolist() == [[3, 4, 5], [0, 1, 2]]
    assert op(x, out=x).tolist() == [[3, 4, 5], [0, 1, 2]]


def test_a_hit_gives_the_outputs_and_attributes_of_a_miss():
    asked, seen = [], []

    def infer(inputs, primitive):
        asked.append(inputs[0].shape)
        primitive.add_attr("size", inputs[0].shape[0]).set_attr("unrecorded", 1)
        return [inputs[0]]

    def compute(inputs, outputs, primitive):
        seen.append((outputs[0].shape, dict(primitive.attrs), dict(primitive.evaluate_added_attrs)))

    op = define(infer, compute).add_attr("a", 1)
    for n in (2, 3, 2):
        op(np.ones(n))
    assert asked == [(2,), (3,)]
    assert seen[0] == seen[2] == ((2,), {"a": 1, "size": 2}, {"size": 2})
    assert op.attrs == {"a": 1}


def test_no_change_of_attribute_meets_a_stale_answer():
    op = define(lambda inputs, primitive: of_length(len(repr(primitive.attrs["a"])))(inputs, None))
    large = np.zeros(2000, "i2")
    values = [1, 1.0, True, "1", (1,), 0.0, -0.0, np.int8([1]), np.int8([100]), large, large + 10]
    for value in values * 2:
        assert op.add_attr("a", value).infer()[0].shape == (len(repr(value)),)


def test_constant_inputs_are_part_of_the_question():
    op = define(lambda inputs, primitive: [lw.TensorDesc(inputs[0].value, "f4")])
    assert op.infer([2, 3])[0].shape is None
    op.set_const_input_indexes([0])
    assert [op.infer(shape)[0].shape for shape in ([2, 3], [3, 2])] == [(2, 3), (3, 2)]


def test_replacing_outdates_the_cache_and_frees_the_old_operator():
    old = of_length(1)
    inner = define(old)
    outer = define(lambda inputs, primitive: inner.infer())
    assert inner.infer() == outer.infer() == [lw.TensorDesc((1,), "f4")]
    with pytest.raises(ValueError, match="provider 'user' has registered already"):
        define(of_length(2), name=inner.name)
    define(of_length(2), name=inner.name, replace=True)
    assert inner.infer() == outer.infer() == [lw.TensorDesc((2,), "f4")]
    old = weakref.ref(old)
    gc.collect()
    assert old() is None


def test_an_operator_may_replace_itself_while_it_runs():
    def infer(inputs, primitive):
        define(of_length(2), name=primitive.name, replace=True)
        return [lw.TensorDesc((1,), "f4")]

    op = define(infer)
    assert [op(7.0).tolist(), op(7.0).tolist()] == [[7], [7, 7]]


def test_the_cache_keeps_no_array_alive():
    op = define()
    op.set_const_input_indexes([0])
    x = np.ones(3)
    op(x)
    x = weakref.ref(x)
    assert x() is None


def test_providers():
    name = define(of_length(1), provider="a").name
    op = define(of_length(2), name=name, provider="b")
    assert lw.Primitive(name, provider="b").infer()[0].shape == (2,)
    with pytest.raises(ValueError, match="expected a provider among 'a', 'b', got none"):
        op.infer()
    with pytest.raises(ValueError, match="expected a provider among 'a', 'b', got 'c'"):
        lw.Primitive(name, provider="c")()
    unknown = lw.Primitive("NoSuchOp")
    unknown.set_instance_name("layer 2")
    with pytest.raises(ValueError, match=r"registered operator, got 'NoSuchOp' \(in 'layer 2'\)"):
        unknown(1)


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (None, TypeError, "a list of TensorDesc from infer, got None"),
        (lw.TensorDesc((), "f4"), TypeError, "a list of TensorDesc"),
        ([(2, 3)], TypeError, "a list of TensorDesc"),
        ([], ValueError, "to give an output, got none"),
        ([lw.TensorDesc((2**40, 2**40), "f4")], ValueError, r"under 2\^61 bytes"),
        ([lw.TensorDesc((None,), "f4")], ValueError, r"every shape .* got float32 \(\?,\)"),
    ],
)
def test_nonsense_from_a_rule_stops_the_call(answer, error, message):
    op = define(lambda inputs, primitive: answer, lambda *_: pytest.fail("compute ran"))
    for _ in range(2):
        with pytest.raises(error, match=message):
            op(1)


@pytest.mark.parametrize("method", ["infer", "compute"])
def test_an_exception_keeps_its_traceback(method):
    thrown = LookupError("mine")

    def culprit(*arguments):
        raise thrown

    with pytest.raises(LookupError) as caught:
        define(**{method: culprit})(1)
    assert caught.value is thrown
    assert traceback.extract_tb(thrown.__traceback__)[-1].name == "culprit"


def test_outputs_that_compute_does_not_fill():
    with pytest.raises(TypeError, match="fill its outputs and return None, got ndarray"):
        define(compute=lambda inputs, outputs, _: inputs[0] + 1)([1])
    with pytest.raises(TypeError, match="got one replaced"):
        define(compute=lambda inputs, outputs, _: outputs.insert(0, inputs[0]))([1])
    assert define(compute=lambda inputs, outputs, _: np.negative(inputs[0], outputs[0]))([1]) == -1

    rule_only = define(compute=None)
    assert rule_only.run_compute_function([1]) is None
    with pytest.raises(RuntimeError, match="an operator that has a kernel"):
        rule_only(1)


@pytest.mark.parametrize("interface", [lw.KernelInterface, object, like_input])
def test_an_interface_must_define_infer(interface):
    with pytest.raises(TypeError, match="expected a KernelInterface that defines infer"):
        lw.register_op("Bad", interface)


def test_threads_call_while_others_register():
    op = define()

    def work(n):
        define(name=op.name, replace=True)
        return op(np.arange(n)).tolist() == list(range(n))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(200)))


COPY = """
import os, threading, time
import numpy as np, lanewise as lw
class Copy(lw.KernelInterface):
    def infer(self, inputs, primitive):
        return [inputs[0]]
    def compute(self, inputs, outputs, primitive):
        time.sleep(0)
        outputs[0][...] = inputs[0]
"""


def test_nothing_shadows_a_built_in_unasked():
    code = """
    lw.register_op("Transpose", Copy)
    try:
        lw.Primitive("Transpose")([[1, 2]])
    except ValueError as error:
        print(error)
    print(lw.Primitive("Transpose", provider="lanewise")([[1, 2]]).shape)
    """
    assert run_python(code, prelude=COPY).splitlines() == [
        "[Transpose] expected a provider among 'lanewise', 'user', got none",
        "(2, 1)",
    ]


def test_fork_and_exit_while_operators_run():
    code = """
    import warnings
    warnings.simplefilter("ignore", DeprecationWarning)
    lw.register_op("Copy", Copy)
    op = lw.Primitive("Copy")
    def spin():
        while True:
            op(np.ones(3))
    for _ in range(2):
        threading.Thread(target=spin, daemon=True).start()
    for _ in range(5):
        if (child := os.fork()) == 0:
            lw.register_op("Copy", Copy, replace=True)
            os._exit(int(op(np.ones(7)).sum()))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="", flush=True)
    """
    assert run_python(code, prelude=COPY) == "77777"


@pytest.mark.parametrize("size", [5, 300_000])
def test_what_compute_leaves_unwritten_is_zero(size):
    class First(lw.KernelInterface):
        def infer(self, inputs, primitive):
            return [inputs[0]]

        def compute(self, inputs, outputs, primitive):
            outputs[0][0] = inputs[0][0]

    lw.register_op("First", First, provider="partial", replace=True)
    first, x = lw.Primitive("First", provider="partial"), np.full(size, 3, np.float32)
    for call in [
        first,
        lambda x: first(x, out=np.full_like(x, 7)),
        lambda x: first(x, out=np.full(2 * size, 7, np.float32)[::2]),
        lw.fuse(lambda x: first(x + 1 - 1) * 1),
    ]:
        lw.add(x, 4)  # Its buffer is the next to be handed out.
        np.testing.assert_array_equal(call(x), np.pad(x[:1], (0, size - 1)))
