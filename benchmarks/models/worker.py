"""A runtime with one model, in a process that is stopped between its turns.

Its idle threads therefore cannot spin while another runtime is timed.
"""

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from ..machine import warm_up_allocator
from .feeds import Array, Feeds, Run, decoder_step, with_real_past
from .rows import Row
from .runtimes import RUNTIMES

_TURN_SECONDS = 0.15
# The same for every runtime, so that their pasts grow alike.
_TOKENS_A_TURN = 7
_FIRST_CALLS = 3


class NoResultError(Exception):
    """Its arguments are a word for the table, and the reason."""


def failure_from(error: Exception) -> NoResultError:
    reason = " ".join(str(error).split())[:300]
    if isinstance(error, ImportError):
        return NoResultError("missing", reason)
    return NoResultError("refused" if "does not support" in reason else "FAILED", reason)


def _generating(run: Run, feeds: Feeds) -> Callable[[], Array]:
    """The past never has the same length twice. The tokens do not depend on the logits."""
    feeds = with_real_past(run, feeds)

    def call() -> Array:
        nonlocal feeds
        logits, *present = run(feeds)
        feeds = decoder_step(feeds["input_ids"] + 1, present)
        return logits

    return call


def _seconds(call: Callable[[], Array]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _serve(pipe: Connection, runtime: str, row: Row, path: Path, threads: int) -> None:
    try:
        warm_up_allocator()
        feeds = row.feeds()
        shapes = {name: x.shape for name, x in feeds.items()} if row.has_one_shape else None
        run = RUNTIMES[runtime](path, threads, shapes)
        call = _generating(run, feeds) if row.generates else lambda: run(feeds)[0]
        least = min(_seconds(call) for _ in range(_FIRST_CALLS - 1))
        calls = _TOKENS_A_TURN if row.generates else max(1, round(_TURN_SECONDS / least))
        pipe.send(np.array(call()))
        while pipe.recv():
            if calls > 1:
                call()  # Its threads find their cores, and its weights the cache.
            pipe.send(statistics.median(_seconds(call) for _ in range(calls)))
    except Exception as error:
        pipe.send(failure_from(error))
        signal.pause()


class Worker:
    def __init__(self, runtime: str, row: Row, path: Path, threads: int) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, runtime, row, path, threads))
        self._process.start()
        theirs.close()

    def answer(self) -> Any:
        """Wait for the first output, the first time, and after that for the time of a turn."""
        assert self._process.pid is not None
        try:
            answer = self._pipe.recv()
        except EOFError:
            raise NoResultError("FAILED", "its process ended") from None
        if isinstance(answer, NoResultError):
            raise answer
        os.kill(self._process.pid, signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)
        return answer

    def take_turn(self) -> float:
        assert self._process.pid is not None
        os.kill(self._process.pid, signal.SIGCONT)
        self._pipe.send(True)
        return float(self.answer())

    def close(self) -> None:
        self._process.kill()
        self._process.join()
