# Builds that several stages use. Each is two folders below its sources, so that ccache sees the
# same relative paths in all of them.

# Arguments: NAME ARCHITECTURE [CMAKE OPTIONS...].
configure() {
  local options=("${@:3}")
  [[ $2 == "$host" ]] || options+=(--toolchain cmake/DebianCross.cmake "-DCMAKE_SYSTEM_PROCESSOR=$2")
  cmake -S . -B "$out/$1" --log-level=WARNING -DLANEWISE_WERROR=ON "${options[@]}" >/dev/null
}

# Arguments: NAME ARCHITECTURE TARGET [CMAKE OPTIONS...]. Stages that share a build take turns.
build() {
  (
    flock 9
    configure "$1" "$2" "${@:4}"
    cmake --build "$out/$1" --target "$3" -- --quiet -k 0
  ) 9>"$out/$1.lock"
}

# The tests for an architecture, linked statically so that any emulator can run them.
build_tests() { build "$1" "$1" lanewise_tests_static -DLANEWISE_TESTS=ON; }

tests_for() { echo "$out/$1/tests/cpp/lanewise_tests_static"; }

# Copies the project as git sees it, with changes that are not yet committed. Arguments: FOLDER.
copy_project() {
  rm -rf "$1"
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar -c --null --ignore-failed-read -T - | tar -x -C "$1"
}

# Builds and runs examples/cpp as a project of its own. Arguments: NAME [CMAKE OPTIONS...].
run_example() {
  rm -rf "${out:?}/$1"
  cmake -S examples/cpp -B "$out/$1" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror" "${@:2}" >/dev/null
  cmake --build "$out/$1" -- --quiet
  ctest --test-dir "$out/$1" --output-on-failure --no-tests=error
}
