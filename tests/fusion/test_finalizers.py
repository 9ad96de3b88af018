"""Code that runs as an object dies finds the earlier lines done, and the later ones not."""

import weakref

import numpy as np
import pytest

import lanewise as lw


class Lease:
    def __init__(self, array):
        self.array = array

    def __del__(self):
        self.array[:] = 0


class SlottedLease:
    __slots__ = ("array",)
    __init__, __del__ = Lease.__init__, Lease.__del__


class Watched:
    def __init__(self, array):
        weakref.finalize(self, array.fill, 0)


def started_generator(array):
    def clearing():
        try:
            yield
        finally:
            array[:] = 0

    generator = clearing()
    next(generator)
    return generator


@pytest.mark.parametrize("make", [Lease, SlottedLease, Watched, started_generator])
def test_a_finalizer_runs_between_the_lines_around_it(make):
    def doubled(x):
        _lease = make(x)
        return x * 2

    def body(x):
        lease = make(x)
        before = x + 1
        del lease
        after = x + 5
        x += 3
        return before, after, doubled(x), x - 1

    results = lw.fuse(body)(np.ones(1 << 16))
    assert [set(each.tolist()) for each in results] == [{2}, {5}, {6}, {-1}]


def test_a_living_object_with_a_finalizer_does_not_interrupt_fusion():
    lease = Lease(np.ones(1 << 16))
    assert (
        lw.fuse(lambda x: x * lease.array + lease.array)
        .explain(lease.array + 1)
        .startswith("1 pass")
    )
