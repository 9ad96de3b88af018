"""Each line of idioms.txt gives NumPy's result and fuses, unless it is marked."""

import re
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import assert_matches, eager_to_fuse, steps_in, strict
from fusion.generated.program import data

PATH = Path(__file__).with_name("idioms.txt")
LINES = {
    number: line
    for number, line in enumerate(PATH.read_text().splitlines(), 1)
    if line and not line.startswith("#")
}


def arguments(seed):
    rng = np.random.default_rng(seed)
    shapes = {"x": (37, 24), "y": (37, 24), "w": (24,), "boxes": (37, 4)}
    return {
        **{k: data(v, "f4", "quarters", rng.integers(99)) for k, v in shapes.items()},
        "image": rng.integers(0, 256, (18, 20, 3), np.uint8),
        "labels": rng.integers(0, 24, 37),
        "mask": rng.random((37, 24)) < 0.6,
        "pcm": rng.integers(-(2**15), 2**15, 400, np.int16),
        "s": np.float32(1.25 + seed),
    }


def function_of(number, body):
    """Compile `body` so that a traceback gives its line in idioms.txt."""
    *statements, result = body.split("; ")
    source = f"def f({', '.join(arguments(0))}): {'; '.join([*statements, f'return {result}'])}"
    scope = {"np": np, "lw": lw, "TABLE": data((256,), "f4", "quarters", 0), "__name__": "idioms"}
    exec(compile("\n" * (number - 1) + source, PATH, "exec"), scope)
    return scope["f"]


@pytest.mark.filterwarnings("ignore:numpy.fix is deprecated", "ignore:Setting the shape")
@pytest.mark.parametrize("number", LINES)
def test_idiom(number):
    may_interrupt, is_inexact, body = re.fullmatch(r"(\??)(~?) ?(.*)", LINES[number]).groups()
    function = function_of(number, body)
    fused = eager_to_fuse(function) if may_interrupt else strict(function)
    for seed in range(2):
        with np.errstate(all="ignore"):
            assert_matches(
                fused(**arguments(seed)), function(**arguments(seed)), 8 * len(is_inexact)
            )
    if not may_interrupt:
        assert steps_in(fused, **arguments(0)) == []
