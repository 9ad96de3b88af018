"""Primitive and TensorDesc as values."""

import copy
import pickle
import pickletools

import numpy as np
import pytest

import lanewise as lw


def test_defaults():
    op = lw.Primitive("Reshape")
    assert (op.name, op.to_string(), op.provider) == ("Reshape", "Reshape", None)
    assert (op.prim_type, op.instance_name, op.get_attrs_text()) == ("built_in", "", "")
    assert (op.is_base, op.has_signature, op.is_const_prim) == (True, False, False)
    assert (op.attrs, op.has_attr(), op.get_const_input_indexes()) == ({}, False, [])
    assert op.id != lw.Primitive("Reshape").id


@pytest.mark.parametrize(
    ("prim_type", "evaluator", "custom"),
    [("built_in", 0, 0), ("py_infer", 1, 0), ("user_custom", 1, 1), ("py_check", 0, 0)],
)
def test_prim_type(prim_type, evaluator, custom):
    op = lw.Primitive("Op", prim_type=prim_type)
    assert (op.prim_type, op.has_py_evaluator(), op.is_custom_prim()) == (
        prim_type,
        evaluator,
        custom,
    )


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (None, None),
        (True, True),
        (np.True_, True),
        (-(2**63), -(2**63)),
        (np.uint8(3), 3),
        (np.float32(0.5), 0.5),
        ("é\0", "é\0"),
        (np.float16, np.dtype("f2")),
        (np.dtype("i8"), np.dtype("i8")),
        ([1, [2.0, "a"], ()], (1, (2.0, "a"), ())),
        (lw.Activation.clip(-1, 2), ("clip", -1.0, 2.0)),
        (lw.Quantization(0.5, 3), (0.5, 3, np.dtype("i1"))),
    ],
)
def test_attribute_values(given, stored):
    assert repr(lw.Primitive("Op", {"a": given}).attrs["a"]) == repr(stored)


def test_an_array_attribute_is_a_frozen_copy():
    weights = np.arange(6, dtype=">f4").reshape(2, 3).T
    op = lw.Primitive("Op", {"w": weights})
    weights[...] = 0
    stored = op.get_attr("w")
    del op
    assert stored.tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(ValueError, match="WRITEABLE"):
        stored.flags.writeable = True


def test_bad_attributes_change_nothing():
    op = lw.Primitive("Op")
    endless = []
    endless.append(endless)
    for value in (object(), 1j, {}, np.array(["a"]), np.complex64, 2**64, endless):
        with pytest.raises((TypeError, ValueError), match=r"\[Op\] expected .*attribute bad"):
            op.set_attrs({"good": 1, "bad": value})
    assert not op.has_attr()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: lw.Primitive(3),
        lambda: lw.Primitive("Op", [1]),
        lambda: lw.Primitive("Op", {1: 1}),
        lambda: lw.Primitive("Op", provider=1),
        lambda: lw.Primitive("Op", prim_type="other"),
        lambda: lw.Primitive("Op").set_const_input_indexes([-1]),
        lambda: lw.TensorDesc((-4,), "f4"),
        lambda: lw.TensorDesc((2**63,), "f4"),
        lambda: lw.TensorDesc((1.5,), "f4"),
        lambda: lw.TensorDesc(3, "f4"),
        lambda: lw.TensorDesc((1,) * 17, "f4"),
        lambda: lw.TensorDesc((), None),
        lambda: lw.TensorDesc((), object),
        lambda: lw.TensorDesc((2,), "i8", value=[1, 2, 3]),
        lambda: lw.TensorDesc((1,), "i8", value=[1.5]),
        lambda: lw.TensorDesc((1,), "i8", value=np.ones(1, "i4")),
        lambda: lw.TensorDesc((1,), "u1", quantization=lw.Quantization(1)),
        lambda: lw.TensorDesc((3,), "i1", quantization=lw.Quantization([1, 2], axis=0)),
    ],
)
def test_misuse(misuse):
    with pytest.raises((TypeError, ValueError), match=r"^\[\w+\] expected"):
        misuse()


def test_editing_attributes():
    op = lw.Primitive("Op")
    assert op.add_attr("b", "relu").set_attrs({"a": 1, "c": 2}) is op
    op.set_attr("c", 3)
    assert op.get_attrs_text() == "[a=1, b=relu, c=3]"
    op.del_attr("c").del_attr("c").erase_attr("a")
    assert (op.attrs, op.has_attr("b"), op.has_attr("a")) == ({"b": "relu"}, True, False)
    assert op.get_attr("a") is None
    with pytest.raises(KeyError, match=r"\[Op\] expected attribute a, got only \['b'\]"):
        op.attrs["a"]
    with pytest.raises(TypeError):
        op.attrs["a"] = 1


def test_recording():
    op = lw.Primitive("Op", {"before": 1})
    op.begin_record_add_attr()
    op.add_attr("added", 2).set_attr("set", 3)
    op.end_record_add_attr()
    op.add_attr("after", 4)
    assert op.evaluate_added_attrs == {"added": 2}
    op.set_evaluate_added_attrs({"replayed": 5})
    assert (op.evaluate_added_attrs, len(op.attrs)) == ({"replayed": 5}, 5)


def test_equality_hash_and_repr():
    op = lw.Primitive("Op", {"b": [1, 2], "a": 1}, provider="p")
    same = lw.Primitive("Op", {"a": 1, "b": (1, 2)}, provider="p")
    assert (op, hash(op)) == (same, hash(same))
    assert repr(op) == "Primitive('Op', {'a': 1, 'b': (1, 2)}, provider='p')"
    assert op != same.clone().add_attr("a", 1.0)
    assert op != lw.Primitive("Op", op.attrs)
    assert op != "Op"


def pickled(value):
    data = pickle.dumps(value)
    texts = [arg for _, arg, _ in pickletools.genops(data) if isinstance(arg, str)]
    assert not [text for text in texts if text.startswith("lanewise.")]
    return pickle.loads(data)


@pytest.mark.parametrize("duplicate", [lw.Primitive.clone, copy.copy, copy.deepcopy, pickled])
def test_copies_keep_everything_but_the_id(duplicate):
    op = lw.Primitive(
        "Op", {"w": np.eye(2), "t": np.int8}, "p", is_base=False, prim_type="py_check"
    )
    op.set_evaluate_added_attrs({"kept": 1, "gone": 2})
    op.del_attr("gone")
    op.set_instance_name("first")
    op.set_has_signature(True)
    op.set_const_prim(True)
    op.set_const_input_indexes([1])
    twin = duplicate(op)
    assert twin == op
    assert twin.id != op.id
    assert (twin.is_base, twin.has_signature, twin.is_const_prim) == (False, True, True)
    assert (twin.prim_type, twin.instance_name) == ("py_check", "first")
    assert twin.get_const_input_indexes() == [1]
    assert twin.evaluate_added_attrs == {"kept": 1, "gone": 2}
    assert twin.del_attr("w") != op


def test_run_compute_function():
    assert lw.Primitive("Transpose").run_compute_function([[[1, 2]]]).tolist() == [[1], [2]]
    assert lw.Primitive("NoSuchOp").run_compute_function([1]) is None


def test_tensor_desc():
    shapes = [None, (), (None,), (1,), (None, None)]
    assert len({lw.TensorDesc(shape, "f4") for shape in shapes * 2}) == len(shapes)
    assert lw.TensorDesc([np.int8(2)], ">f4") == lw.TensorDesc((2,), np.float32)
    q = lw.Quantization([1, 2], axis=-1)
    desc = lw.TensorDesc((1, 2), "i1", quantization=q, value=[[3, 4]])
    assert desc.quantization.axis == 1
    assert (pickled(desc), pickled(desc).value.tolist()) == (desc, [[3, 4]])
