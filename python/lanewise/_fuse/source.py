"""Names functions and lines for messages."""

from __future__ import annotations

import linecache
import os
import sys
from types import FrameType
from typing import Any

import numpy as np

_OUR_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(np.__file__) + os.sep,
)
_SYMBOLS = {"getitem": "indexing", "setitem": "an assignment", "assign_all": "an assignment"}


def user_line() -> str:
    """Describe the innermost line that is neither NumPy's nor ours."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith(_OUR_FOLDERS):
        frame = frame.f_back
    if frame is None:
        return "an unknown line"
    path, line = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(path, line).strip()
    return f"{path}, line {line}" + (f" ({source})" if source else "")


def name_of(cause: Any) -> str:
    """Name a function as people write it. A phrase stays as it is."""
    if isinstance(cause, str):
        return cause
    name = str(getattr(cause, "__name__", type(cause).__name__))
    module = getattr(cause, "__module__", None)
    if getattr(np, name, None) is cause:
        return f"numpy.{name}"
    if module == "_operator" or name == "assign_all":
        return _SYMBOLS.get(name, f"the operator {name.strip('_')}")
    name = str(getattr(cause, "__qualname__", name))
    return f"{name}()" if module in (None, "builtins", "__main__") else f"{module}.{name}"


def refusal(cause: Any, reason: str | None) -> TypeError:
    """Return the error for ``fallback=False``."""
    return TypeError(
        f"[fuse] {name_of(cause)} interrupts fusion at {user_line()}: "
        f"{reason or 'it needs the values of an array'}. Without fallback=False, NumPy runs it"
    )
