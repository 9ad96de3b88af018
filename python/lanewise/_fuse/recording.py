"""What tracing one call has gathered, and the ways in which it can give up."""

from __future__ import annotations

from _thread import _local  # As in threading, which NumPy does not load.
from collections.abc import Callable
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from lanewise import _native
from lanewise._fuse.selection import Selection
from lanewise._types import Array

#: The number of an operand, and the type and place of some of its elements.
Part: TypeAlias = tuple[int, np.dtype[Any], Selection]


class Outcome(IntEnum):
    """What the extension does with calls like the traced one."""

    #: It puts the graph on the tape.
    FUSED = 0
    #: It traces again, with one more argument as it is and not as an operand.
    NEEDS_VALUE = 1
    #: NumPy runs it, which `fallback=False` allows.
    STEP = 2
    #: NumPy runs it, which `fallback=False` refuses.
    INTERRUPTS = 3
    #: NumPy runs it, so that the error is NumPy's own.
    RAISES = 4
    #: As INTERRUPTS, and the result has an extent that another call is unlikely to have.
    SELECTS = 5


class NotTraced(BaseException):  # So that no `except Exception` in NumPy can swallow it.
    """Ends a trace."""


class Recording:
    """The extension makes a `Fragment` of these fields."""

    def __init__(self) -> None:
        self.outcome = Outcome.FUSED
        #: Notes for `explain`; or the argument whose value is needed; or a reason.
        self.detail: Any = []
        self.graph = _native.Graph()
        #: What each input of the graph is.
        self.reads: list[Part] = []
        #: Where the last output goes.
        self.write: Part | None = None
        #: Whether the call is defined to read its operands before that write.
        self.reads_first = False
        self.outputs: list[int] = []
        self.results: list[Any] = []
        self.form = 0
        #: Operands whose values must pass a test before the call is deferred.
        self.checks: list[tuple[int, Callable[[Array], bool]]] = []
        #: The values so far, by how they were made. Equal expressions get one id.
        self.ids: dict[tuple[Any, ...], int] = {}

    def read(self, part: Part) -> int:
        """Return the id of some elements of an operand."""
        if part not in self.ids:
            self.ids[part] = self.graph.input(part[2].shape, part[1])
            self.reads.append(part)
        return self.ids[part]


class _PerThread(_local):
    recording: Any = None


this_thread = _PerThread()


def recording() -> Recording:
    """Return the one in progress."""
    current: Recording = this_thread.recording
    return current


def give_up(outcome: Outcome = Outcome.STEP, detail: object = None) -> NotTraced:
    """Return the exception to raise. The first outcome stands, whatever becomes of that."""
    if recording().outcome == Outcome.FUSED:
        recording().outcome, recording().detail = outcome, detail
    return NotTraced()


def selection() -> NotTraced:
    """Return the exception for a call whose result has a shape that depends on values."""
    return give_up(Outcome.SELECTS, "the shape of its result depends on values, as with a mask")


def interruption(reason: str) -> NotTraced:
    """Return the exception for a call that no graph can hold."""
    return give_up(Outcome.INTERRUPTS, reason)
