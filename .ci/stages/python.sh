# The Python tests: all of them here, and those of .ci/quick-tests elsewhere.

readonly quick_test_packages=(hypothesis ml_dtypes pytest)
# Fusion rewrites bytecode, which differs between versions of Python.
readonly bytecode_tests=(tests/fusion/test_{instrument,laziness,like_python,state}.py
  tests/fusion/generated/test_stateful_functions.py)

# Arguments: PYTHON [PYTEST OPTIONS...].
run_quick_tests() {
  timeout 20m "$1" -m lanewise info
  timeout 20m "$1" -m pytest -q -p no:cacheprovider @.ci/quick-tests "${@:2}"
}

stage_python() {
  local command copy=$out/checkout
  command=$(sed -n '/^```sh$/,/^```$/p' README.md | grep -E '^python3 -m venv .* -m pytest$') ||
    fail "README.md has no test command in a sh block"
  copy_project "$copy"
  echo "$command"
  # Without its precompiled header, the library's objects come from ccache.
  (cd "$copy" && CCACHE_BASEDIR=$copy timeout 40m \
    env CMAKE_ARGS="-DLANEWISE_WERROR=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON" bash -c "$command")
  # Then the tests that skipped for want of a library. pip reads the installed package's extras.
  "$copy/.venv/bin/pip" install -q --no-compile "lanewise[ecosystem,docs]"
  (cd "$copy" && LANEWISE_NO_SKIPS=1 PYTHONDONTWRITEBYTECODE= timeout 20m .venv/bin/python -m pytest \
    tests/interop tests/api/test_python_api.py)
}

stage_python_neon() {
  if [[ $host == aarch64 ]]; then
    echo "Skipped: the python stage runs on NEON itself"
    return
  fi
  use_tools
  local guest=$out/aarch64-guest
  fetch_aarch64_python "$guest"
  # Through ccache, the second build takes the library's objects from the first.
  build aarch64 aarch64 lanewise -DLANEWISE_TESTS=ON
  build aarch64-python aarch64 _native -DLANEWISE_PYTHON=ON -DLANEWISE_BUILD_ONCE=ON \
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DPython_EXECUTABLE="$out/tools/bin/python" \
    -DPython_INCLUDE_DIR="$guest/root/usr/include/python3.11" \
    -DPython_NumPy_INCLUDE_DIR="$guest/site/numpy/_core/include" \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" -DPYBIND11_USE_CROSSCOMPILING=ON \
    -DPYTHON_MODULE_EXTENSION=.so -DPYTHON_MODULE_DEBUG_POSTFIX= -DPYTHON_IS_DEBUG=OFF
  copy_project "$guest/project"
  rm -rf "$guest/site/lanewise"
  mv "$guest/project/python/lanewise" "$guest/site"
  cmake --install "$out/aarch64-python" --prefix "$guest/site/lanewise" >/dev/null
  "$guest/python" -c 'import lanewise; assert lanewise.get_isa() == "neon"'
  run_quick_tests "$guest/python"
}

stage_manylinux() {
  local version folder pythons=()
  for version in python=3.10 'python=3.14=*_cp314' python-freethreading=3.14; do
    folder=$out/pythons/${version//[^a-z0-9]/}
    [[ -d $folder ]] || micromamba create -q -y -p "$folder" -c conda-forge "$version" pip
    pythons+=("$folder/bin/python")
  done
  rm -rf "$out/wheels"
  CMAKE_ARGS=-DLANEWISE_WERROR=ON SKBUILD_BUILD_DIR='build-ci/{wheel_tag}' \
    .ci/build-manylinux "$out/wheels" "${pythons[@]}"
  local python
  for python in "${pythons[@]}"; do
    "$python" -m pip install -q "${quick_test_packages[@]}" cmake
    "$python" -m pip install -q --force-reinstall --no-deps --no-index -f "$out/wheels" lanewise
    "$python" examples/quickstart.py
    run_quick_tests "$python" "${bytecode_tests[@]}"
  done
  # The system's compiler is not the wheel's, as it will not be a user's.
  run_example manylinux-example -Dlanewise_DIR="$("$python" -m lanewise cmake-dir)"
  "$python" -m pytest -q -p no:cacheprovider tests/primitives/test_operator_examples.py
}
