"""The examples of custom operators, built outside the tree against the installed package."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw
from lanewise import _native
from support import assert_same_bits, random_values, run_python

EXAMPLES = Path(__file__).parents[2] / "examples"
CMAKE = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def build(source, folder):
    package = run(sys.executable, "-m", "lanewise", "cmake-dir")
    run(CMAKE, "-S", source, "-B", folder, f"-Dlanewise_DIR={package}")
    run(CMAKE, "--build", folder)
    return folder


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    path = build(EXAMPLES / "plugin", tmp_path_factory.mktemp("plugin")) / "libexample_ops.so"
    lw.load_library(path)
    return path


def test_python_operator():
    assert run(sys.executable, EXAMPLES / "python_operator.py").splitlines() == [
        "[TensorDesc((6,), 'float32')]",
        "[1 1 2 2 3 3]",
        "[TensorDesc((None,), 'int32'), TensorDesc((None,), 'int64')]",
        "[1 2 3] [1 1 3]",
    ]


def test_host_runtime(tmp_path):
    assert run(build(EXAMPLES / "host_runtime", tmp_path) / "host_runtime").splitlines() == [
        "any image gives int32 (3, ?, ?)",
        "planes[2, 0, 1] = 5, from 3 tasks on the host's threads",
    ]


def test_use_plugin(plugin):
    lines = run(sys.executable, EXAMPLES / "plugin" / "use_plugin.py", plugin).splitlines()
    assert (lines[0], lines[-1]) == ("[TensorDesc((None, 640), 'float32')]", "[ 1.  3.  6. 10.]")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (1, 1), (2, 5), (3, 3), (301, 203)])
def test_stencil_and_prefix_sum(plugin, shape, threads):
    lw.set_num_threads(threads)
    # Small integers keep every sum exact.
    x = random_values(shape[::-1], "i1").astype("f4").T
    weights = np.arange(9.0).reshape(3, 3)
    expected = x.copy()
    if min(shape) >= 3:
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3))
        expected[1:-1, 1:-1] = (windows * weights).sum((2, 3))
    stencil = lw.Primitive("Stencil3x3", {"weights": list(weights.flat)})
    assert_same_bits(stencil(x), expected)
    assert_same_bits(lw.Primitive("PrefixSum")(x), np.cumsum(x).reshape(shape))
    assert_same_bits(stencil(x, out=x), expected)


def test_a_models_nodes_may_be_the_plug_ins(plugin):
    from models.building import model, node

    nodes = [
        node("Abs", "x", "a"),
        node("Stencil3x3", "a", "b", domain="example", weights=[1.0] * 9),
        node("PrefixSum", "b", domain="example"),
    ]
    expected = np.float32([[1, 2, 3], [4, 13, 14], [15, 16, 17]])
    assert_same_bits(model(nodes)(-np.ones((3, 3), "f4")), expected)


def test_a_plug_ins_errors_reach_python(plugin):
    lw.load_library(plugin)  # Harmless the second time.
    image = np.ones((3, 3), "f4")
    with pytest.raises(ValueError, match="a sequence for attribute weights, got no attributes"):
        lw.Primitive("Stencil3x3")(image)
    with pytest.raises(TypeError, match="a sequence for attribute weights, got a string"):
        lw.Primitive("Stencil3x3", {"weights": "sobel"}).infer(image)
    with pytest.raises(TypeError, match="expected one float32 input"):
        lw.Primitive("PrefixSum")([1])


def test_a_plug_in_registers_all_or_nothing(plugin):
    code = f"""
    class Mine(lw.KernelInterface):
        def infer(self, inputs, primitive):
            return inputs
    lw.register_op("PrefixSum", Mine, provider="example")
    try:
        lw.load_library({str(plugin)!r})
    except ValueError:
        print(lw.Primitive("Stencil3x3").run_compute_function([]))
    lw.load_library({str(plugin)!r}, replace=True)
    print(lw.Primitive("PrefixSum")(np.float32([1, 2])))
    """
    assert run_python(code).splitlines() == ["None", "[1. 3.]"]


def test_a_truncated_plug_in(plugin, tmp_path):
    (tmp_path / "cut.so").write_bytes(plugin.read_bytes()[:5000])
    with pytest.raises(OSError, match="cut short"):
        lw.load_library(tmp_path / "cut.so")


def test_missing_and_foreign_plug_ins(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.so"):
        lw.load_library(tmp_path / "absent.so")
    with pytest.raises(OSError, match="expected a shared library"):
        lw.load_library(__file__)
    with pytest.raises(OSError, match="no entry point lanewise_plugin"):
        lw.load_library(_native.__file__)


@pytest.mark.parametrize(
    ("flags", "change", "built_for"),
    [
        ([], '#undef LANEWISE_VERSION\n#define LANEWISE_VERSION "0.0.1"', "0.0.1 with"),
        (["-D_GLIBCXX_USE_CXX11_ABI=0"], "", r".* with libstdc\+\+ \(old ABI\)"),
    ],
)
def test_mismatched_plug_ins(tmp_path, flags, change, built_for):
    source, library = tmp_path / "other.cpp", tmp_path / "other.so"
    source.write_text(
        f"#include <lanewise/plugin.h>\n{change}\nLANEWISE_PLUGIN(ops) {{ throw 1; }}"
    )
    headers = Path(_native.__file__).parent / "include"
    run("c++", "-std=c++17", "-shared", "-fPIC", *flags, "-I", headers, source, "-o", library)
    with pytest.raises(OSError, match=f"expected a plug-in built for .* built for {built_for}"):
        lw.load_library(library)


def test_the_manuals_plug_in(tmp_path):
    page = (EXAMPLES.parent / "docs" / "custom-operators.md").read_text()
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    (tmp_path / "scale.cpp").write_text(blocks["cpp"])
    (tmp_path / "CMakeLists.txt").write_text(blocks["cmake"])
    lw.load_library(build(tmp_path, tmp_path / "out") / "libscale.so")
    assert lw.Primitive("Scale", {"factor": 2})(np.float32([1, 2])).tolist() == [2, 4]
