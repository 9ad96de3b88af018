"""What a type checker sees of a fused function."""

import subprocess
import sys

from support.optional import require

# Under --strict, an ignore that is not needed is an error too.
PROGRAM = """
from typing_extensions import assert_type
import lanewise as lw

@lw.fuse
def scale(x: float, *, gain: int = 2) -> bytes: ...

@lw.fuse(fallback=True)
def lenient(x: float) -> bytes: ...

class Layer:
    @lw.fuse
    def forward(self, x: float) -> bytes: ...
    @classmethod
    @lw.fuse
    def shift(cls, x: float) -> bytes: ...
    @staticmethod
    @lw.fuse
    def negate(x: float) -> bytes: ...

assert_type(scale(1.0, gain=3), bytes)
assert_type(scale(1.0, out=b""), bytes)
assert_type(lenient(1.0), bytes)
assert_type(scale.__wrapped__(1.0), bytes)
assert_type(Layer().forward(1.0), bytes)
assert_type(Layer.forward(Layer(), 1.0), bytes)
assert_type(Layer().shift(1.0), bytes)
assert_type(Layer.shift(1.0), bytes)
assert_type(Layer.negate(1.0), bytes)
assert_type(scale.explain(1.0), str)
assert_type(Layer().forward.explain(1.0), str)
scale.clear_cache()

scale("a")  # type: ignore[call-overload]
scale(1.0, 3)  # type: ignore[call-overload]
lenient()  # type: ignore[call-overload]
scale.explain(1.0, bias=1)  # type: ignore[call-overload]
Layer().forward("a")  # type: ignore[call-overload]
"""


def test_mypy_checks_the_parameters_and_knows_the_result(tmp_path):
    require("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--disable-error-code=empty-body"]
    done = subprocess.run([*command, "program.py"], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
