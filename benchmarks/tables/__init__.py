"""The tables. A module with a one-letter name defines `TABLE`; the others hold its cases."""

import importlib
import pkgutil

from ..model import Table


def names() -> list[str]:
    return [module.name.upper() for module in pkgutil.iter_modules(__path__) if not module.name[1:]]


def load(name: str) -> Table:
    table: Table = importlib.import_module(f"{__name__}.{name.lower()}").TABLE
    return table
