"""All that the extension needs from Python. Importing this connects the two."""

from __future__ import annotations

import contextvars
import sys
from functools import partial
from typing import Any

import numpy as np

from lanewise import _native
from lanewise._fuse.handlers import assembly, elementwise, lanewise_functions, products, reductions
from lanewise._fuse.handlers.indexing import assign_all
from lanewise._fuse.instrument import INSTRUMENTED, instrument
from lanewise._fuse.results import deliver
from lanewise._fuse.rules import CONTAINER_TYPES, INERT_TYPES, RULES, WRAPPER_TYPES
from lanewise._fuse.source import refusal
from lanewise._fuse.trace import trace

__all__ = [
    "CONTAINER_TYPES",
    "INERT_TYPES",
    "INSTRUMENTED",
    "RULES",
    "WRAPPER_TYPES",
    "assembly",
    "assign_all",
    "deliver",
    "elementwise",
    "instrument",
    "lanewise_functions",
    "products",
    "reductions",
    "refusal",
    "trace",
]

#: Where NumPy keeps what `np.errstate` sets, and what that holds by default.
ERROR_STATE = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
DEFAULT_ERROR_STATE = contextvars.Context().run(ERROR_STATE.get)
#: NumPy ignores floating-point errors in copies of this.
QUIET_CONTEXT = contextvars.Context()
QUIET_CONTEXT.run(np.seterr, all="ignore")


def reports_errors() -> bool:
    """Whether a floating-point error must do more than warn, at the line that causes it."""
    return not {*np.geterr().values()} <= {"ignore", "warn"}


# These do what some C code of Python's does. They run instrumented, so fusion goes on inside them.


def call_partial(function: partial[Any], /, *args: Any, **kwargs: Any) -> Any:
    return function.func(*function.args, *args, **{**function.keywords, **kwargs})


def add_up(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


_native.set_tracer(sys.modules[__name__])
