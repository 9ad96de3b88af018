"""`inspect` and `bench`, and that a file's names cannot control a terminal."""

import runpy
import sys

import numpy as np
import pytest

import lanewise as lw
from lanewise._model import commands
from models.building import (
    adding,
    external,
    floats,
    helper,
    model_bytes,
    node,
    port,
    proto,
    small_network,
)

# A byte that is not UTF-8 takes the place of the question mark once the file is written.
NAME = "é\x1b[2J\r\n\x9b\u202e?"
SHOWN = r"é\x1b[2J\x0d\x0a\xc2\x9b\xe2\x80\xae\xff"


def with_stray_byte(data):
    return data.replace(NAME.encode(), NAME.encode()[:-1] + b"\xff")


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    """Runs one on a file of these bytes, and gives its status and what it printed."""
    monkeypatch.setattr(commands, "_TIMED_SECONDS", 0)

    def run(name, data, *options):
        (tmp_path / "m.onnx").write_bytes(data)
        monkeypatch.setattr(sys, "argv", ["lanewise", name, str(tmp_path / "m.onnx"), *options])
        with pytest.raises(SystemExit) as stop:
            runpy.run_module("lanewise", run_name="__main__")
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_inspect(command):
    status, text = command("inspect", small_network()[0])
    assert status == 0
    assert "Inputs\n  x: tensor(float) [rows, 160]\n" in text
    assert "2 MatMul\n" in text
    status, text = command("inspect", model_bytes([node("Det", "x", name="last")]))
    assert status == 1
    assert text.endswith("Not supported\n  operator Det, in node 'last' (Det)\n")
    assert command("inspect", b"PK\x03\x04")[0] == 2


def test_bench(command):
    status, text = command("bench", small_network()[0], "--shape", "x=3x160", "--threads", "2")
    assert status == 0
    for part in (
        "x, float32 (3, 160)",
        "2 thread(s)",
        "load:",
        "latency:",
        "peak memory:",
        "MatMul, Relu",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("shape", "cause"), [("x", "NAME=1x128"), ("z=1", "among x, got 'z'"), ("x=3x4", "(rows, 160)")]
)
def test_bench_with_a_bad_shape(command, shape, cause):
    status, text = command("bench", small_network()[0], "--shape", shape)
    assert status == 2
    assert cause in text


def assert_escaped(text):
    assert SHOWN in text
    assert text.replace("\n", "").isprintable(), ascii(text)


def test_names_in_reports_and_in_the_errors_of_a_run(command):
    nodes = [helper.make_node("MatMul", [NAME, NAME], [f"{NAME}2"], name=NAME)]
    built = proto(nodes, [port(NAME, "f4", [NAME, NAME])], [port(f"{NAME}2")])
    built.producer_name = NAME
    helper.set_model_props(built, {NAME: NAME})
    data = with_stray_byte(built.SerializeToString())
    loaded = lw.Model(data)
    feeds = {loaded.get_inputs()[0].name: np.ones((2, 2), "f4")}
    for report in (loaded, loaded.get_inputs()[0], loaded.explain(feeds), loaded.profile(feeds)):
        assert_escaped(str(report))
    for name in ("inspect", "bench"):
        assert_escaped(command(name, data)[1])
    for inputs in ([], [floats([1])], [np.ones((2, 3), "f4")], [None], [[[1], []]], [1, 2]):
        with pytest.raises((ValueError, TypeError)) as caught:
            loaded(*inputs)
        assert_escaped(str(caught.value))


@pytest.mark.parametrize(
    "data",
    [
        model_bytes([node(NAME, "x")]),
        model_bytes([node("Relu", "x", domain=NAME)]),
        model_bytes([node("Relu", "x", **{NAME: 1})]),
        model_bytes([node("Pad", "x x", mode=NAME)]),
        model_bytes([node("Einsum", "x", equation=NAME)], [port("x", "f4", [1])]),
        model_bytes([helper.make_node("Relu", [NAME], ["y"])]),
        adding(external("w", floats([1]), NAME)),
        adding(external("w", floats([1]), "data", offset=NAME)),
    ],
    ids=["type", "domain", "attribute", "value", "equation", "input", "location", "offset"],
)
def test_names_in_other_errors(command, data):
    status, text = command("bench", with_stray_byte(data))
    assert status == 2
    assert_escaped(text)
