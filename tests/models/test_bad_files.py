"""Each bad file and each limit gets a clear error, and no file takes memory out of proportion."""

import gzip
import sys

import numpy as np
import pytest

import lanewise as lw
from models.building import (
    adding,
    external,
    floats,
    function,
    graph,
    helper,
    ints,
    model,
    model_bytes,
    node,
    onnx,
    port,
    proto,
    tensor,
)
from models.capped import assert_refused, outcomes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

RELU = model_bytes([node("Relu", "x")])


def field(number, payload):
    """Return a field of bytes, in the wire format."""
    head = b""
    for value in (number << 3 | 2, len(payload)):
        while value >= 0x80:
            head, value = head + bytes([value & 0x7F | 0x80]), value >> 7
        head += bytes([value])
    return head + payload


def with_graph(data):
    return field(7, data) + field(8, b"\x10\x15")


def weight(dims, data_type=1, **fields):
    return adding(onnx.TensorProto(name="w", dims=dims, data_type=data_type, **fields))


def test_other_formats_are_named(tmp_path):
    cases = {
        "an empty file": b"",
        "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
        "a web page": b"\n<!DOCTYPE html><html>Not found</html>",
        "a zip file": b"PK\x03\x04" + bytes(40),
        "a safetensors file": (2).to_bytes(8, "little") + b"{}",
        "a gzip file": gzip.compress(RELU),
        "a GGUF file": b"GGUF\x03\0\0\0",
        "an HDF5 file": b"\x89HDF\r\n\x1a\n",
        "ONNX Runtime's own format": b"\x14\0\0\0ORTM",
        "a TensorFlow Lite model": b"\x1c\0\0\0TFL3",
        "a JSON file": b'{"error": "Not found"}',
    }
    assert_refused(tmp_path, cases.items())
    for cause, data in cases.items():
        with pytest.raises(ValueError, match=cause):
            lw.Model(data)


def test_corrupt_files(tmp_path):
    twice = node("LeakyRelu", "x", alpha=0.5)
    twice.attribute.append(twice.attribute[0])
    reference = node("LeakyRelu", "x")
    reference.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    branch = graph([], "", "x")
    cases = [
        ("runs past the end", RELU[:-1]),
        ("runs past the end", b"\x3a" + b"\xff" * 9 + b"\x01"),
        ("longer than ten bytes", b"\x08" + b"\xff" * 11),
        ("has no number", bytes(100)),
        ("of no known kind", b"\x0f"),
        ("of the wrong kind", b"\x38\x01"),
        ("appears twice", RELU + RELU),
        ("it has no graph", b"\x08\x07"),
        ("it has no opset", field(7, b"")),
        ("no cycle", model_bytes([node("Add", "x y", "a"), node("Relu", "a")])),
        ("no cycle", model_bytes([node("If", "x", then_branch=graph([]), else_branch=branch)])),
        ("got none of 'z'", model_bytes([node("Relu", "z")])),
        ("got none of 'y'", model_bytes([])),
        ("got two of 'y'", model_bytes([node("Relu", "x"), node("Abs", "x")])),
        ("got 'alpha' twice", model_bytes([twice])),
        ("only in a function", model_bytes([reference])),
        (r"the inputs of Add\(A B -> C\)", model_bytes([node("Add", "x")])),
        ("the inputs of Concat", model_bytes([node("Concat", "x - x", axis=0)])),
        ("one value for", model_bytes([node("Constant", "")])),
        ("the kind that attribute value_float", model_bytes([node("Constant", "", value_float=3)])),
        ("a graph for attribute else_branch", model_bytes([node("If", "x", then_branch=branch)])),
        ("subgraphs with the inputs", model_bytes([node("Loop", "x", body=branch)])),
        ("a name for each input", model_bytes([], [port("")])),
        ("16 bytes .* got 12", weight([4], raw_data=bytes(12))),
        ("16 bytes .* got 20", weight([4], float_data=[0] * 5)),
        ("tensor 'w', got 0", weight([2**25, 2**25])),
        ("extents from 0 up", weight([-1])),
        (r"fewer than 2\^56", weight([2**32, 2**32, 0])),
        ("at most 16 axes", weight([1] * 17, float_data=[0])),
        ("at most 16 axes", model_bytes([], [port("y", "f4", [1] * 17)])),
        ("not a segment", weight([1], float_data=[0], segment={"end": 1})),
    ]
    assert_refused(tmp_path, cases)


def test_no_prefix_of_a_file_loads():
    # With one opset, which comes last.
    whole = proto([node("Add", "x w")], constants={"w": floats([1, 2])})
    del whole.opset_import[1:]
    data = whole.SerializeToString()
    for length in range(len(data)):
        with pytest.raises(ValueError, match=r"truncated or corrupt|an empty file"):
            lw.Model(data[:length])


def call(name, inputs="x", outputs="y"):
    return node(name, inputs, outputs, domain="own")


def multiplied(nodes, levels):
    """Return a model whose functions call one with these nodes 4**levels times."""
    functions = [function("F0", nodes)]
    for level in range(levels):
        calls = [call(f"F{level}", a, b) for a, b in zip("xabc", "abcy", strict=True)]
        functions.append(function(f"F{level + 1}", calls))
    return model_bytes([call(f"F{levels}")], functions=functions)


def nested(depth):
    inner = graph([node("Not", "x")])
    for _ in range(depth):
        inner = graph([node("If", "x", then_branch=inner, else_branch=graph([], "", "x"))])
    return model_bytes(inner.node)


def test_limits(tmp_path):
    table = np.zeros(2**22, "f4")
    (tmp_path / "table").write_bytes(table.tobytes())
    filling = node("ConstantOfShape", "x", value=external("t", table, "table"))
    cases = [
        ("nested at most 16 deep", nested(17)),
        (
            "nested at most 16 deep",
            model_bytes([call("F")], functions=[function("F", [call("F")])]),
        ),
        ("at most 262144 nodes", with_graph(field(1, b"") * (2**18 + 1))),
        ("at most 262144 nodes|at most 2097152 names", multiplied([node("Relu", "x")], 15)),
        ("at most 2097152 names", with_graph(field(1, field(1, b"") * (2**21 + 1)))),
        ("at most 256 MiB", multiplied([node("Relu", "x", name="n" * 2**20)], 8)),
        ("at most 256 MiB", multiplied([filling], 8)),
    ]
    assert_refused(tmp_path, cases, mebibytes=400)
    assert not lw.Model(nested(16))(np.array(True))


def test_a_file_of_2_gib_is_not_read(tmp_path):
    with open(tmp_path / "large.onnx", "wb") as file:
        file.write(RELU)
        file.truncate(2**31)
    with pytest.raises(ValueError, match="less than 2 GiB"):
        lw.Model(tmp_path / "large.onnx")


def test_loading_computes_nothing_large(tmp_path):
    def file(*nodes, **constants):
        constants = {"shape": ints([8192, 8192]), "one": floats([[1]]), **constants}
        return model_bytes([*nodes, node("Add", "x c")], constants=constants)

    filled = node("ConstantOfShape", "shape", "a", value=tensor(floats([1])))
    doubling = [node("Concat", f"a{k} a{k}", f"a{k + 1}", axis=0) for k in range(40)]
    forever = graph([], "i on c0", "on c0")
    files = [
        file(filled, node("Identity", "a", "c")),
        file(filled, node("CumSum", "a axis", "c"), axis=ints(0)),
        file(filled, node("MatMul", "row a", "c"), row=np.ones((1, 8192), "f4")),
        file(filled, node("ReduceSum", "a", "c"), shape=ints([2**25, 2**25])),
        file(*doubling, node("ReduceSum", "a40", "c"), a0=floats([1, 2])),
        file(node("Tile", "one shape", "c")),
        file(node("Pad", "one pads", "c"), pads=ints([8192] * 4)),
        file(node("Range", "a b a", "c"), a=ints(1), b=ints(2**40)),
        file(node("Resize", "one - - size", "c"), size=ints([1, 2**26])),
        file(node("Resize", "one - - size", "c", mode="cubic"), size=ints([1, 2**26])),
        file(node("STFT", "signal step", "c"), signal=np.ones((1, 4096, 1), "f4"), step=ints(1)),
        file(node("Loop", "- - one", "c", body=forever)),
    ]
    assert outcomes(tmp_path, files, mebibytes=64) == ["loaded"] * len(files)


def test_many_small_nodes_do_not_add_up_to_much(tmp_path):
    def file(kind, operands, **attributes):
        names = [f"c{k}" for k in range(len(operands))]
        nodes = [
            node("Constant", "", name, value=tensor(each))
            for name, each in zip(names, operands, strict=True)
        ]
        nodes += [node(kind, " ".join(names), "a", **attributes), node("Add", "x a")]
        return multiplied(nodes, 7)

    long_name = node("Relu", "x", name="n" * 2**23, **{f"a{k}": 0 for k in range(50_000)})
    files = [
        file("Range", ints([0, 4096, 1])),
        file("GatherElements", [np.ones(4096, "u1"), ints([1, 2])]),
        file("GridSample", [np.ones([1] * 6, "f4"), np.ones([1] * 5 + [4], "f4")], mode="cubic"),
        model_bytes([long_name]),
    ]
    *loaded, refusal = outcomes(tmp_path, files, mebibytes=300)
    assert loaded == ["loaded"] * 3
    assert refusal.count("\n") == 500


def test_one_error_lists_all_that_is_lacking():
    nodes = [
        node("Det", "x", "a", name="first"),
        node("Det", "a", "b"),
        node("Warp", "b", "c", domain="their.own", name="second"),
        node("Relu", "c", "d", slope=2.0, name="third"),
        node("Pad", "d d", "e", mode="mirror", name="fourth"),
        node("Cast", "e", to=onnx.TensorProto.FLOAT8E5M2, name="fifth"),
    ]
    words = helper.make_tensor_value_info("words", onnx.TensorProto.STRING, None)
    with pytest.raises(ValueError, match="does not support") as caught:
        model(nodes, [port("x"), words])
    assert str(caught.value).split("\n  ")[1:] == [
        "attribute mode = mirror of Pad, in node 'fourth' (Pad)",
        "attribute slope of Relu, in node 'third' (Relu)",
        "operator Det, in node 'first' (Det) and 1 more",
        "operator their.own.Warp, in node 'second' (Warp)",
        "type float8e5m2, in node 'fifth' (Cast)",
        "type string, in input 'words'",
    ]


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_unknown_opset_is_lacking(opset):
    with pytest.raises(ValueError, match=f"opset {opset} .* are known"):
        model([node("Relu", "x")], opset=opset)


def test_what_is_no_reason_to_refuse():
    """A newer IR version, a domain that no node uses, an unknown field, and nodes out of order."""
    built = proto([node("Neg", "a"), node("Relu", "x", "a")])
    built.ir_version = 99
    built.opset_import.add(domain="their.own", version=7)
    loaded = lw.Model(built.SerializeToString() + field(999, b"new"))
    assert loaded(floats([-1, 2])).tolist() == [0, -2]
