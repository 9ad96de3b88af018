"""Random subscripts of every kind, read and written."""

import re

import numpy as np
import pytest

from fusion.comparing import eager_to_fuse, strict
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
        given = {i: x.copy() for i, x in zip(places, live, strict=True)}  # Lazy ones.
        return tuple([given.get(i, item) for i, item in enumerate(key)])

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
        has_mask = any(key[i].dtype == bool for i in arrays)
        for function in functions_of(key, places):
            fused = eager_to_fuse(function) if has_mask else strict(function)
            try:
                wanted = function(X, *live)
            except IndexError as error:
                with pytest.raises(IndexError, match=re.escape(str(error))):
                    fused(X, *live)
            else:
                assert_same(fused(X, *live), wanted, 0)
                compared += 1
    assert compared > 100
