"""Pickles that earlier releases wrote still open, and mean the same.

At each release, add a file by running this one. Never change or remove an old one.
"""

import pickle
import pickletools
import re
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

FOLDER = Path(__file__).parent.parent / "data" / "pickles"


def flagged_primitive():
    op = lw.Primitive("Mine", {"text": "a", "array": np.int8([1, 2])}, "me", is_base=False)
    op.set_evaluate_added_attrs({"axes": (1, 0), "dtype": np.float16})
    op.set_instance_name("first")
    op.set_prim_type("py_check")
    op.set_has_signature(True)
    op.set_const_prim(True)
    op.set_const_input_indexes([1])
    return op


def values():
    whole = lw.Quantization(0.1, 3, dtype=np.uint8)
    channels = lw.Quantization([0.5, 2], [3, -4], dtype=np.int16, axis=-1)
    codes = lw.QuantizedArray([[1, 2], [3, 4]], channels)
    return {
        "function": lw.add_mul_add,
        "fused function": lw.fuse(lw.relu, fallback=True),
        "activation": lw.Activation.gelu(),
        "activation with parameters": lw.Activation.clip(None, 2),
        "quantization": whole,
        "quantization by channel": channels,
        "quantized array": codes,
        "description": lw.TensorDesc((None, 3), "uint8", quantization=whole),
        "description of unknown rank": lw.TensorDesc(None, "float32"),
        "description of a constant": lw.TensorDesc((2,), "int64", value=[2, -1]),
        "primitive": lw.Primitive("Softmax", {"axis": 0}),
        "primitive with flags": flagged_primitive(),
        "info": lw.core.TensorInfo((2, 3), np.uint8, quantization=whole),
        "tensor": lw.core.Tensor(codes, constant=True),
        "pack": lw.core.TensorPack(x=lw.core.Tensor([1.0, 2.0])),
        "window": lw.core.Window(range(4), range(1, 9)),
    }


def observed(value):
    """Return what a user can see of a value. Equality leaves some of it out."""
    if isinstance(value, lw.core.TensorPack):
        return {name: observed(tensor) for name, tensor in value.items()}
    if isinstance(value, lw.core.Tensor):
        return value.info, value.values.tolist()
    if isinstance(value, lw.Primitive):
        flags = value.is_base, value.has_signature, value.is_const_prim, value.prim_type
        record = dict(value.evaluate_added_attrs)
        return value, flags, record, value.instance_name, value.get_const_input_indexes()
    if hasattr(value, "explain"):
        return repr(value), value(np.float32([-1, 2])).tolist()
    return repr(value)


def test_every_release_still_opens():
    files, expected = sorted(FOLDER.glob("*.pickle")), values()
    assert files
    for path in files:
        for name, value in pickle.loads(path.read_bytes()).items():
            assert observed(value) == observed(expected[name]), f"{path.name}: {name}"


@pytest.mark.parametrize("name", values())
def test_a_pickle_holds_no_private_name_of_ours(name):
    data = pickle.dumps(values()[name], protocol=4)
    texts = [text for _, text, _ in pickletools.genops(data) if isinstance(text, str)]
    private = {text for text in texts if re.match(r"_[a-zA-Z]|lanewise.*\._", text)}
    assert private <= {"_reconstruct"}  # NumPy's.
    assert observed(pickle.loads(data)) == observed(values()[name])


if __name__ == "__main__":
    with open(FOLDER / f"{lw.__version__}.pickle", "xb") as file:
        pickle.dump(values(), file, protocol=4)
