"""Writes the Arm Compute Library vectors as C++: embed_acl_vectors.py DATA_FOLDER OUTPUT.

Emulated test programs then need no files. Uses the standard library alone.
"""

import ast
import json
import sys
import zipfile
from pathlib import Path

# Our 16-bit quantized type has a zero point; the library's symmetric one is the case of 0.
TYPE_NAMES = {"QSYMM16": "QASYMM16_SIGNED"}


def read_array(archive, key):
    """The shape and bytes of a C-ordered array in version 1 of NumPy's format."""
    content = archive.read(key + ".npy")
    start = 10 + int.from_bytes(content[8:10], "little")
    header = ast.literal_eval(content[10:start].decode())
    assert content[6] == 1
    assert not header["fortran_order"]
    return header["shape"], content[start:]


def braces(items):
    return "{" + ", ".join(map(str, items)) + "}"


def tensor(role, dtype, shape, quantization, data=b""):
    escaped = "".join(f"\\{byte:o}" for byte in data)
    return braces(
        [
            f'"{role}"',
            "DataType::" + TYPE_NAMES.get(dtype, dtype),
            braces(shape),
            braces([f"float({quantization[0]})", quantization[1]] if quantization else []),
            f'{{"{escaped}", {len(data)}}}',
        ]
    )


def tensors_of(entry, archive):
    for role, spec in entry.get("tensors", {}).items():
        yield tensor(role, spec["dtype"], spec["shape"], spec.get("quant"))
    for role, key in (entry.get("inputs", {}) | entry.get("outputs", {})).items():
        shape, data = read_array(archive, key)
        dtype = "U8" if role == "condition" else entry["dtype"]
        yield tensor(role, dtype, shape, entry["quant"].get(role), data)


def case(entry, archive):
    function = "ActivationLayerInfo::ActivationFunction::" + (entry.get("activation") or "IDENTITY")
    return braces(
        [
            f'"{entry["name"]}"',
            f'"{entry["op"]}"',
            f'"{" ".join(entry.get("tags", []))}"',
            braces([function, entry.get("a") or 0, entry.get("b") or 0]),
            "ConvertPolicy::" + entry.get("policy", "SATURATE"),
            braces(tensors_of(entry, archive)),
        ]
    )


def main(folder, output):
    index = json.loads((folder / "vectors.json").read_text())
    lines = ['#include "support/acl_vectors.h"', "namespace lanewise::test {"]
    with zipfile.ZipFile(folder / "vectors.npz") as archive:
        for name in ("cases", "refusals", "surprising_acceptances"):
            lines.append(f"std::vector<AclCase> acl_{name}() {{ return {{")
            lines += [case(entry, archive) + "," for entry in index[name]]
            lines.append("}; }")
    output.write_text("\n".join([*lines, "}\n"]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
