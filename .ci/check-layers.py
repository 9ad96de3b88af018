"""Checks that each folder of cpp/src includes only its own headers and those of earlier layers."""

import re
import sys
from pathlib import Path

CPP = Path(__file__).resolve().parent.parent / "cpp"
# Lowest first, each with the public headers that belong to it.
LAYERS = {
    "core": """activation_layer_info convert_policy cpu_info data_type export icpp_kernel
        icpu_kernel ikernel itensor quantization_info status tensor_info tensor_pack tensor_shape
        version window""",
    "simd": "",
    "ukernels": "",
    "kernels": "cpu_add_mul_add_kernel cpu_reshape_kernel cpu_select_kernel",
    "runtime": "function ne_functions scheduler tensor",
    "ir": "kernel kernel_interface named plugin primitive registry tensor_desc value",
    "ops": "do_signature_primitive ne_primitive ne_softmax_layer primitive_c run_primitive",
    "graph": "",
    "everything": "lanewise",
}
LEVELS = {layer: level for level, layer in enumerate(LAYERS)} | {
    f"lanewise/{header}.h": level
    for level, headers in enumerate(LAYERS.values())
    for header in headers.split()
}


def level_of(name: str) -> int | None:
    """Of a file, named as it would be included."""
    return LEVELS.get(name if name.startswith("lanewise/") else name.partition("/")[0])


def faults_of(name: str, text: str) -> list[str]:
    own = level_of(name)
    if own is None:
        return [f"{name} belongs to no layer"]
    faults = []
    for header in re.findall(r'(?m)^#\s*include "(.*)"', text):
        level = level_of(header)
        if level is None or level > own:
            faults.append(f"{name} includes {header}, which is of no earlier layer")
        elif name.startswith("lanewise/") and not header.startswith("lanewise/"):
            faults.append(f"{name} is public, but includes {header}")
    return faults


def main() -> int:
    sources = {
        path.relative_to(root).as_posix(): path.read_text()
        for root in (CPP / "include", CPP / "src")
        for path in sorted(root.rglob("*"))
        if path.suffix in (".h", ".cpp")
    }
    faults = [fault for name, text in sources.items() for fault in faults_of(name, text)]
    print(*faults, f"Checked the includes of {len(sources)} files", sep="\n")
    return 0 if sources and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
