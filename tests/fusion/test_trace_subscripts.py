"""Random subscripts of every kind, read and written."""

import numpy as np
import pytest

import lanewise as lw
from fusion.traced_like_numpy import assert_same

X = np.arange(3 * 4 * 3 * 5, dtype=np.int32).reshape(3, 4, 3, 5)


def random_item(rng):
    makers = [
        lambda: slice(None),
        lambda: slice(None, None, -1),
        lambda: slice(1, None),
        lambda: None,
        lambda: ...,
        lambda: int(rng.integers(-3, 3)),
        lambda: np.int16(rng.integers(-3, 3)),
        lambda: rng.integers(-3, 3, 2),
        lambda: rng.integers(0, 4, 3).astype(np.uint8),
        lambda: rng.integers(-3, 3, (2, 1)),
        lambda: rng.random(3) < 0.6,
    ]
    return makers[rng.integers(len(makers))]()


def functions_of(key, places):
    def subscript(live):
        given = dict(zip(places, live, strict=True))
        return tuple(given.get(i, item) for i, item in enumerate(key))

    def read(x, *live):
        return x[subscript(live)]

    def write(x, *live):
        y = x + 1
        y[subscript(live)] = x[subscript(live)] * 2
        y[subscript(live)] += 7
        return y

    return read, write


@pytest.mark.parametrize("seed", range(4))
def test_random_subscripts(seed):
    rng = np.random.default_rng(seed)
    compared = 0
    for _ in range(100):
        key = [random_item(rng) for _ in range(rng.integers(1, 5))]
        arrays = [i for i, item in enumerate(key) if hasattr(item, "dtype")]
        places = [i for i in arrays if rng.random() < 0.5]
        live = [key[i] for i in places]
        has_mask = any(item.dtype == bool for item in live)
        for function in functions_of(key, places):
            try:
                wanted = function(X, *live)
            except IndexError:
                with pytest.raises((IndexError, TypeError) if has_mask else IndexError):
                    lw.fuse(function)(X, *live)
                continue
            if has_mask and (
                function.__name__ == "read" or sum(np.ndim(key[i]) for i in arrays) > 1
            ):
                with pytest.raises(TypeError, match="depends on values"):
                    lw.fuse(function)(X, *live)
            elif not has_mask or len(arrays) == 1:
                assert_same(lw.fuse(function)(X, *live), wanted, 0)
                compared += 1
    assert compared > 100
