"""What other libraries attach to an array's numbers, which a bare array would lose."""

import sys
from types import MethodType
from typing import Any

import numpy as np

# How libraries print the unit of a pure number, which changes nothing.
_NO_UNIT = ("", "dimensionless")


def _own_attribute(value: object, name: str) -> Any:
    """Unlike `getattr`, never find a column or a piece of metadata that has this name."""
    is_own = hasattr(type(value), name) or name in getattr(value, "__dict__", ())
    return getattr(value, name, None) if is_own else None


def _content(value: Any) -> object:
    """Return what stands for the elements of a container of other libraries' arrays, or None."""
    library = type(value).__module__.partition(".")[0]
    if library == "dask":
        return getattr(value, "_meta", None)
    xarray = sys.modules.get("xarray")
    if xarray is not None and isinstance(value, xarray.DataArray | xarray.Variable):
        return value.data
    pandas = sys.modules.get("pandas")
    return value.dtype if pandas is not None and isinstance(value, pandas.Series) else None


def check_bare(op: str, name: str, value: object) -> None:
    """Raise TypeError if `value` has a mask or a unit, as in numpy.ma, astropy, pint or unyt."""
    if type(value) is np.ndarray:
        return
    if isinstance(_own_attribute(value, "mask"), np.ndarray | np.bool_ | np.void | bool):
        raise TypeError(f"[{op}] expected {name} without a mask, got a masked array")
    for unit in (_own_attribute(value, "unit"), _own_attribute(value, "units")):
        # A string is only a note, which no arithmetic heeds.
        is_unit = unit is not None and not isinstance(unit, str | MethodType)
        if is_unit and str(unit) not in _NO_UNIT:
            raise TypeError(
                f"[{op}] expected {name} without a unit, got {type(value).__name__} in {unit}: "
                "pass its value in the unit that you mean"
            )
    if (content := _content(value)) is not None:
        check_bare(op, name, content)
