"""Putting work off changes nothing that the body, or any other code, can see."""

import ctypes
import os
import signal
import sys
import threading
import time
import traceback

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, Watched, strict
from support import run_python


def _zero_through_its_address(array):
    ctypes.memset(array.ctypes.data, 0, array.nbytes)


ZEROING = {
    "slice": lambda a: a.__setitem__(slice(None), 0),
    "fill": lambda a: a.fill(0),
    "operator": lambda a: np.multiply(a, 0, out=a),
    "flat": lambda a: a.flat.__setitem__(slice(None), 0),
    "put": lambda a: np.put(a, np.arange(a.size), 0),
    "another type": lambda a: np.copyto(a.view(np.uint8), 0),
    "buffer": lambda a: memoryview(a).cast("B").__setitem__(slice(None), bytes(a.nbytes)),
    "address": _zero_through_its_address,
}


@pytest.mark.parametrize("zero", ZEROING.values(), ids=ZEROING)
@pytest.mark.parametrize("is_small", [True, False])
def test_a_captured_array_is_read_before_it_is_overwritten(each, zero, is_small):
    total = np.float32([10]) if is_small else each.array(10, 10)

    @each.fuse
    def f(x):
        y = x + total
        zero(total)
        return y, x + total

    before, after = f(each.array(1, 3))
    each.check(before, 11, 13)
    each.check(after, 1, 3)


def test_a_bytearray_under_an_argument_is_overwritten(each):
    data = bytearray(each.array(1, 3).tobytes())

    @each.fuse
    def f(x):
        y = x * 2
        data[:] = bytes(len(data))
        return y

    each.check(f(np.frombuffer(data, np.float32)), 2, 6)


def test_an_argument_has_another_name(each):
    g = each.array(1, 3)

    @each.fuse
    def read_then_zero(x):
        y = x * 2
        g[:] = 0
        return y

    @each.fuse
    def write_then_read(x):
        x += 5
        return g * 2, g[1], float(g.max())

    each.check(read_then_zero(g), 2, 6)
    doubled, item, peak = write_then_read(g)
    each.check(doubled, 10, 10)
    assert item == peak == 5


def test_overlapping_arguments(each):
    def f(a, b):
        a += b
        return b * 2

    ours, theirs = each.array(1, 3, 4), each.array(1, 3, 4)
    np.testing.assert_array_equal(each.fuse(f)(ours[1:], ours[:-1]), f(theirs[1:], theirs[:-1]))
    np.testing.assert_array_equal(ours, theirs)


def test_a_vector_is_assigned_from_itself_in_numpys_order(each):
    def f(x):
        y = x + 1
        for z in x, y:
            z[::2] = z[: len(z) // 2]
        return y

    ours, theirs = each.array(1, 3, 4, 7, 8, 9), each.array(1, 3, 4, 7, 8, 9)
    np.testing.assert_array_equal(each.fuse(f)(ours), f(theirs))
    np.testing.assert_array_equal(ours, theirs)


def test_two_mappings_of_one_file(each, tmp_path):
    each.array(1, 3).tofile(tmp_path / "values")
    first, second = (np.memmap(tmp_path / "values", np.float32) for _ in range(2))

    @each.fuse
    def f(a, b):
        before = b * 1
        a += 1
        return before, b * 1

    before, after = f(first, second)
    each.check(before, 1, 3)
    each.check(after, 2, 4)


def test_an_error_comes_after_the_writes_before_it(each):
    @each.fuse
    def f(x):
        x += 1
        x + x[1:]
        x += 1

    x = each.array(1, 3, 4)
    with pytest.raises(ValueError, match="could not be broadcast") as raised:
        f(x)
    each.check(x, 2, 4, 5)
    assert traceback.extract_tb(raised.tb)[-1].line == "x + x[1:]"


def test_an_index_is_checked_at_its_line_even_if_unused(each):
    table = np.float32([5, 6, 7])

    @each.fuse
    def f(indices, log):
        table[indices + 1]
        log.append("reached")

    log = []
    f(each.array(0, 1, dtype=np.intp), log)
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        f(each.array(0, 2, dtype=np.intp), log)
    assert log == ["reached"]


def test_code_behind_attributes_and_operators_sees_the_writes(each):
    x = each.array(1, 3)

    class Spy:
        def look(self, *_):
            return float(x[0])

        __add__ = __getitem__ = __getattr__ = __enter__ = __call__ = look
        first = property(look)

        def __bool__(self):
            return bool(x[0] % 2)

        def __iter__(self):
            yield self.look()

        def __exit__(self, *_):
            seen.append(self.look())

        def __format__(self, _):
            return str(self.look())

    @each.fuse
    def f(y, spy):
        for use in (
            lambda: spy + 1,
            lambda: spy[0],
            lambda: spy.anything,
            lambda: spy.first,
            lambda: spy(),
            lambda: [*spy][0],  # noqa: RUF015
            lambda: float(f"{spy}"),
            lambda: 9 if spy else 0,
        ):
            y += 1
            seen.append(use())
        with spy as entered:
            seen.append(entered)
            y += 1

    seen = []
    f(x, Spy())
    assert seen == [2, 3, 4, 5, 6, 7, 8, 9, 9, 10]


def test_a_debugger_may_look_at_every_local(each):
    def f(x):
        y = x + 1
        z = y * 2
        return z - y

    def look(frame, event, _):
        if frame.f_code.co_name != "f":
            return None
        if event == "line":
            seen[frame.f_lineno - first] = {k: np.asarray(v)[0] for k, v in frame.f_locals.items()}
        return look

    seen, first, fused, before = {}, f.__code__.co_firstlineno, each.fuse(f), sys.gettrace()
    sys.settrace(look)
    try:
        result = fused(each.array(1, 3))
    finally:
        sys.settrace(before)
    each.check(result, 2, 4)
    assert seen == {1: {"x": 1}, 2: {"x": 1, "y": 2}, 3: {"x": 1, "y": 2, "z": 4}}


def test_functions_without_source_or_columns():
    code = """
        scope = {"np": np, "TABLE": np.float32([5, 6, 7])}
        exec("def f(x):\\n y = np.zeros(x.shape); y += TABLE[np.asarray(x) % 3]; return y", scope)
        f, x = lw.fuse(scope["f"], fallback=False), np.arange(4)
        print(f(x), f.explain(x).startswith("1 pass"))
    """
    assert run_python(code, env={"PYTHONNODEBUGRANGES": "1"}) == "[5. 6. 7. 5.] True"


def test_another_thread_gets_the_values_of_an_array_that_is_not_computed_yet():
    box, seen = [], []

    def read():
        while not box:
            time.sleep(0.001)
        seen.append(float(np.asarray(box[0]).sum()))

    @Watched
    @lw.fuse
    def f(x):
        box.append(x * 2)
        while not seen:
            pass

    thread = threading.Thread(target=read)
    thread.start()
    f(np.ones(LARGE))
    thread.join()
    assert seen == [2 * LARGE]
    assert len(f.plans) == 1


def test_a_write_is_done_before_a_lock_is_released():
    x, lock, seen = np.zeros(LARGE), threading.Lock(), []

    def read():
        with lock:
            seen.append(x.min())

    @lw.fuse
    def f(x, thread):
        with lock:
            thread.start()
            x += 1
        while not seen:
            pass

    f(x, threading.Thread(target=read))
    assert seen == [1]


@pytest.mark.skipif(os.name != "posix", reason="uses a timer's signal")
def test_ctrl_c_lands_between_passes():
    @strict
    def count_for_ever(x, steps):
        while True:
            x += 1
            steps[0] += 1

    def interrupt(*_):
        raise KeyboardInterrupt

    x, steps = np.zeros(LARGE), [0]
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            count_for_ever(x, steps)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert x.min() == x.max()
    assert x[0] - steps[0] in (0, 1)
