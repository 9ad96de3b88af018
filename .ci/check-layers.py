"""Checks that each C++ folder includes only itself and earlier ones, and that none is crowded."""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parent.parent
MOST_MODULES = 20
GENERATED = {"families.h"}
# Lowest first, each with the public headers that belong to it. A * stands for the other families.
LAYERS = {
    "src/core": """activation_layer_info convert_policy cpu_info data_type export icpp_kernel
        ikernel itensor quantization_info status tensor_info tensor_pack tensor_shape
        version window detail/cost detail/inline_vector""",
    "src/core/platform": "",
    "src/core/rules": "",
    "src/core/tensor": "",
    "src/jit/ir": "",
    "src/simd/isa": "",
    "src/simd": "",
    "src/simd/convert": "",
    "src/simd/math": "",
    "src/ukernels": "",
    "src/ukernels/copy": "",
    "src/ukernels/elementwise": "",
    "src/ukernels/cast": "",
    "src/ukernels/*": "",
    "src/jit/encode": "",
    "src/jit/record": "",
    "src/jit/compile": "",
    "src/jit": "",
    "src/kernels/common": "detail/cpu_kernel icpu_kernel",
    "src/kernels/copy": "cpu_reshape_kernel",
    "src/kernels/elementwise": "",
    "src/kernels/gemm": "",
    "src/kernels/sliding": "",
    "src/kernels/conv": "",
    "src/kernels/*": "cpu_add_mul_add_kernel cpu_select_kernel",
    "src/runtime/threads": "scheduler",
    "src/runtime/memory": "tensor",
    "src/runtime/functions": "function layer_infos ne_functions ne_layers",
    "src/registry": "kernel kernel_interface named plugin primitive registry tensor_desc value",
    "src/ops/common": "",
    "src/ops/run": "do_signature_primitive ne_primitive ne_softmax_layer primitive_c run_primitive",
    "src/graph/ir": "",
    "src/graph/passes": "",
    "src/graph/lower": "",
    "src/ops": "",
    "src/graph/schedule": "",
    "src/graph/exec": "",
    "src/model/ir": "model",
    "src/model/lower": "",
    "src/model/passes": "",
    "src/model/exec": "",
    "src/model/onnx/ops": "",
    "src/model/onnx/rewrites": "",
    "src/model/onnx": "",
    "src/model": "lanewise model_builder",
    "bindings": "",
    "bindings/arrays": "",
    "bindings/eager": "",
    "bindings/primitives": "",
    "bindings/core": "",
    "bindings/model": "",
    "bindings/fuse/support": "",
    "bindings/fuse": "",
}
LEVELS = {layer: level for level, layer in enumerate(LAYERS)} | {
    f"include/lanewise/{header}.h": level
    for level, headers in enumerate(LAYERS.values())
    for header in headers.split()
}


def level_of(name: str) -> int | None:
    """Of a file, by its path under cpp/."""
    path = PurePosixPath(name)
    layers = (name, str(path.parent), f"{path.parent.parent}/*")
    return next((LEVELS[layer] for layer in layers if layer in LEVELS), None)


def include_faults(name: str, sources: dict[str, str]) -> list[str]:
    own = level_of(name)
    if own is None:
        return [f"{name} belongs to no layer"]
    faults = []
    for header in re.findall(r'(?m)^#\s*include "(.*)"', sources[name]):
        if header in GENERATED:
            continue
        paths = (f"{root}/{header}" for root in ("include", "src", "bindings"))
        path = next((path for path in paths if path in sources), "")
        level = level_of(path)
        if level is None or level > own:
            faults.append(f"{name} includes {header}, which is of no earlier layer")
        elif name.startswith("include/") and not path.startswith("include/"):
            faults.append(f"{name} is public, but includes {header}")
    return faults


def crowding_faults(files: list[PurePosixPath]) -> list[str]:
    """A header and its source are one module. The public headers keep the paths that users know."""
    modules = defaultdict(set)
    for file in files:
        if "include" not in file.parts and file.stem != "__init__":
            modules[file.parent].add(file.stem)
    return [
        f"{folder} holds {len(names)} modules, more than {MOST_MODULES}"
        for folder, names in modules.items()
        if len(names) > MOST_MODULES
    ]


def main() -> int:
    command = [
        "git",
        "ls-files",
        "--cached",
        "--others",
        "--exclude-standard",
        "*.h",
        "*.cpp",
        "*.py",
    ]
    listing = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    files = [PurePosixPath(line) for line in listing.stdout.splitlines() if (ROOT / line).exists()]
    sources = {
        str(file.relative_to("cpp")): (ROOT / file).read_text()
        for file in files
        if file.is_relative_to("cpp")
    }
    faults = [fault for name in sources for fault in include_faults(name, sources)]
    faults += crowding_faults(files)
    print(*faults, f"Checked the includes of {len(sources)} files", sep="\n")
    return 0 if sources and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
