import copy
import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from fusion.comparing import strict
from fusion.traced_like_numpy import check, each, floats, integers
from lanewise._fuse.selection import Selection

X, I = floats(4, 6, 3), integers(5, low=-3, high=3)  # noqa: E741
LAYOUTS = pytest.mark.parametrize(
    "x", [X, np.asfortranarray(X), floats(4, 12, 3)[::-1, ::2]], ids=["C", "F", "strided"]
)


@LAYOUTS
@each(
    lambda x, i: (
        x[1],
        x[..., ::-1],
        x[None, -1, 1:5:2],
        x[1, 2, 0],
        x[1, 2, 0, ...],
        x[4:],
        x[()],
    ),
    lambda x, i: (x.T, x.mT, x.transpose(2, 0, 1), np.moveaxis(x, 0, -1), x.swapaxes(0, 1)),
    lambda x, i: (x.reshape(-1, 9), x.T.reshape(6, 12), x.reshape((8, 9), order="F"), x.ravel("F")),
    lambda x, i: (x[:, ::2].flatten(), x[:1].squeeze(), np.expand_dims(x, (0, 2)), x[:0].ravel()),
    lambda x, i: (np.flip(x), np.flipud(x), np.fliplr(x), np.rot90(x, 3), x.diagonal(1)),
    lambda x, i: (np.split(x, 2), np.array_split(x, 4, 1), np.dsplit(x, [1]), [*x], len(x)),
    lambda x, i: (np.broadcast_to(i, (2, 5)), np.broadcast_arrays(x[0], x[:, :1], 1.0)),
    lambda x, i: (np.atleast_3d(i), np.atleast_1d(x.max(), 2), sliding_window_view(x, 3, 1)),
    lambda x, i: (x.view(np.int32), x.copy().view(np.uint8), copy.deepcopy(x), np.copy(x, "F")),
    lambda x, i: (x[i], x[:, i], x[..., i[:, None]], x[i, i], x[i, :, i], x[1, :, i], x[:, i, 0]),
    lambda x, i: (x[..., [2, 1, 0]], x[:, [0, 3, 1]], x[[0, 0]], x[[]], x[[0, 1], [2, -1]]),
    lambda x, i: (x[:, np.arange(2)[:, None] * 3 + np.arange(3)], x[:, i[0]]),
    lambda x, i: (x[i[0], i[1], i[2]], x[np.arange(4), x[..., 0].argmax(1)], x[None, i, ..., None]),
    lambda x, i: (x.take(i), np.take(x, i * 9, 1, mode="wrap"), x.take(i, 2, mode="clip")),
    lambda x, i: (np.take(X, i, 0), np.take_along_axis(x, x.argmax(1, keepdims=True), 1)),
    lambda x, i: (np.concatenate([x, X, x[:0]]), np.concatenate((x, i), None), np.append(i, 1.5)),
    lambda x, i: (np.stack([x, -x], -1), np.hstack([i, 3]), np.vstack([i, i]), np.dstack(x)),
    lambda x, i: (np.column_stack([i, i[:, None]]), np.concatenate(x, 1, dtype=float)),
    lambda x, i: (np.pad(x, 1), np.pad(x, ((1, 0), (0, 2), (1, 1)), constant_values=(7, 8))),
    lambda x, i: np.pad(x[0], 2, constant_values=((1, 2), (3, 4))),
    lambda x, i: np.pad(x, (1, 2), constant_values=x.min()),
    lambda x, i: [np.pad(x, (2, 1), mode) for mode in ("edge", "reflect", "symmetric", "wrap")],
    lambda x, i: (np.pad(i, 7, "reflect"), np.pad(i, 1, "maximum"), np.pad(i, (0, 3), "edge")),
    lambda x, i: (np.roll(x, 5), np.roll(x, (1, -2), (0, 1)), np.roll(i, 5), np.tile(i, (2, 3))),
    lambda x, i: (np.tile(x, 2), x.repeat(2, 1), np.repeat(x, 2), i.repeat([1, 0, 2, 1, 3])),
    lambda x, i: (np.delete(x, [1, 2], 1), np.insert(x, 3, 1, 2), np.block([[x[0], x[1]]])),
    lambda x, i: (x[i[:0] > 0], x[:, np.zeros(0, bool)]),
    lambda x, i: (np.tril(x), np.triu(x, 1), np.tril(i), np.meshgrid(i, x[0, 0])),
    lambda x, i: (np.zeros_like(x), np.ones_like(x, bool), np.full_like(i, 2.5, shape=(2, 2))),
    lambda x, i: (np.full_like(x, x.max()), np.full((2, 5), i), np.full_like(X, i[0])),
)
def test_views_gathers_and_assembly(function, x):
    check(
        function,
        x,
        I,
        steps="broadcast_arrays view copy indexing pad repeat delete insert block zeros",
    )


def test_reshape_finds_a_view_exactly_when_numpy_does():
    base = np.arange(96).reshape(4, 6, 4)
    sources = [base, base.T, base[::2], base[:, ::2], base[..., ::-1], base[1:3, None, :, :2]]
    for source, head in itertools.product(sources, itertools.product((1, 2, 3, 4, 6), repeat=2)):
        if source.size % (head[0] * head[1]) == 0:
            wanted = source.reshape(*head, -1)
            strides = tuple(step // base.itemsize for step in source.strides)
            got = Selection(source.shape, strides, source.flat[0]).reshaped(wanted.shape)
            assert (got is not None) == np.shares_memory(wanted, base)
            if got is not None:
                places = got.offset + np.tensordot(got.strides, np.indices(got.shape), 1)
                np.testing.assert_array_equal(places, wanted)


def test_frames_by_strides():
    def frames(x):
        assert x.flags.c_contiguous
        return as_strided(x, (5, 8), (x.strides[0] * 4, x.strides[0])) * 2

    check(frames, floats(24), steps="as_strided")


@each(lambda x, i: x[i], lambda x, i: x[0, i - 4, i])
def test_a_live_index_is_checked_on_each_axis(function):
    with pytest.raises(IndexError):
        strict(function)(X, np.array([0, 4]))
