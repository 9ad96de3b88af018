"""PyTorch's CPU tensors go in without a copy."""

import gc
import warnings

import numpy as np
import pytest

import lanewise as lw
from support import BFLOAT16, NUMERIC_TYPES, assert_same_bits, random_values
from support.optional import library

# Each means the same to NumPy and to PyTorch.
VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "stepped, at an offset": lambda x: x[1:, 3::2],
    "0-d": lambda x: x[2, 5, ...],
    "empty": lambda x: x[:0],
}


@pytest.fixture(scope="module")
def torch():
    return library("torch")


def sharing_with(torch, values):
    """A tensor on the array's memory, made without DLPack."""
    if values.dtype == BFLOAT16:
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
def test_a_tensor_is_read_where_it_is(torch, dtype, view):
    values = random_values((6, 70), dtype)
    tensor, expected = view(sharing_with(torch, values)), view(values)
    seen = lw.reshape(tensor, expected.shape, copy=False)
    assert_same_bits(seen, expected)
    assert seen.size == 0 or seen.ctypes.data == tensor.data_ptr()
    assert_same_bits(lw.maximum(tensor, tensor), expected[()])


def test_bfloat16_arithmetic_gives_pytorchs_bits(torch, isa):
    values = random_values((2, 5, 70), BFLOAT16, specials=False)
    x, y = sharing_with(torch, values)
    y = y[0].expand(5, 70)
    assert torch.equal(sharing_with(torch, lw.multiply(x, y)), x * y)


def test_every_kind_of_entry_takes_tensors(torch):
    x = torch.linspace(-3, 3, 24).reshape(4, 6)
    rows, functional = torch.tensor([3, 0]), torch.nn.functional
    for ours, theirs in [
        (lw.add_mul_add(x, x, x[0], x[1], activation="relu"), ((x + x) * x[0] + x[1]).relu()),
        (lw.where(x > 0, x, 0), x.relu()),
        (lw.sum(x, 0), x.sum(0)),
        (lw.layer_norm(x, x[0], x[1]), functional.layer_norm(x, (6,), x[0], x[1])),
        (lw.take(x, rows), x[rows]),
        (lw.quantize(x, lw.Quantization(0.25)).values, (x * 4).round().to(torch.int8)),
        (lw.Primitive("Gelu")(x), functional.gelu(x)),
        (lw.core.Tensor(x).values, x),
        (lw.fuse(lambda a: np.maximum(np.asarray(a) * 2, 1))(x), (x * 2).clamp(min=1)),
    ]:
        torch.testing.assert_close(torch.from_dlpack(ours), theirs)


def test_results_go_back_without_a_copy(torch):
    x = torch.tensor([-1.0, 2.0])
    result = lw.relu(x)
    assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    with pytest.raises(TypeError, match="a NumPy array for out, got Tensor"):
        lw.relu(x, out=x)
    lw.relu(x, out=x.numpy())
    assert x.tolist() == [0, 2]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_view_keeps_a_dropped_tensor_alive_and_no_longer(torch, dtype):
    tensor = torch.full((100_000,), 3.0, dtype=getattr(torch, dtype))
    storage = torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
    view = lw.reshape(tensor, (-1, 10))
    del tensor
    gc.collect()
    assert not storage.expired()
    assert lw.sum(view, dtype=np.float32) == 300_000
    del view
    assert storage.expired()


def test_a_lazily_negated_view_keeps_its_sign(torch):
    tensor = torch.tensor([1 + 2j, 3 - 4j]).conj().imag
    assert tensor.is_neg()
    assert lw.add(tensor, 0).tolist() == [-2, 4]


def fake(torch, x):
    return torch._subclasses.FakeTensorMode().from_tensor(x)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda torch, x: x.requires_grad_(), r"Tensor: .*require gradient, use tensor\.detach"),
        (lambda torch, x: torch.nn.Parameter(x), "Parameter: .*detach"),
        (lambda torch, x: x.to("meta"), "meta"),
        (lambda torch, x: x.to_sparse(), "layout"),
        (lambda torch, x: x.to(torch.float8_e5m2), "dtype"),
        (lambda torch, x: torch.masked.masked_tensor(x.float(), x > 0), "MaskedTensor"),
        (fake, "no memory"),
    ],
    ids=["grad", "parameter", "meta", "sparse", "float8", "masked", "fake"],
)
def test_what_cannot_be_viewed_is_refused(torch, dtype, change, cause):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's own, about its prototypes.
        tensor = change(torch, torch.ones(3, dtype=getattr(torch, dtype)))
        with pytest.raises(TypeError, match=rf"^\[add\] expected x2 to be a CPU tensor .*{cause}"):
            lw.add(1, tensor)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("size", [3, 1_000_000])
def test_a_view_of_a_tensor_without_memory_is_refused(torch, dtype, size):
    def check(tensor):
        for value in (tensor, [tensor]):
            with pytest.raises(TypeError, match=r"^\[relu\] expected x .*no memory"):
                lw.relu(value)
        return tensor

    x = torch.ones(2 * size, dtype=getattr(torch, dtype))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's own, about reading such a pointer.
        check(fake(torch, x)[size:])
        check(torch._efficientzerotensor(2 * size, dtype=x.dtype)[size:])
        torch.func.functionalize(lambda t: check(t[size:]))(x)
        torch.func.functionalize(check)(x)
    released = x[size:]
    x.untyped_storage().resize_(0)
    check(released)
