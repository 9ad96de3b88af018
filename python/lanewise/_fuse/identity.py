"""Notices the end of arguments that count by identity, before another can take their address."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Callable
from typing import Any


class _Pin:
    """Holds an object that cannot be weakly referenced, for as long as anything else does."""

    __slots__ = ("__weakref__", "value")

    def __init__(self, value: object) -> None:
        self.value = value

    def holders(self) -> int:
        return sys.getrefcount(self.value)


_ONLY_THE_PIN = _Pin(object()).holders()
_pins: dict[int, _Pin] = {}


def _release_pins() -> None:
    for address, pin in _pins.copy().items():
        if pin.holders() <= _ONLY_THE_PIN or weakref.getweakrefcount(pin) == 0:
            _pins.pop(address, None)


def _on_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "start" and info["generation"] == 2:
        _release_pins()


def referable(objects: tuple[object, ...]) -> list[object]:
    """Return the objects, with pins for those that need one. Hold these until they are watched."""
    found = []
    for value in objects:
        if not type(value).__weakrefoffset__:
            if _on_collection not in gc.callbacks:
                gc.callbacks.append(_on_collection)
            value = _pins.setdefault(id(value), _Pin(value))
        found.append(value)
    return found


def watch(referents: list[object], on_death: Callable[[Any], None]) -> list[weakref.ref[Any]]:
    """Call `on_death`, from any thread, if one of them ends while the returned list is kept."""
    references = [weakref.ref(referent, on_death) for referent in referents]
    _release_pins()
    return references
