"""Lets threadpoolctl list and limit the pool, without making anybody import it.

It has no entry points: a library must call its `register`. So that is done at once if it has been
imported, and otherwise by an import hook that acts on this one module.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from lanewise import _native
from lanewise._types import MAX_THREADS

if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_MODULE = "threadpoolctl"


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before version 3.2.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "lanewise"
        filename_prefixes = ("liblanewise.",)  # With the dot, no plug-in's name matches.

        def get_num_threads(self) -> int:
            return _native.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # One limit goes to every library, so ours must not refuse what others take.
            _native.set_num_threads(min(max(num_threads, 1), MAX_THREADS))

        def get_version(self) -> str:
            return _native.version

    threadpoolctl.register(Controller)


class _Loader:
    """Stands in for the module's real loader until the module runs."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _MODULE:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                spec.loader = spec.loader and _Loader(spec.loader)
                return spec  # type: ignore[no-any-return]
        return None


def register_on_import() -> None:
    """Register with threadpoolctl, now or when it is imported."""
    if sys.modules.get(_MODULE) is None:
        sys.meta_path.insert(0, _Finder())
    else:
        _register(__import__(_MODULE))  # This waits if another thread is still importing it.
