"""The tables. Three modules define a `TABLE`, and the others hold their cases."""

import importlib

from ..model import Table

_MODULES = {"A": "core_kernels", "B": "operators", "C": "fused_functions"}


def names() -> list[str]:
    return list(_MODULES)


def load(name: str) -> Table:
    table: Table = importlib.import_module(f"{__name__}.{_MODULES[name]}").TABLE
    return table
