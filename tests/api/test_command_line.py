"""`python -m lanewise`, the C++ package that it points to, and the benchmarks."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import lanewise as lw
from lanewise import _selfbench

ROOT = Path(__file__).parents[2]

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(outside CXX)
find_package(lanewise REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE lanewise::lanewise)
"""

MAIN = """
#include <lanewise/lanewise.h>

#include <cstdio>

int main() {
  using namespace lanewise;
  unsigned char mask[] = {1, 0, 9}, first[] = {1, 2, 3}, second[] = {7, 8, 9};
  const TensorInfo info({3}, DataType::U8);
  Tensor c(info), x(info), y(info), out;
  c.import_memory(mask, 3);
  x.import_memory(first, 3);
  y.import_memory(second, 3);
  NESelect select;
  select.configure(&c, &x, &y, &out);
  out.allocate();
  select.run();
  std::printf("%d %d %d", out.buffer()[0], out.buffer()[1], out.buffer()[2]);
}
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def test_info():
    env = os.environ | {"LANEWISE_ISA": "scalar", "LANEWISE_NUM_THREADS": "3"}
    lines = output_of(sys.executable, "-m", "lanewise", "info", env=env).splitlines()
    facts = {name: value.split()[0] for name, value in (line.split(":", 1) for line in lines)}
    assert (facts["lanewise"], facts["isa"], facts["threads"]) == (lw.__version__, "scalar", "3")
    assert (facts["environment"], facts["built with"]) in [
        ("LANEWISE_NUM_THREADS=3", compiler) for compiler in ("GCC", "Clang")
    ]
    assert facts["formulas"] == "one"  # The scalar ISA has one loop for each operator.
    assert {"cpu", "cache limit", "python", "numpy", "ml_dtypes", "location"} <= facts.keys()


def test_no_command_prints_the_usage():
    done = subprocess.run([sys.executable, "-m", "lanewise"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "cmake-dir" in done.stderr


def test_bench_checks_every_job(capsys):
    assert _selfbench.main(seconds=0) == 0
    assert "Every result equals NumPy's" in capsys.readouterr().out


def test_bench_reports_a_wrong_result(capsys, monkeypatch):
    monkeypatch.setattr(_selfbench, "_JOBS", [("select", _selfbench._select, (4, 16))])
    monkeypatch.setattr(lw, "select", lambda cond, x, y: x)
    assert _selfbench.main(seconds=0) == 1
    assert "MISMATCH" in capsys.readouterr().out


def test_an_outside_cmake_project_builds_against_the_package(tmp_path):
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
    package = output_of(sys.executable, "-m", "lanewise", "cmake-dir")
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_LISTS)
    (tmp_path / "main.cpp").write_text(MAIN)
    output_of(cmake, "-S", ".", "-B", "build", f"-Dlanewise_DIR={package}", cwd=tmp_path)
    output_of(cmake, "--build", "build", cwd=tmp_path)
    assert output_of(tmp_path / "build" / "outside") == "1 8 3"


@pytest.mark.skipif(not (ROOT / "benchmarks").is_dir(), reason="needs the repository")
def test_the_benchmarks_check_their_results():
    options = ["--check", "--peers", "none", "--only", "tiny|add_mul_add int8|HWC to CHW"]
    assert output_of(sys.executable, "-m", "benchmarks", *options, cwd=ROOT) == (
        "Every result is correct"
    )
