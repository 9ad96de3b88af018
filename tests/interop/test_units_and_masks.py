"""An array whose numbers mean nothing without its unit or its mask is refused."""

from collections import deque

import numpy as np
import pytest

import lanewise as lw
from support.catalogue import CATALOGUE
from support.optional import library


def astropy_quantity(values, unit="km"):
    return library("astropy.units").Quantity(values, unit, dtype=values.dtype)


def pint_quantity(values, unit="km"):
    return library("pint").Quantity(values, unit)


def astropy_masked(values):
    return library("astropy.utils.masked").Masked(values, mask=values > 0)


class ReadsAsMasked:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.ma.masked_greater(self.values, 0)


KINDS = {
    "astropy": (astropy_quantity, "unit"),
    "pint": (pint_quantity, "unit"),
    "magnitudes": (lambda x: astropy_quantity(x, "mag"), "unit"),
    "Masked": (astropy_masked, "mask"),
    "Column": (lambda x: library("astropy.table").Column(x, unit="km"), "unit"),
    "NDData": (lambda x: library("astropy.nddata").NDDataArray(x, mask=x > 0), "mask"),
    "in xarray": (lambda x: library("xarray").DataArray(pint_quantity(x)), "unit"),
    "in Dask": (lambda x: library("dask.array").ma.masked_greater(x, 0), "mask"),
    "in a list": (lambda x: list(astropy_quantity(x)), "unit"),
    "in nested lists": (lambda x: [list(row) for row in pint_quantity(x)], "unit"),
    "in a deque": (lambda x: deque(np.ma.masked_greater(x, 0)), "mask"),
    "once read": (ReadsAsMasked, "mask"),
}


@pytest.mark.parametrize("kind", ["astropy", "pint", "Masked"])
@pytest.mark.parametrize("shape", [(2, 3), (301, 1001)], ids=str)
def test_every_function_refuses_it(kind, shape):
    wrap, meaning = KINDS[kind]
    for name, entry in CATALOGUE.items():
        if not name.startswith("fuse"):
            value = wrap(entry.sample(shape))
            with pytest.raises(TypeError, match=f"without a {meaning}"):
                entry.call(value)


@pytest.mark.parametrize("kind", KINDS)
def test_in_every_place(kind):
    wrap, meaning = KINDS[kind]
    x = np.float32([[-1, 2, 3], [4, 5, 6]])
    value = wrap(x)
    for call in [
        lambda: lw.mean(value),
        lambda: lw.add(x, value),
        lambda: lw.clip(x, None, value),
        lambda: lw.where(x > 0, 0, value),
        lambda: lw.layer_norm(x, None, value, axis=(0, 1)),
        lambda: lw.Primitive("Add")(x, value),
        lambda: lw.TensorDesc(x.shape, x.dtype, value=value),
        lambda: lw.core.Tensor(value),
    ]:
        with pytest.raises(TypeError, match=f"without a {meaning}"):
            call()


@pytest.mark.parametrize("wrap", [astropy_quantity, astropy_masked])
def test_as_out_it_is_left_alone(wrap):
    x = np.float32([1, 2])
    out = wrap(x.copy())
    with pytest.raises(TypeError, match=r"\[negative\] expected out without"):
        lw.negative(x, out=out)
    assert np.asarray(out).tolist() == [1, 2]


@pytest.mark.parametrize("quantity", [astropy_quantity, pint_quantity])
@pytest.mark.filterwarnings("ignore:The unit of the quantity is stripped")
def test_a_pure_number_is_read_but_not_a_ratio_of_units(quantity):
    metres = quantity(np.float64([1, 2]), "m")
    assert lw.add(metres / metres[0], 1).tolist() == [2, 3]
    with pytest.raises(TypeError, match="without a unit"):
        lw.add(quantity(np.float64([1, 2]), "km") / metres, 1)


def test_metadata_and_columns_are_not_units():
    noted = library("xarray").DataArray([1, 2], attrs={"units": "km", "mask": True})
    frame = library("pandas").DataFrame({"unit": [1], "units": [2], "mask": [3]})
    assert lw.sum(noted) == 3
    assert lw.sum(frame) == 6
    assert lw.sum(library("astropy.table").Column([1, 2])) == 3
