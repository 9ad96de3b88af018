# The libFuzzer targets: a project of their own, since they need Clang. `.ci/run fuzz` builds them.
cmake_minimum_required(VERSION 3.20...4.0)
project(lanewise_fuzz LANGUAGES CXX)

# Micro-kernels are slow to compile, so they come from another build. The linker takes only them and
# graph/ from this archive, since the objects below define the rest.
set(LANEWISE_ARCHIVE "" CACHE FILEPATH "liblanewise_private.a, from a build of the same sources")

set(CMAKE_CXX_STANDARD 17)
set(root ${PROJECT_SOURCE_DIR}/../..)
cmake_path(GET LANEWISE_ARCHIVE PARENT_PATH generated)
include_directories(${root}/cpp/include ${root}/cpp/src ${root}/tests/cpp ${generated})
add_compile_options(-O1 -gline-tables-only -ffp-contract=off -Wall -Wextra -Werror)
# Lets ccache keep what is compiled with a precompiled header.
add_compile_options("SHELL:-Xclang -fno-pch-timestamp")

list(APPEND folders core kernels runtime registry ops)
list(TRANSFORM folders REPLACE ".+" "${root}/cpp/src/\\0/*.cpp")
file(GLOB_RECURSE baseline_sources CONFIGURE_DEPENDS ${folders})
add_library(baseline OBJECT ${baseline_sources})
# Tracing comparisons would cost most of the time, and the draws already favour the edges.
set(checks
  -fsanitize=address,signed-integer-overflow,shift,integer-divide-by-zero,bounds,pointer-overflow
  -fsanitize=float-cast-overflow,fuzzer-no-link -fno-sanitize-coverage=trace-cmp
  -fno-sanitize-recover=all)
target_compile_options(baseline PRIVATE ${checks})
target_precompile_headers(baseline PRIVATE
  <algorithm> <cmath> <functional> <memory> <optional> <string> <unordered_map> <vector>)

list(APPEND support array numbers op_reference random reference)
list(TRANSFORM support REPLACE ".+" "${root}/tests/cpp/support/\\0.cpp")
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lanewise_fuzz ${sources} ${support})
target_compile_definitions(lanewise_fuzz PRIVATE LANEWISE_FUZZING)
target_precompile_headers(lanewise_fuzz PRIVATE <algorithm> <cmath> <deque> <lanewise/lanewise.h>)
target_link_libraries(lanewise_fuzz PRIVATE baseline ${LANEWISE_ARCHIVE} ${CMAKE_DL_LIBS})
target_link_options(lanewise_fuzz PRIVATE -fsanitize=fuzzer,address,undefined)

# Private names are unique within each of these two groups, so their files can share a compilation.
file(GLOB_RECURSE reader_sources CONFIGURE_DEPENDS ${root}/cpp/src/model/*.cpp)
set(lowering_sources ${reader_sources})
list(FILTER lowering_sources INCLUDE REGEX "/model/onnx/(ops|rewrites)/")
list(REMOVE_ITEM reader_sources ${lowering_sources})
foreach(group reader lowering)
  add_library(${group} OBJECT ${${group}_sources})
  target_compile_options(${group} PRIVATE ${checks})
  set_target_properties(${group} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS model/*.cpp)
add_executable(lanewise_fuzz_model ${sources})
target_link_libraries(lanewise_fuzz_model PRIVATE
  reader lowering baseline ${LANEWISE_ARCHIVE} ${CMAKE_DL_LIBS})
target_link_options(lanewise_fuzz_model PRIVATE -fsanitize=fuzzer,address,undefined
  "LINKER:--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t,--wrap=mmap")
