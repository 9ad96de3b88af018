"""How tensors are stored, where external data may lie, and pickles, which depend on the files."""

import copy
import os
import pickle
import shutil

import numpy as np
import pytest

import lanewise as lw
from models.building import adding, external, floats, helper, model, node, proto, tensor
from support import NUMERIC_TYPES, assert_same_bits, random_values

WEIGHT = floats([1, 2, 3])


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
    return path


def needing(location, **entries):
    return adding(external("w", WEIGHT, location, **entries))


def assert_adds_the_weight(loaded):
    assert loaded(floats(10)).tolist() == [11, 12, 13]


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_raw_and_typed_elements(dtype):
    # The larger stays where it is in the file, at any alignment.
    for count in (0, 5, 70_000):
        values = random_values((count,), dtype)
        stored = [tensor(values, "y")]
        if count < 100:
            code = helper.np_dtype_to_tensor_dtype(dtype)
            stored.append(helper.make_tensor("y", code, [count], values, raw=False))
        for each in stored:
            built = proto([], "")
            built.graph.initializer.append(each)
            assert_same_bits(lw.Model(built.SerializeToString())(), values)


def test_the_forms_of_a_constant():
    for name, value, expected in [
        ("value_float", 1.5, np.float32(1.5)),
        ("value_floats", [1.5, 2.0], floats([1.5, 2])),
        ("value_int", -(2**62), np.int64(-(2**62))),
        ("value_ints", [3, -4], np.int64([3, -4])),
    ]:
        assert_same_bits(model([node("Constant", "", **{name: value})], "")(), expected)


def test_a_loaded_model_needs_no_files(tmp_path):
    data = write(tmp_path / "m" / "below" / "data", b"abc" + WEIGHT.tobytes() + b"more")
    path = write(tmp_path / "m" / "model.onnx", needing("below/data", offset=3, length=12))
    loaded = lw.Model(path)
    data.write_bytes(b"")
    shutil.rmtree(path.parent)
    assert_adds_the_weight(loaded)


def test_data_dir(tmp_path):
    folder = write(tmp_path / "weights" / "data", WEIGHT.tobytes()).parent
    assert_adds_the_weight(lw.Model(needing("data"), data_dir=folder))
    assert_adds_the_weight(
        lw.Model(write(tmp_path / "m" / "m.onnx", needing("data")), data_dir=folder)
    )
    with pytest.raises(ValueError, match="expected a data_dir"):
        lw.Model(needing("data"))


def test_links_to_files_of_other_names_in_a_sibling_folder(tmp_path):
    store = tmp_path / "données 模型"
    link(tmp_path / "view" / "data", write(store / "2", WEIGHT.tobytes()))
    assert_adds_the_weight(
        lw.Model(link(tmp_path / "view" / "m.onnx", write(store / "1", needing("data"))))
    )


@pytest.mark.parametrize("shared", [(), ("m.onnx", "data"), ("data",), ("m.onnx",)])
def test_the_layouts_of_the_hugging_face_cache(tmp_path, shared):
    """A snapshot links to its repository's blobs, which may link to those of the whole cache."""
    repository = tmp_path / "models--some--name"
    snapshot = repository / "snapshots" / "abc" / "onnx"
    write(tmp_path / "blobs" / ".huggingface-shared-blobs", b"1\n")
    for index, (name, data) in enumerate([("m.onnx", needing("data")), ("data", WEIGHT.tobytes())]):
        blob = repository / "blobs" / f"hash{index}"
        if name in shared:
            link(blob, write(tmp_path / "blobs" / f"0{index}" / "hash", data))
        else:
            write(blob, data)
        link(snapshot / name, blob)
    assert_adds_the_weight(lw.Model(snapshot / "m.onnx"))

    (snapshot / "data").unlink()
    link(snapshot / "data", write(tmp_path / "models--other" / "blobs" / "hash", WEIGHT.tobytes()))
    with pytest.raises(ValueError, match="a link to elsewhere"):
        lw.Model(snapshot / "m.onnx")


def test_data_outside_the_folder_is_refused(tmp_path):
    # The name of its folder starts with that of the model's.
    outside = write(tmp_path / "model2" / "x", WEIGHT.tobytes())
    link(tmp_path / "model" / "file", outside)
    link(tmp_path / "model" / "folder", outside.parent)
    # Opening this would give another error.
    os.mkfifo(tmp_path / "pipe")
    link(tmp_path / "model" / "pipe", tmp_path / "pipe")
    for location in (
        "../model2/x",
        "folder/../model2/x",
        outside,
        "file",
        "folder/x",
        "pipe",
        "",
        "a\0b",
    ):
        path = write(tmp_path / "model" / "m.onnx", needing(location))
        with pytest.raises(ValueError, match="expected external data under the model's folder"):
            lw.Model(path)


@pytest.mark.parametrize(
    ("location", "entries", "kind", "cause"),
    [
        ("absent", {}, OSError, "external data 'absent' is missing"),
        (".", {}, OSError, "a regular file, got the folder"),
        ("pipe", {}, OSError, "a regular file"),
        ("data", {"offset": 1}, ValueError, "a truncated file of 12 bytes"),
        ("data", {"offset": 2**64 - 1}, ValueError, "a truncated file"),
        ("data", {"offset": -1}, ValueError, "a count of bytes"),
        ("data", {"length": 8}, ValueError, "expected 12 bytes"),
        ("pointer", {"offset": 4096}, ValueError, "a Git LFS pointer"),
    ],
)
def test_bad_external_data(tmp_path, location, entries, kind, cause):
    write(tmp_path / "data", WEIGHT.tobytes())
    write(tmp_path / "pointer", b"version https://git-lfs.github.com/spec/v1\n")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(kind, match=cause):
        lw.Model(write(tmp_path / "m.onnx", needing(location, **entries)))


def test_tensors_may_share_a_range_but_not_multiply_a_file(tmp_path):
    write(tmp_path / "data", np.ones(110, "f4").tobytes())

    def load(offsets):
        built = proto([node("Sum", " ".join(f"w{k}" for k in range(9)))], "")
        for k, offset in enumerate(offsets):
            built.graph.initializer.append(
                external(f"w{k}", np.ones(100, "f4"), "data", offset=offset)
            )
        return lw.Model(built.SerializeToString(), data_dir=tmp_path)

    assert load([0] * 9)().tolist() == [9] * 100
    with pytest.raises(ValueError, match="ones that overlap"):
        load(range(0, 36, 4))


def test_4_bit_tensors_cannot_multiply_a_file_either(tmp_path):
    """Each is widened into memory of its own, even if they have one range."""
    write(tmp_path / "data", bytes([0x21] * 50))

    def load(count):
        built = proto([node("DequantizeLinear", "w0 x")])
        for k in range(count):
            built.graph.initializer.append(external(f"w{k}", np.ones(100, "u1"), "data"))
            built.graph.initializer[k].data_type = built.graph.initializer[k].UINT4
        return lw.Model(built.SerializeToString(), data_dir=tmp_path)

    assert load(2)(floats(3)).tolist() == [3, 6] * 50
    with pytest.raises(ValueError, match="ones that overlap"):
        load(9)


def test_paths_that_lead_to_no_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        lw.Model(tmp_path / "absent.onnx")
    with pytest.raises(OSError, match="got the folder"):
        lw.Model(tmp_path)


def test_an_absolute_path_needs_no_working_folder(tmp_path, monkeypatch):
    path = write(tmp_path / "m.onnx", adding(tensor(WEIGHT, "w")))
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert_adds_the_weight(lw.Model(path))


def test_a_model_of_bytes_pickles_as_them():
    data = bytearray(adding(tensor(WEIGHT, "w")))
    loaded = lw.Model(data)
    data[:] = bytes(len(data))
    pickled = pickle.dumps(loaded)
    assert b"lanewise._" not in pickled
    for each in (loaded, pickle.loads(pickled), copy.copy(loaded), copy.deepcopy(loaded)):
        assert_adds_the_weight(each)


def test_a_model_of_a_path_pickles_as_that_and_refuses_changed_files(tmp_path, monkeypatch):
    data, path = (
        write(tmp_path / "data", WEIGHT.tobytes()),
        write(tmp_path / "m.onnx", needing("data")),
    )
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(lw.Model("m.onnx"))
    monkeypatch.chdir(tmp_path.parent)
    assert b"Add" not in pickled
    for file, old, new in [(data, b"\x40\x40", b"\x41\x40"), (path, b"Add", b"Sub")]:
        assert_adds_the_weight(pickle.loads(pickled))
        original = file.read_bytes()
        file.write_bytes(original.replace(old, new))
        with pytest.raises(ValueError, match="have changed since it was pickled"):
            pickle.loads(pickled)
        file.unlink()
        with pytest.raises(OSError, match=file.name):
            pickle.loads(pickled)
        file.write_bytes(original)
