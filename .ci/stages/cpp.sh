# The C++ tests, on each instruction set and under each checker.

# Arguments: ARCHITECTURE CPU ISA EXCLUDED-SUITES OPTION... The ISA must be the one that the library
# chooses.
emulate() {
  echo "$2, expecting $3"
  timeout 20m "qemu-$1" -cpu "$2" "$(tests_for "$1")" --expect-isa="$3" --isa="$3" --effort=20 \
    --test-suite-exclude="$4" "${@:5}" 2> >(grep -v "TCG doesn't support requested feature" >&2)
}

stage_native() {
  build_tests "$host"
  timeout 20m "$(tests_for "$host")"
}

stage_x86() {
  build_tests x86_64
  # QEMU 7.2 faults on the masked-off lanes of a load beside an unmapped page. Processors do not.
  emulate x86_64 qemu64 scalar process,large,guard-pages
  emulate x86_64 Nehalem sse process,large,guard-pages
  emulate x86_64 Haswell avx2 process,large,guard-pages
}

stage_neon() {
  build_tests aarch64
  emulate aarch64 cortex-a53 neon process,large
  # This one has the dot products.
  emulate aarch64 cortex-a76 neon none --test-suite=bytes --expect-byte-sums
}

stage_avx512() {
  if [[ $host != x86_64 ]]; then
    echo "Skipped: QEMU has no AVX-512, and run-avx512 needs an x86-64 host"
    return
  fi
  build_tests x86_64
  local options=(--expect-isa=avx512 --isa=avx512 --test-suite-exclude=process,large)
  if has_avx512; then
    timeout 20m "$(tests_for x86_64)" "${options[@]}"
    timeout 20m "$(tests_for x86_64)" --isa=avx512 --without-amx --test-suite=bytes
  else
    mkdir -p "$out/guest"
    strip -o "$out/guest/tests" "$(tests_for x86_64)"
    .ci/run-avx512 "$out/guest" tests "${options[@]}" --effort=5 --bochs --no-colors
  fi
}

stage_sanitizers() {
  build sanitizers "$host" lanewise_tests -DLANEWISE_TESTS=ON -DLANEWISE_SANITIZE=ON
  # GCC 12's ASan hangs in a child if another thread was allocating at the fork.
  UBSAN_OPTIONS=print_stacktrace=1 timeout 20m "$out/sanitizers/tests/cpp/lanewise_tests" --effort=30 \
    --test-case-exclude='*after a fork while another thread generates'
}

stage_threads() {
  build threads "$host" lanewise_thread_tests \
    -DLANEWISE_TESTS=ON -DLANEWISE_SANITIZE_THREADS=ON -DLANEWISE_BUILD_ONCE=ON
  # GCC 12's runtime can start no thread after a fork, and needs addresses that are not too random.
  local fixed_addresses=(setarch -R)
  "${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
  TSAN_OPTIONS=halt_on_error=1 timeout 20m "${fixed_addresses[@]}" \
    "$out/threads/tests/cpp/lanewise_thread_tests" --test-suite-exclude=process
}

# With FUZZ_SECONDS, runs for that long from a new seed, and keeps its corpus for the next time.
# Arguments: TARGET RUNS [LIBFUZZER OPTIONS...].
fuzz() {
  local options=(-seed=1 -runs="$2") corpus=$out/fuzz/$1-corpus
  if [[ -v FUZZ_SECONDS ]]; then
    options=(-max_total_time="$FUZZ_SECONDS" -entropic_scale_per_exec_time=1)
  else
    corpus+=-seeded
    rm -rf "$corpus"
  fi
  mkdir -p "$corpus"
  "$out/fuzz/$1" "$corpus" "${@:3}" "${options[@]}" -len_control=0 -timeout=120 -reload=0 \
    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$out/fuzz/"
}

stage_fuzz() {
  use_tools
  build sanitizers "$host" lanewise_private -DLANEWISE_TESTS=ON -DLANEWISE_SANITIZE=ON
  CXX=clang++ cmake -S tests/fuzz -B "$out/fuzz" --log-level=WARNING \
    -DLANEWISE_ARCHIVE="$out/sanitizers/cpp/src/liblanewise_private.a" >/dev/null
  cmake --build "$out/fuzz" -- --quiet
  fuzz lanewise_fuzz 20000 -max_len=256
  python tests/fuzz/model/seeds.py "$out/fuzz/models"
  # Few files are still valid after more than two changes.
  fuzz lanewise_fuzz_model 20000 "$out/fuzz/models" -max_len=4096 -malloc_limit_mb=128 -mutate_depth=2
}

stage_clang() {
  use_tools
  CXX=clang++ build clang "$host" all -DLANEWISE_TESTS=ON -DLANEWISE_PYTHON=ON \
    -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DLANEWISE_BUILD_ONCE=ON \
    -DPython_EXECUTABLE="$out/tools/bin/python" \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)"
  timeout 20m "$out/clang/tests/cpp/lanewise_tests"
  .ci/check-symbols "$out/clang"
}
