"""The values of pandas and xarray objects go in; their labels do not."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, random_values
from support.optional import library, require

VALUES = random_values((6, 70), np.float32, specials=False)


@pytest.fixture(scope="module")
def pd():
    return library("pandas")


@pytest.fixture(scope="module")
def xr():
    return library("xarray")


def test_a_frame_a_series_and_an_index_are_read_where_they_are(pd):
    frame = pd.DataFrame(VALUES, copy=False)
    index = pd.Index(VALUES[0], copy=False)
    for labelled, values in [(frame, VALUES), (frame[3], VALUES[:, 3]), (index, VALUES[0])]:
        assert np.shares_memory(lw.reshape(labelled, values.shape), VALUES)
        result = lw.multiply(labelled, 2)
        assert type(result) is np.ndarray
        assert_same_bits(result, values * 2)


def test_labels_are_not_aligned(pd):
    x, y = pd.Series([1, 2], index=["a", "b"]), pd.Series([10, 20], index=["b", "a"])
    assert lw.add(x, y).tolist() == [11, 22]


def test_a_missing_value_is_never_read_as_a_number(pd):
    for dtype in ("Float32", "Int64"):
        assert np.isnan(lw.relu(pd.Series([1, None], dtype=dtype))).tolist() == [False, True]
    with pytest.raises(TypeError, match=r"\[logical_not\] .*type object"):
        lw.logical_not(pd.Series([True, None], dtype="boolean"))
    with pytest.raises(TypeError, match=r"\[relu\] .*type object"):
        lw.relu(pd.DataFrame({"number": [1.0], "text": ["a"]}))


def test_a_data_array_is_read_where_it_is(xr):
    labelled = xr.DataArray(VALUES, dims=("time", "band")).transpose()
    assert np.shares_memory(lw.reshape(labelled, (70, 6)), VALUES)
    assert_same_bits(lw.max(labelled, axis=0), VALUES.max(axis=1))


def test_apply_ufunc_aligns_broadcasts_and_keeps_labels(xr):
    x = xr.DataArray(VALUES, dims=("time", "band"), coords={"time": np.arange(6)})
    gain = xr.DataArray(np.float32([2, 3]), coords={"time": [4, 1]})
    xr.testing.assert_identical(xr.apply_ufunc(lw.multiply, x, gain, join="inner"), x * gain)
    peak = xr.apply_ufunc(lw.max, x, input_core_dims=[["time"]], kwargs={"axis": -1})
    xr.testing.assert_identical(peak, x.max("time"))


def test_apply_ufunc_over_dask_chunks(xr):
    require("dask")
    x = xr.DataArray(VALUES, dims=("time", "band"))
    dims = {"input_core_dims": [["time"]], "output_core_dims": [["time"]]}
    lazy = xr.apply_ufunc(lw.softmax, x.chunk(band=32), dask="parallelized", **dims)
    assert lazy.chunks is not None
    powers = np.exp(x.astype(np.float64) - x.max("time"))
    xr.testing.assert_allclose(lazy.compute().T, powers / powers.sum("time"), rtol=1e-4)


def test_apply_ufunc_takes_a_fused_function(xr):
    x = xr.DataArray(VALUES, dims=("time", "band"))
    peak = x.max("time")
    xr.testing.assert_identical(
        xr.apply_ufunc(lw.fuse(lambda a, b: (a - b) * 2), x, peak), (x - peak) * 2
    )
