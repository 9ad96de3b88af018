"""How each runtime loads and runs a model. Each imports its library only when it is called."""

import itertools
import sys
from pathlib import Path

import numpy as np

from .feeds import Array, Feeds, Run

#: Of the inputs, if they will never change.
Shapes = dict[str, tuple[int, ...]] | None


def lanewise(path: Path, threads: int, shapes: Shapes) -> Run:
    import lanewise as lw

    model = lw.Model(path, threads=threads)
    return lambda feeds: model.run(None, feeds)


def onnx_runtime(path: Path, threads: int, shapes: Shapes) -> Run:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    if shapes:
        # With every extent fixed, it folds the shape arithmetic and plans its memory.
        for label, extent in _named_extents(path, shapes).items():
            options.add_free_dimension_override_by_name(label, extent)
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda feeds: session.run(None, feeds)


def _named_extents(path: Path, shapes: dict[str, tuple[int, ...]]) -> dict[str, int]:
    import onnx

    return {
        dim.dim_param: extent
        for port in onnx.load(path, load_external_data=False).graph.input
        for dim, extent in zip(port.type.tensor_type.shape.dim, shapes[port.name], strict=True)
        if dim.dim_param
    }


def openvino(path: Path, threads: int, shapes: Shapes) -> Run:
    # OpenVINO reports its use if it can import this.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()
    model = core.read_model(path)
    if shapes:
        model.reshape({name: list(shape) for name, shape in shapes.items()})
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    compiled = core.compile_model(model, "CPU", options)
    # Results are views of a request's memory. With two in turn, they are fed back without a copy.
    requests = itertools.cycle([compiled.create_infer_request() for _ in range(1 if shapes else 2)])
    return lambda feeds: (
        next(requests).infer(feeds, share_inputs=True, share_outputs=True).to_tuple()
    )


def _converted_for_ncnn(path: Path, shape: tuple[int, ...]) -> tuple[Path, Path]:
    import subprocess
    import tempfile

    files = path.with_suffix(".ncnn.param"), path.with_suffix(".ncnn.bin")
    if all(file.exists() and file.stat().st_mtime >= path.stat().st_mtime for file in files):
        return files
    import importlib.util

    import onnx

    # Importing the package would import PyTorch, which its program does not need.
    package = importlib.util.find_spec("pnnx")
    if package is None or package.origin is None:
        raise ImportError("No module named 'pnnx'")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        model = onnx.load(path)
        for dim, extent in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
            dim.dim_value = extent
        onnx.save(model, Path(folder, path.name))
        program = Path(package.origin).with_name("pnnx")
        command = [program, path.name, f"inputshape={list(shape)}".replace(" ", ""), "fp16=0"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        for file in files:
            Path(folder, file.name).replace(file)
    return files


def ncnn(path: Path, threads: int, shapes: Shapes) -> Run:
    import ncnn

    assert shapes, "pnnx converts for one shape"
    parameters, weights = _converted_for_ncnn(path, shapes["x"])
    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute = threads, False
    for narrow in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{narrow}", False)
    if net.load_param(str(parameters)) or net.load_model(str(weights)):
        raise RuntimeError(f"ncnn cannot load {parameters.name}")

    def run(feeds: Feeds) -> list[Array]:
        image = feeds["x"][0]
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image))
            return [np.array(extractor.extract("out0")[1]).reshape(1, -1)]

    return run


OURS, REFERENCE = "Lanewise", "ONNX Runtime"
RUNTIMES = {OURS: lanewise, REFERENCE: onnx_runtime, "OpenVINO": openvino, "ncnn": ncnn}
