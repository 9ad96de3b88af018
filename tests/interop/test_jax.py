"""JAX's CPU arrays go in without a copy."""

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw
from support import BFLOAT16, assert_same_bits, random_values
from support.optional import library


@pytest.fixture(scope="module")
def jax():
    jax = library("jax")
    jax.config.update("jax_platforms", "cpu")
    return jax


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float16, BFLOAT16, np.float32])
def test_an_array_is_read_where_it_is(jax, dtype):
    values = random_values((6, 70), dtype)
    array = jax.device_put(values)
    seen = lw.reshape(array, (6, 70), copy=False)
    assert seen.ctypes.data == array.unsafe_buffer_pointer()
    assert not seen.flags.writeable  # JAX's arrays are immutable.
    assert_same_bits(lw.transpose(array), values.T.copy())


def test_a_result_that_is_still_being_computed_is_waited_for(jax):
    x = jax.numpy.ones((600, 600), BFLOAT16)
    assert lw.min(x @ x) == 600


def test_a_type_that_numpys_reader_lacks_comes_through_the_array_protocol(jax):
    values = np.array([[1, 2, 3]], ml_dtypes.float8_e4m3fn)
    result = lw.transpose(jax.device_put(values))
    assert (result.dtype, result.tolist()) == (values.dtype, [[1], [2], [3]])


def test_results_go_back_without_a_copy(jax):
    result = lw.relu(np.arange(-8, 8, dtype=np.float32))
    assert jax.dlpack.from_dlpack(result).unsafe_buffer_pointer() == result.ctypes.data


def test_deleted_and_traced_arrays_are_refused(jax):
    array = jax.device_put(np.ones(3, np.float32))
    with pytest.raises(TypeError, match=r"^\[relu\] expected x .*Tracer"):
        jax.jit(lw.relu)(array)
    array.delete()
    with pytest.raises(TypeError, match=r"^\[relu\] expected x to be a CPU tensor"):
        lw.relu(array)
