"""Turns a table's description of a peer into a call. A peer is imported when first prepared."""

import functools
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from . import cache
from .model import Array, Call, Recipe
from .timing import Contender, fastest

#: Each peer and the modules that it needs, its own first.
MODULES = {
    "numpy": ("numpy",),
    "torch": ("torch",),
    "torch.compile": ("torch",),
    "onnxruntime": ("onnxruntime", "onnx"),
    "numexpr": ("numexpr",),
    "numba": ("numba",),
    "jax.jit": ("jax",),
    "opencv": ("cv2",),
}


def configure(max_threads: int) -> None:
    """Sets what the peers read from the environment when they are imported."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages, which NumPy asks for too.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache.directory("inductor")))
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # No helper processes.
    # Builds for the CPU's widest vectors without first trying each in a new process.
    os.environ.setdefault("TORCHINDUCTOR_VEC_ISA_OK", "1")
    os.environ["NUMBA_NUM_THREADS"] = os.environ["NUMEXPR_MAX_THREADS"] = str(max_threads)


def is_installed(peer: str) -> bool:
    return all(importlib.util.find_spec(module) for module in MODULES[peer])


def numpy(function: Callable[..., Any], *args: Any, variant: str = "") -> Recipe:
    return Recipe("numpy", variant, lambda threads, expected: partial(function, *args))


def _import_torch(threads: int) -> Any:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    return torch


def _tensor(torch: Any, array: Array) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def torch_eager(function: Callable[..., Any], *arrays: Array, variant: str = "") -> Recipe:
    """`function` takes the torch module, then a tensor that shares each array's memory."""

    def prepare(threads: int, expected: Array) -> Call:
        torch = _import_torch(threads)
        return partial(function, torch, *(_tensor(torch, array) for array in arrays))

    return Recipe("torch", variant, prepare)


def torch_bound(bind: Callable[..., Call], *arrays: Array, variant: str = "") -> Recipe:
    """For a form with set-up: `bind` is called as in `torch_eager` and returns the call to time."""
    eager = torch_eager(bind, *arrays)
    return Recipe("torch", variant, lambda threads, expected: eager.prepare(threads, expected)())


def torch_compile(function: Callable[..., Any], *arrays: Array, variant: str = "") -> Recipe:
    """Like `torch_eager`, compiled for these very shapes."""

    def prepare(threads: int, expected: Array) -> Call:
        torch = _import_torch(threads)
        # Compilations are kept by code object. Sharing one, a row would try others' guards first.
        code, closure = function.__code__.replace(), function.__closure__
        copy = FunctionType(code, function.__globals__, closure=closure)
        compiled = torch.compile(copy, fullgraph=True, dynamic=False)
        return partial(compiled, torch, *(_tensor(torch, array) for array in arrays))

    return Recipe("torch.compile", variant, prepare)


def torch_both(function: Callable[..., Any], *arrays: Array) -> list[Recipe]:
    return [torch_eager(function, *arrays), torch_compile(function, *arrays)]


def onnxruntime(
    nodes: str, inputs: dict[str, Array], variant: str = "", **constants: Any
) -> Recipe:
    """`nodes` is ONNX's text form, with semicolons between nodes; the result is named `out`."""

    def prepare(threads: int, expected: Array) -> Call:
        import onnx.parser
        import onnxruntime as ort
        from onnx import helper, numpy_helper

        def describe(name: str, dtype: np.dtype[Any], shape: tuple[int, ...] | None) -> Any:
            element = helper.np_dtype_to_tensor_dtype(dtype)
            return helper.make_tensor_value_info(name, element, shape)

        graph = helper.make_graph(
            [onnx.parser.parse_node(node) for node in nodes.split(";")],
            "row",
            [describe(name, array.dtype, array.shape) for name, array in inputs.items()],
            [describe("out", expected.dtype, None)],
            [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        return partial(session.run, ["out"], inputs)

    return Recipe("onnxruntime", variant, prepare)


def numexpr(expression: str, **operands: Any) -> Recipe:
    def prepare(threads: int, expected: Array) -> Call:
        import numexpr as ne

        ne.set_num_threads(threads)
        # Compiled once, so that no call pays for parsing or for a look-up by text.
        types = [(name, ne.necompiler.getType(np.asarray(x))) for name, x in operands.items()]
        program = ne.NumExpr(expression, types)
        _, uses_vml = ne.necompiler.getExprNames(expression, {})
        return partial(program, *operands.values(), order="C", ex_uses_vml=uses_vml)

    return Recipe("numexpr", "", prepare)


@functools.cache
def _numba_module(name: str, parallel: bool) -> ModuleType:
    """Imports a copy of a file of loops, named after its contents.

    Numba keys its disk cache by a file's path and age, and not by the `parallel` option. With
    copies, serial and parallel builds stay apart and every checkout shares them.
    """
    source = (Path(__file__).parent / "numba_loops" / f"{name}.py").read_text()
    path = cache.directory("numba") / f"loops_{cache.digest(source, str(parallel))}.py"
    if not path.exists():
        path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.cache
def _numba_loop(name: str, parallel: bool) -> Any:
    from numba import njit

    module, function = name.split(".")
    loop = getattr(_numba_module(module, parallel), function)
    return njit(loop, parallel=parallel, fastmath=True, error_model="numpy", cache=True)


def _bits_of_halves(value: Any) -> Any:
    is_half = isinstance(value, np.ndarray) and value.dtype.name in ("float16", "bfloat16")
    return value.view(np.uint16) if is_half else value


def numba(name: str, *args: Any, variant: str = "") -> Recipe:
    """`name` is "file.function" in tables/. The loop fills its last argument, a flat array.

    NumPy allocates that array, because it asks for huge pages and Numba does not. Numba has no
    half types, so their arrays are passed as uint16.
    """

    def bind(parallel: bool, expected: Array) -> Call:
        loop = partial(_numba_loop(name, parallel), *map(_bits_of_halves, args))
        size, dtype, stored = expected.size, expected.dtype, _bits_of_halves(expected).dtype

        def call() -> Array:
            out = np.empty(size, stored)
            loop(out)
            return out

        return call if stored == dtype else lambda: call().view(dtype)

    def prepare(threads: int, expected: Array) -> Call:
        from numba import set_num_threads

        if threads == 1:
            return bind(False, expected)
        set_num_threads(threads)
        # Numba never decides by itself that a job is too small for threads.
        builds = [Contender(bind(parallel, expected)) for parallel in (False, True)]
        return fastest(builds).call

    return Recipe("numba", variant, prepare)


def numba_job(name: str, threads: int, args: tuple[Any, ...]) -> Callable[..., Any]:
    """A function in tables/ that returns its results, built as is best for these arguments."""
    from numba import set_num_threads

    set_num_threads(threads)
    builds = [_numba_loop(name, parallel) for parallel in (False, True)[:threads]]
    calls = [Contender(partial(build, *args)) for build in builds]
    winner: Callable[..., Any] = builds[calls.index(fastest(calls))]
    return winner


def jax_jit(function: Callable[..., Any], *arrays: Array, variant: str = "") -> Recipe:
    """`function` takes the jax module, then a copy of each array that JAX already holds.

    XLA sizes its pool once, so any count of threads above one stands for all the cores.
    """

    def prepare(threads: int, expected: Array) -> Call:
        jax: Any = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        serial = {
            "xla_cpu_multi_thread_eigen": False,
            "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
        }
        jitted = jax.jit(partial(function, jax), compiler_options=serial if threads == 1 else None)
        held = [jax.numpy.array(array) for array in arrays]
        return lambda: jitted(*held).block_until_ready()

    return Recipe("jax.jit", variant, prepare)


def opencv(bind: Callable[[Any], Call], variant: str = "") -> Recipe:
    """`bind` takes the cv2 module and returns the call to time."""

    def prepare(threads: int, expected: Array) -> Call:
        import cv2

        cv2.setNumThreads(threads)
        return bind(cv2)

    return Recipe("opencv", variant, prepare)
