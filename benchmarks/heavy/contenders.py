"""How each library runs each kind of row. A maker gives a call, or None if it has no such thing."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.heavy.rows import Row

Call = Callable[[], Any]


def _channels_last(x: Any) -> Any:
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1) if x.ndim == 4 else x


def lanewise(row: Row, threads: int) -> Call | None:
    import lanewise as lw

    lw.set_num_threads(threads)
    x, options = row.arrays(), row.options
    if row.kind in ("conv", "conv_transpose", "max_pool", "avg_pool"):
        x = [_channels_last(each) for each in x]
    if row.kind == "dense":
        fused = lw.fuse(lambda a, b, bias, rest: lw.gelu(a @ b + bias) + rest)
        return lambda: fused(*x)
    function = getattr(lw, row.kind)
    if not row.is_packed:
        return lambda: function(*x, **options)
    out = lw.core.Tensor(function(*x, **options))
    tensors = [lw.core.Tensor(each, constant=i > 0) for i, each in enumerate(x)]
    layer: Any = lw.core.NEMatMul() if row.kind == "matmul" else lw.core.NEConvolutionLayer()
    layer.configure(*tensors, out, **options, **({"fast_math": True} if row.kind == "conv" else {}))
    return lambda: layer.run() or out.values


def numpy(row: Row, threads: int) -> Call | None:
    importlib.import_module("threadpoolctl").threadpool_limits(threads)
    x = row.arrays()
    return (lambda: x[0] @ x[1]) if row.kind == "matmul" else None


def opencv(row: Row, threads: int) -> Call | None:
    cv2 = importlib.import_module("cv2")
    cv2.setNumThreads(threads)
    if row.kind != "resize" or row.options.get("antialias"):
        return None
    (image,) = row.arrays()
    mode = cv2.INTER_CUBIC if row.options.get("mode") == "cubic" else cv2.INTER_LINEAR
    return lambda: cv2.resize(image, row.options["size"][::-1], interpolation=mode)


def pytorch(row: Row, threads: int) -> Call | None:
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    f, options = torch.nn.functional, row.options
    has_images = "conv" in row.kind or "pool" in row.kind
    x = [torch.from_numpy(_channels_last(a) if has_images else a) for a in row.arrays()]
    if row.kind == "resize":
        image = x[0].permute(2, 0, 1)[None]
        mode, antialias = "bi" + options.get("mode", "linear"), options.get("antialias", False)
        return lambda: f.interpolate(image, options["size"], mode=mode, antialias=antialias)[
            0
        ].permute(1, 2, 0)
    if "conv" in row.kind:
        function = getattr(f, f"{row.kind}{x[0].ndim - 2}d")
        return lambda: function(*x, **options)
    calls: dict[str, Call] = {
        "matmul": lambda: x[0] @ x[1],
        "dense": lambda: f.gelu(torch.addmm(x[2], x[0], x[1])).add_(x[3]),
        "attention": lambda: f.scaled_dot_product_attention(*x, is_causal=options["causal"]),
        "max_pool": lambda: f.max_pool2d(
            x[0], options["size"], options["stride"], options["padding"]
        ),
        "avg_pool": lambda: f.avg_pool2d(
            x[0], options["size"], options["stride"], options["padding"]
        ),
        "top_k": lambda: torch.topk(x[0], options["k"]),
    }
    return calls[row.kind]


def _nodes(row: Row, names: list[str], rank: int, make: Any) -> list[Any]:
    options = row.options
    geometry = {
        "strides": [options.get("stride", 1)] * rank,
        "pads": [options.get("padding", 0)] * 2 * rank,
    }
    if "conv" in row.kind:
        op = "Conv" if row.kind == "conv" else "ConvTranspose"
        return [make(op, names, ["y"], group=options.get("groups", 1), **geometry)]
    if "pool" in row.kind:
        more = {} if row.kind == "max_pool" else {"count_include_pad": 1}
        op = "AveragePool" if more else "MaxPool"
        return [make(op, names, ["y"], kernel_shape=[options["size"]] * rank, **geometry, **more)]
    if row.kind == "dense":
        return [
            make("Gemm", names[:3], ["p"]),
            make("Gelu", ["p"], ["g"]),
            make("Add", ["g", names[3]], ["y"]),
        ]
    if row.kind == "attention":
        return [make("Attention", names, ["y"], is_causal=int(options["causal"]))]
    if row.kind == "top_k":
        return [
            make("Constant", [], ["k"], value_ints=[options["k"]]),
            make("TopK", [*names, "k"], ["y", "indices"]),
        ]
    return [make("MatMul", names, ["y"])]


def onnxruntime(row: Row, threads: int) -> Call | None:
    onnx, runtime = map(importlib.import_module, ("onnx", "onnxruntime"))
    x = row.arrays()
    if row.kind == "resize" or not all(each.flags.c_contiguous for each in x):
        return None
    helper, names = onnx.helper, [f"x{i}" for i in range(len(x))]
    feeds = dict(zip(names[: 1 if row.is_packed else len(x)], x, strict=False))
    dtype = helper.np_dtype_to_tensor_dtype(x[0].dtype)
    graph = helper.make_graph(
        _nodes(row, names, x[0].ndim - 2, helper.make_node),
        row.name,
        [helper.make_tensor_value_info(name, dtype, each.shape) for name, each in feeds.items()],
        [helper.make_tensor_value_info("y", dtype, None)],
        [
            onnx.numpy_helper.from_array(a, n)
            for n, a in zip(names, x, strict=True)
            if n not in feeds
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=10)
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = threads, 3
    session = runtime.InferenceSession(model.SerializeToString(), settings)
    return lambda: session.run(None, feeds)[0]


CONTENDERS = {maker.__name__: maker for maker in (lanewise, numpy, pytorch, onnxruntime, opencv)}
