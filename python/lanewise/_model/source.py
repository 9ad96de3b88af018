"""Where a model comes from, and with which options."""

from __future__ import annotations

import operator
import os
from typing import TYPE_CHECKING, NamedTuple

from lanewise._types import MAX_THREADS

if TYPE_CHECKING:
    from typing import SupportsIndex

Path = str | os.PathLike[str]


class Source(NamedTuple):
    """The arguments of the native loader. Paths are absolute, so that a pickle works anywhere."""

    path: bytes | None
    data: bytes | None
    threads: int | None
    seed: int | None
    data_dir: bytes


def _integer(name: str, value: SupportsIndex | None, low: int, high: int) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"[Model] expected an integer for {name}, got {type(value).__name__}")
    if not low <= (number := operator.index(value)) <= high:
        raise ValueError(f"[Model] expected {name} from {low} to {high}, got {number}")
    return number


def _existing(path: Path) -> bytes:
    """Raise Python's own error for a path that leads nowhere. Links stay as they are."""
    os.stat(path)
    name = os.fsencode(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwdb(), name)


def source_from(
    model: Path | bytes | bytearray | memoryview,
    threads: int | None = None,
    seed: int | None = None,
    data_dir: Path | None = None,
) -> Source:
    options = (
        _integer("threads", threads, 1, MAX_THREADS),
        _integer("seed", seed, 0, 2**64 - 1),
        b"" if data_dir is None else _existing(data_dir),
    )
    if isinstance(model, bytes | bytearray | memoryview):
        return Source(None, bytes(model), *options)
    if isinstance(model, str | os.PathLike):
        return Source(_existing(model), None, *options)
    raise TypeError(f"[Model] expected a path or the bytes of a file, got {type(model).__name__}")
