# Every way of installing, tried from outside the project.

# Builds and runs an example with pkg-config's flags alone. Arguments: PKG-CONFIG-FOLDER.
run_with_pkg_config() {
  local flags program=$out/pkg-config-example-$$
  export PKG_CONFIG_PATH=$1
  read -ra flags < <(pkg-config --cflags --libs lanewise)
  c++ -std=c++17 examples/cpp/residual_block.cpp "${flags[@]}" -o "$program"
  LD_LIBRARY_PATH=$(pkg-config --variable=libdir lanewise) "$program"
  rm "$program"
}

# Installs into a fresh environment, and uses that from both languages. The model is the one in
# docs/models.md. Arguments: FOLDER SOURCE.
try_install() {
  echo "--- pip install $2"
  python3 -m venv --without-pip "$1"
  pip --python "$1/bin/python" install -q --no-cache-dir "$2"
  cp examples/quickstart.py "$1"
  cp tests/data/scorer.onnx "$1"
  (
    cd "$1" && bin/python quickstart.py &&
      bin/python -c 'import lanewise; assert lanewise.Model("scorer.onnx")([[1, 2]]).sum() == 4.5'
  )
  run_example installs-example -Dlanewise_DIR="$("$1/bin/python" -m lanewise cmake-dir)"
}

# A package that scikit-build-core builds finds ours with no hint. Arguments: FOLDER WHEEL.
try_dependent_package() {
  echo "--- a package that needs lanewise to build"
  cp -r examples/plugin "$1"
  cat >"$1/pyproject.toml" <<END
[build-system]
requires = ["scikit-build-core", "lanewise @ file://$2"]
build-backend = "scikit_build_core.build"

[project]
name = "dependent"
version = "1"

[tool.scikit-build]
search.site-packages = false
END
  CMAKE_ARGS= pip wheel -q --no-deps -w "$1" "$1"
}

stage_installs() (
  use_tools
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  copy_project "$scratch/project"
  git -C "$scratch/project" init -q
  git -C "$scratch/project" add .
  git -C "$scratch/project" -c user.name=ci -c user.email=ci@localhost commit -qm "Test installing"
  python -m build --sdist --no-isolation -o "$scratch" "$scratch/project" >/dev/null

  # pip's folders have random names. Leave them out of the compiler's command lines, so that these
  # builds take their objects from ccache.
  export TMPDIR=$scratch CCACHE_BASEDIR=$scratch
  CMAKE_ARGS="-DLANEWISE_WERROR=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"
  CMAKE_ARGS+=" -Dpybind11_DIR=$(python -m pybind11 --cmakedir)"
  CMAKE_ARGS+=" -DPython_NumPy_INCLUDE_DIR=$(python -c 'import numpy; print(numpy.get_include())')"
  export CMAKE_ARGS
  try_install "$scratch/from-sdist" "$scratch"/*.tar.gz
  try_install "$scratch/from-git" "git+file://$scratch/project"
  pip wheel -q --no-deps --no-cache-dir -w "$scratch" "$scratch"/*.tar.gz
  try_install "$scratch/from-wheel" "$scratch"/*.whl
  run_with_pkg_config "$("$scratch/from-wheel/bin/python" -m lanewise pkgconfig-dir)"
  try_dependent_package "$scratch/dependent" "$scratch"/*.whl

  bytes=$(stat -c %s "$scratch"/*.whl)
  echo "The wheel has $bytes bytes"
  ((bytes <= 5000000)) || fail "expected a wheel of at most 5 MB"
)

stage_package() {
  local shared prefix=$out/prefix
  for shared in ON OFF; do
    echo "--- BUILD_SHARED_LIBS=$shared"
    build "package-$shared" "$host" lanewise -DBUILD_SHARED_LIBS="$shared" \
      -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_DISABLE_FIND_PACKAGE_{Python,Python3,pybind11}=ON
    rm -rf "$prefix"
    cmake --install "$out/package-$shared" --prefix "$prefix" >/dev/null
    run_example package-example -DCMAKE_PREFIX_PATH="$prefix"
    run_with_pkg_config "$prefix/lib/pkgconfig"
  done
  [[ -f $prefix/lib/liblanewise.a && ! -e $prefix/lib/liblanewise.so ]] ||
    fail "expected a static library alone in $prefix/lib"

  echo "--- add_subdirectory"
  run_example package-example -DLANEWISE_SOURCE="$PWD" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_CXX_FLAGS= -DLANEWISE_WERROR=ON
}
