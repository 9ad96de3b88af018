"""The values of pandas and xarray objects go in, provided that their labels agree."""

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


PAIRINGS = {
    "add": lw.add,
    "less": lw.less,
    "clip": lambda x, y: lw.clip(1, x, y),
    "where": lambda x, y: lw.where(x > 1, 0, y),
    "select": lambda x, y: lw.select(x > 1, y, y),
    "add_mul_add": lambda x, y: lw.add_mul_add(x, x, y, y),
    "layer_norm": lambda x, y: lw.layer_norm(x, None, y),
    "rms_norm": lw.rms_norm,
    "stacked": lambda x, y: lw.sum([x, y], axis=0),
    "Quantization": lambda x, y: lw.Quantization(x, (y > 1).astype(int), axis=0).zero_point,
    "Add": lw.Primitive("Add"),
    "Select": lambda x, y: lw.Primitive("Select")(x > 1, y, y),
    "AddMulAdd": lambda x, y: lw.Primitive("AddMulAdd")(x, x, y, y),
    "RmsNorm": lw.Primitive("RmsNorm"),
}


@pytest.mark.parametrize("call", PAIRINGS.values(), ids=PAIRINGS)
@pytest.mark.parametrize("size", [2, 300_000])
def test_operands_must_have_the_same_labels(pd, xr, call, size):
    values = np.arange(1, size + 1, dtype=np.float32)
    x = pd.Series(values, index=np.arange(size) * 2)
    expected = call(values, values)
    for aligned in (x.copy(), xr.DataArray(x), xr.DataArray(values), values):
        assert_same_bits(call(x, aligned), expected)
    for other in (x[::-1], xr.DataArray(x[::-1]), pd.Series(values)):
        with pytest.raises(TypeError, match="expected operands with the same labels"):
            call(x, other)
    with pytest.raises(TypeError, match=r"dimensions line up, got '(time|band)' against"):
        call(xr.DataArray(values, dims="time"), xr.DataArray(values, dims="band"))


def test_labels_are_compared_along_the_axes_that_are_paired(pd, xr):
    values = np.float32([[1, 2], [3, 5]])
    frame = pd.DataFrame(values, index=["p", "q"], columns=["a", "b"])
    for x in (frame, xr.DataArray(frame), xr.DataArray(values, dims=("row", "col"))):
        row, column = (x.iloc[0], x["a"]) if x is frame else (x[0], x[:, 0])
        for call, paired, crossed in [
            (lw.subtract, row, column),
            (lw.subtract, x, x.T),
            (lw.layer_norm, row, column),
            (lambda x, y: lw.layer_norm(x, y, axis=0), column, row),
            (lambda x, y: lw.add_mul_add(x, x, y, y, axis=0), column, row),
            (lambda x, y: lw.select(y > 1, x, -x), column, row),
            (lw.Primitive("LayerNorm", {"axis": 0}), column, row),
        ]:
            assert_same_bits(call(x, paired), call(values, np.asarray(paired)))
            with pytest.raises(TypeError, match="expected operands"):
                call(x, crossed)


def test_indices_are_positions_whatever_their_labels(pd):
    table, indices = pd.Series([10, 20], index=["a", "b"]), pd.Series([1, 0], index=["c", "d"])
    assert lw.take(table, indices).tolist() == [20, 10]
    assert lw.Primitive("Take")(table, indices).tolist() == [20, 10]


def test_a_models_inputs_of_one_shape_must_agree(pd):
    from models.building import model, node

    add, x = model([node("Add", "a b")], "a b"), pd.Series([1, 2], index=["a", "b"])
    assert add(x, x).tolist() == [2, 4]
    with pytest.raises(TypeError, match="the same labels"):
        add(x, x[::-1])


def test_a_custom_operators_inputs_of_one_shape_must_agree(pd):
    class Totals(lw.KernelInterface):
        def infer(self, inputs, primitive):
            return [lw.TensorDesc((), np.int64)]

        def compute(self, inputs, outputs, primitive):
            outputs[0][...] = sum(each.sum() for each in inputs)

    lw.register_op("Totals", Totals, provider="labels", replace=True)
    totals, x = lw.Primitive("Totals", provider="labels"), pd.Series([1, 2], index=["a", "b"])
    assert totals(x, x, pd.Series([1, 2, 3])) == 12
    with pytest.raises(TypeError, match="the same labels"):
        totals(x, x[::-1])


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


def test_a_product_needs_the_labels_that_it_sums_over_to_agree():
    pandas = library("pandas")
    frame = pandas.DataFrame([[1.0, 2.0]], columns=["a", "b"])
    weights = pandas.Series([10.0, 1.0], ["a", "b"])
    assert lw.matmul(frame, weights).tolist() == [12]
    with pytest.raises(TypeError, match="same labels"):
        lw.matmul(frame, weights[::-1])
    with pytest.raises(TypeError, match="one operand at most"):
        lw.attention(frame, frame, frame)
