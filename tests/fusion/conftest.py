import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, Watched, eager_to_fuse


class Size:
    """Makes arrays and fused functions for a test that is written with a few numbers."""

    def __init__(self, repeats, decorate):
        self.repeats, self._decorate, self.functions = repeats, decorate, []

    def array(self, *values, dtype=np.float32):
        return np.tile(np.array(values, dtype), self.repeats)

    def fuse(self, function):
        self.functions.append(Watched(self._decorate(function)))
        return self.functions[-1]

    def check(self, actual, *values, dtype=np.float32):
        assert type(actual) is np.ndarray
        np.testing.assert_array_equal(actual, self.array(*values, dtype=dtype), strict=True)


@pytest.fixture(params=["small", "small and lazy", "large"])
def each(request):
    """Runs a test on NumPy's path, on plans, and on plans that threads share."""
    is_lazy = request.param != "small"
    decorate = eager_to_fuse if request.param == "small and lazy" else lw.fuse
    size = Size(LARGE if request.param == "large" else 1, decorate)
    lw.set_num_threads(2)
    yield size
    assert any(function.plans for function in size.functions) == is_lazy
