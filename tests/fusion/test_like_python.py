"""Corners of Python and NumPy in which a lazy array, or a pending write, could show."""

import functools
import operator
import warnings

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, eager_to_fuse


class Board:
    def __init__(self, cells):
        self.cells = cells

    def __hash__(self):
        return hash(self.cells.tobytes())

    def __eq__(self, other):
        return np.array_equal(self.cells, other.cells)


class Overloaded:
    @functools.singledispatchmethod
    def __init__(self, value):
        raise TypeError

    @__init__.register
    def _(self, value: np.ndarray):
        self.value = value


class Warns:
    def __init__(self, value):
        warnings.warn("made", stacklevel=2)


class Returns:
    def __init__(self, value):
        return value


def watcher(x):
    class Meta(type):
        first = property(lambda _: x[0, 0])

    class Parent(metaclass=Meta):
        last = property(lambda _: x[-1, -1])

    class Child(Parent):
        last = None

    return Child


#: Each is a body whose last statement gives the result. It starts with a write to x pending, and
#: with a lazy y. `board` holds x, and `seen` has a key that equals it.
BODIES = """
    seen.get(board), seen.setdefault(board, 2), len(seen)
    seen.pop(board, 0)
    board in {board}
    board in {board: 1}
    board in {key: 1 for key in [board]}
    board in {key for key in [board]}
    board in {*[board]}
    board in dict([(board, 1)])
    dict(x[:2, :2])
    seen.update(x[:1, :2]); list(seen)[1:]
    np.unstack(x[0, :2])
    kind.first
    super(kind, instance).last
    operator.add([y.min()], [y.max()]), operator.mul([y], 2)
    operator.eq((y.max(), 1), (y.max(), 1))
    abs([y, y])
    len(np.triu_indices_from(x, k=y.sum(0).argmax())[0])
    np.size(y[:2], y[:2].argmax(0).max())
    list(map(y.max().astype, ["f4"]))
    peak = y.max(); peak[...] = 3
    Overloaded(y).value
    Returns(x)
    m = y % 7 < 3; m[m.T] = False; m
    m = y % 7 < 3; np.copyto(m, False, where=m.T); m
    np.concatenate([y[2:], y[:2]], out=y)
    np.concatenate([x[2:], x[:2]], out=x)
    np.clip(y, 0)
    np.clip(y, 0, 9, min=5)
    y.clip(9), y.clip(max=9), np.clip(y, None, 9)
    np.pad(y, 1, constant_values=None)
    np.diff(y, prepend=None)
    np.real([y, y])
    np.expand_dims(y.max(), ())
    y.sum(axis=True)
    a, b = np.broadcast_arrays(y, y[0] * 2); b[0] = 1; b
    np.hypot(y * 20, y * 99) == y * 101
"""


def outcome(body, side, decorate):
    x = np.arange(side * side, dtype=np.float64).reshape(side, side)
    kind = watcher(x)
    scope = globals() | {"seen": {Board(x + 1): 1}, "board": Board(x)}
    scope |= {"kind": kind, "instance": kind(), "operator": operator}
    first, _, last = f"x += 1; y = x * 2; {body}".rpartition("; ")
    exec(f"def f(x):\n {first}\n {'' if last.endswith('= 3') else 'return '}{last}", scope)
    with warnings.catch_warnings(), np.printoptions(threshold=100, precision=17):
        warnings.simplefilter("ignore")
        try:
            return repr((decorate(scope["f"])(x), x))
        except Exception as error:
            return type(error), str(error)


@pytest.mark.parametrize(("side", "decorate"), [(6, eager_to_fuse), (140, lw.fuse)])
@pytest.mark.parametrize("body", [line.strip() for line in BODIES.strip().splitlines()])
def test_it_does_what_the_plain_function_does(body, side, decorate):
    assert outcome(body, side, decorate) == outcome(body, side, lambda function: function)


def test_a_constructor_is_called_from_the_bodys_frame():
    with pytest.warns(UserWarning, match="made") as caught:
        lw.fuse(lambda x: Warns(x + 1))(np.ones(LARGE))
    assert caught[0].filename == __file__


def test_keyword_parameters_receive_out():
    out = np.zeros(LARGE)
    add_one = lw.fuse(lambda x, **options: np.add(x, 1, **options))
    assert add_one(np.ones(LARGE, np.float32), out=out) is out
    assert out.min() == 2


def test_out_may_overlap_a_returned_view_with_other_strides():
    x = np.arange(10.0)
    lw.fuse(lambda x: x[:5])(x, out=x[::2])
    assert x[::2].tolist() == [0, 1, 2, 3, 4]


def test_selected_columns_keep_numpys_order():
    x, columns = np.random.default_rng(0).random((500, 60)), np.arange(60) * 7 % 60
    result = lw.fuse(lambda x: x[:, columns])(x)
    np.testing.assert_array_equal(result, x[:, columns])
    assert result.strides == x[:, columns].strides
