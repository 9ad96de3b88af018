"""The command line: ``python -m lanewise info | inspect | bench | cmake-dir | pkgconfig-dir``."""

import argparse
import os
import platform
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import numpy as np

import lanewise as lw
from lanewise import _native, _selfbench
from lanewise._model import commands as model_commands

__all__: list[str] = []

_VARIABLES = (
    "LANEWISE_NUM_THREADS",
    "OMP_NUM_THREADS",
    "LANEWISE_ISA",
    "LANEWISE_JIT",
    "LANEWISE_CACHE_LIMIT",
    "NUMPY_MADVISE_HUGEPAGE",
)


def _version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _info() -> int:
    """Print what a bug report needs."""
    cache_limit, _ = _native.cache_state()
    settings = [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]
    facts = {
        "lanewise": lw.__version__,
        "location": Path(_native.__file__).parent,
        "built with": _native.compiler,
        "python": f"{platform.python_version()} on {platform.platform()}",
        "gil": "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off",
        "numpy": np.__version__,
        "ml_dtypes": _version_of("ml_dtypes"),
        "cpu": _native.cpu_model(),
        "isa": f"{lw.get_isa()} (available: {', '.join(lw.available_isas())})",
        "formulas": "generated code" if _native.generates_code() else "one loop for each operator",
        "threads": f"{lw.get_num_threads()} (usable cores: {_native.cpu_count()})",
        "cache limit": f"{cache_limit / 2**20:g} MiB",
        "environment": " ".join(settings) or "no variable of ours is set",
    }
    for name, value in facts.items():
        print(f"{name + ':':<13}{value}")
    return 0


def _inspect(file: str) -> int:
    """List a model's inputs, outputs and operators, and all that Lanewise lacks for it."""
    return model_commands.inspect(file)


def _bench(file: str | None, shape: list[str], threads: int | None) -> int:
    """Time a model. With no file, check Lanewise against NumPy and time both, for half a minute."""
    if file is not None:
        return model_commands.bench(file, shape, threads)
    if shape or threads is not None:
        raise ValueError("expected a model's file with --shape and --threads")
    return _selfbench.main()


def _cmake_dir() -> int:
    """Print the folder to give CMake as lanewise_DIR."""
    print(Path(_native.__file__).parent / "lib" / "cmake" / "lanewise")
    return 0


def _pkgconfig_dir() -> int:
    """Print the folder to add to PKG_CONFIG_PATH."""
    print(Path(_native.__file__).parent / "lib" / "pkgconfig")
    return 0


def _main() -> int:
    commands: dict[str, Callable[..., int]] = {
        "info": _info,
        "inspect": _inspect,
        "bench": _bench,
        "cmake-dir": _cmake_dir,
        "pkgconfig-dir": _pkgconfig_dir,
    }
    parser = argparse.ArgumentParser(prog="python -m lanewise")
    subparsers = parser.add_subparsers(dest="command", required=True)
    own = {name: subparsers.add_parser(name, help=each.__doc__) for name, each in commands.items()}
    own["inspect"].add_argument("file", help="an ONNX file")
    own["bench"].add_argument("file", nargs="?", help="an ONNX file")
    own["bench"].add_argument(
        "--shape",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=1x128",
        help="the shape of an input; free extents are otherwise 1",
    )
    own["bench"].add_argument("--threads", type=int, help="by default, all the cores")
    arguments = vars(parser.parse_args())
    try:
        return commands[arguments.pop("command")](**arguments)
    except (OSError, ValueError, TypeError, IndexError, MemoryError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(_main())
