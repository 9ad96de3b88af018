"""DLPack tensors built field by field, for what no library at hand exports."""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from support import BFLOAT16, assert_same_bits, random_values, run_python

FLOAT, BFLOAT = 2, 4
CPU, CUDA, CUDA_HOST = 1, 2, 3
_Extents = ctypes.POINTER(ctypes.c_int64)
_api = ctypes.PyDLL(None)
_api.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
_api.PyCapsule_GetPointer.restype = ctypes.c_void_p


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", _Extents),
        ("strides", _Extents),
        ("byte_offset", ctypes.c_uint64),
    ]


class Producer:
    """Exports an array through NumPy, with a byte offset, and then sets `fields`."""

    def __init__(self, values, *, versioned=True, **fields):
        self.code = BFLOAT if values.dtype == BFLOAT16 else FLOAT
        self.bits = values.view(f"u{values.itemsize}")
        self.versioned, self.fields = versioned, fields

    def __dlpack_device__(self):
        return self.fields.get("device_type", CPU), 0

    def __dlpack__(self, **options):
        if options and not self.versioned:
            raise TypeError("unexpected keyword argument")
        capsule = self.bits.__dlpack__(**options)
        name, header = (b"dltensor_versioned", 32) if options else (b"dltensor", 0)
        tensor = DLTensor.from_address(_api.PyCapsule_GetPointer(capsule, name) + header)
        tensor.data, tensor.byte_offset = tensor.data - 256, tensor.byte_offset + 256
        for field, value in ({"code": self.code} | self.fields).items():
            setattr(tensor, field, value)
        return capsule


class Remembering(Producer):
    """Keeps the last capsule that it gave out, and may claim another major version for it."""

    major = 1

    def __dlpack__(self, **options):
        self.capsule = super().__dlpack__(**options)
        if options:
            address = _api.PyCapsule_GetPointer(self.capsule, b"dltensor_versioned")
            ctypes.c_uint32.from_address(address).value = self.major
        return self.capsule


each_type = pytest.mark.parametrize("dtype", [np.dtype(np.float32), BFLOAT16], ids=str)
each_version = pytest.mark.parametrize("versioned", [True, False], ids=["1.0", "legacy"])


@each_type
@each_version
@pytest.mark.parametrize("index", [np.s_[:], np.s_[::-1, ::-3], np.s_[2, 5, ...], np.s_[:0]])
def test_reversed_views_and_byte_offsets(isa, dtype, versioned, index):
    values = random_values((6, 70), dtype, specials=False)[index]
    producer = Producer(values, versioned=versioned)
    assert_same_bits(lw.negative(producer), -values)
    assert np.shares_memory(lw.reshape(producer, values.shape), values) == (values.size > 0)


@each_type
@pytest.mark.parametrize("fields", [{"strides": None}, {"device_type": CUDA_HOST}], ids=str)
def test_implied_strides_and_pinned_memory(dtype, fields):
    values = random_values((6, 70), dtype)
    assert_same_bits(lw.transpose(Producer(values, **fields)), values.T.copy())


@each_type
@each_version
def test_the_memory_outlives_its_producer_and_is_released_once(dtype, versioned):
    producer = Producer(np.full(100_000, 3, dtype), versioned=versioned)
    bits = producer.bits
    view = lw.reshape(producer, (-1, 10))
    del producer
    references = sys.getrefcount(bits)
    assert lw.sum(view, dtype=np.float32) == 300_000
    del view
    assert sys.getrefcount(bits) == references - 1


@each_type
@each_version
def test_a_capsule_is_marked_as_used_and_no_longer_owns_the_memory(dtype, versioned):
    producer = Remembering(np.ones(4, dtype), versioned=versioned)
    references = sys.getrefcount(producer.bits)
    view = lw.reshape(producer, -1)
    assert f'"used_dltensor{"_versioned" * versioned}"' in repr(producer.capsule)
    del view
    now = sys.getrefcount(producer.bits)
    assert now == references


@each_type
def test_another_major_version_is_refused_and_released(dtype):
    producer = Remembering(np.ones(4, dtype))
    producer.major = 2
    references = sys.getrefcount(producer.bits)
    with pytest.raises(TypeError, match="expected x to be a CPU tensor"):
        lw.relu(producer)
    now = sys.getrefcount(producer.bits)
    assert now == references


@each_type
def test_read_only_memory_stays_so(dtype):
    values = np.ones(4, dtype)
    values.flags.writeable = False
    assert not lw.reshape(Producer(values), -1).flags.writeable


def test_writable_bfloat16_stays_so():
    values = np.ones(4, BFLOAT16)
    lw.reshape(Producer(values), -1)[0] = 5
    assert values[0] == 5


@each_type
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"device_type": CUDA}, "device type 2; move it to the CPU"),
        ({"data": None, "byte_offset": 0}, "no memory"),
        ({"lanes": 2}, ""),
        ({"bits": 8}, ""),
        ({"ndim": 100}, ""),
    ],
    ids=str,
)
def test_what_cannot_be_viewed_is_refused(dtype, fields, cause):
    with pytest.raises(TypeError, match=rf"^\[relu\] expected x to be a CPU tensor .*{cause}"):
        lw.relu(Producer(np.ones(4, dtype), **fields))


def test_another_device_is_refused_even_if_it_offers_a_copy():
    class Copying(Producer):
        def __array__(self, dtype=None, copy=None):
            return np.ones(4)

    with pytest.raises(TypeError, match="device type 2"):
        lw.relu(Copying(np.ones(4), device_type=CUDA))


def test_bfloat16_without_ml_dtypes_says_what_to_install():
    code = f"""
    import sys
    sys.path.insert(0, {str(Path(__file__).parent)!r})
    from unittest import mock
    # Once imported, as by `support`, it would stay known to NumPy.
    sys.modules.update(ml_dtypes=None, support=mock.Mock(BFLOAT16=None, unsafe=True))
    from test_dlpack import BFLOAT, Producer
    try:
        lw.relu(Producer(np.ones(2, np.float16), code=BFLOAT))
    except TypeError as error:
        print(error)
    """
    assert run_python(code).startswith("[relu] expected ml_dtypes to be installed for x")


@each_type
@each_version
def test_a_null_pointer_with_an_offset_is_refused(dtype, versioned):
    with pytest.raises(TypeError, match="no memory"):
        lw.relu(Producer(np.ones(3, dtype), versioned=versioned, data=None, byte_offset=1 << 20))
