find_package(Threads REQUIRED)

# Replaces a list of sources with one file that includes them all, unless a tool wants each of them.
# Most of their time goes to the same templates. No two may then define the same private name.
function(lanewise_compile_as_one sources)
  if(CMAKE_EXPORT_COMPILE_COMMANDS)
    return()
  endif()
  list(TRANSFORM ${sources} REPLACE "^.*/cpp/src/(.+)$" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" includes ${lines})
  file(CONFIGURE OUTPUT ${sources}.cpp CONTENT "${includes}")
  set(${sources} ${CMAKE_CURRENT_BINARY_DIR}/${sources}.cpp PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE baseline_sources CONFIGURE_DEPENDS kernels/*.cpp runtime/*.cpp graph/*.cpp)
# Each file of a family of operators defines a function of its own name.
file(GLOB families CONFIGURE_DEPENDS ops/*_ops.cpp)
list(TRANSFORM families REPLACE "^.*/(.+)\\.cpp$" " X(\\1)")
string(JOIN "" families ${families})
file(CONFIGURE OUTPUT families.h CONTENT "#define LANEWISE_FAMILIES(X)${families}\n")
foreach(folder core registry ops)
  file(GLOB_RECURSE ${folder}_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER ${folder}_sources EXCLUDE REGEX "/src/ops/[^/]+$")
  lanewise_compile_as_one(${folder}_sources)
  list(APPEND baseline_sources ${${folder}_sources})
endforeach()

# Planning runs once for each signature, and compiled as the rest is it would take a fifth of the
# build. So it is optimised for size, and so are the families' rules and lowerings.
file(GLOB_RECURSE planning_sources CONFIGURE_DEPENDS graph/*.cpp)
list(FILTER planning_sources EXCLUDE REGEX "/(aliasing|constant_tensor|region|tiled_pass)\\.cpp$")
list(REMOVE_ITEM baseline_sources ${planning_sources})
lanewise_compile_as_one(planning_sources)
file(GLOB family_sources CONFIGURE_DEPENDS ops/*.cpp)
lanewise_compile_as_one(family_sources)
file(GLOB_RECURSE model_sources CONFIGURE_DEPENDS model/*.cpp)
set(lowering_sources ${model_sources})
list(FILTER lowering_sources INCLUDE REGEX "/model/onnx/(ops|rewrites)/")
list(REMOVE_ITEM model_sources ${lowering_sources})
lanewise_compile_as_one(model_sources)
lanewise_compile_as_one(lowering_sources)
list(APPEND planning_sources ${family_sources} ${model_sources} ${lowering_sources})

# The recorder has a simd/ of its own, and so is a file of its own.
file(GLOB_RECURSE jit_sources CONFIGURE_DEPENDS jit/*.cpp)
list(FILTER jit_sources EXCLUDE REGEX "/jit/record/")
lanewise_compile_as_one(jit_sources)
list(APPEND baseline_sources ${jit_sources})
list(APPEND planning_sources jit/record/record.cpp)

add_library(lanewise_baseline OBJECT ${planning_sources} ${baseline_sources})
lanewise_compile_options(lanewise_baseline)
target_compile_definitions(lanewise_baseline PRIVATE LANEWISE_BUILDING)
target_include_directories(lanewise_baseline PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Calls between our own exported functions need not go through the PLT, and may be inlined.
target_compile_options(lanewise_baseline PRIVATE
  $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
if(NOT LANEWISE_SANITIZE AND NOT LANEWISE_SANITIZE_THREADS)
  set_source_files_properties(${planning_sources} PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release>:-Os> SKIP_PRECOMPILE_HEADERS ON)
endif()
if(LANEWISE_BUILD_ONCE)
  target_precompile_headers(lanewise_baseline PRIVATE
    <algorithm> <atomic> <functional> <memory> <mutex> <optional> <unordered_map>
    <core/errors.h> <lanewise/icpp_kernel.h>)
endif()
set(objects $<TARGET_OBJECTS:lanewise_baseline>)

# Compiles every micro-kernel for one ISA, with the flags that follow its name.
file(GLOB_RECURSE ukernel_sources CONFIGURE_DEPENDS ukernels/*.cpp)
macro(lanewise_add_isa isa)
  add_library(lanewise_${isa} OBJECT ${ukernel_sources})
  lanewise_compile_options(lanewise_${isa})
  string(TOUPPER ${isa} target)
  target_compile_definitions(lanewise_${isa} PRIVATE LANEWISE_TARGET_${target})
  # In every kind of build. Unoptimised, they would emit copies of the standard library's inline
  # functions in their own instructions, which the linker could give to baseline code.
  target_compile_options(lanewise_${isa} PRIVATE $<$<NOT:$<CONFIG:Release>>:-O3>)
  # The loops are vectorised and specialised by hand; the compiler's own versions only add bulk.
  target_compile_options(lanewise_${isa} PRIVATE
    ${ARGN} -fwrapv -fno-math-errno -fno-exceptions -fno-tree-vectorize
    $<$<CXX_COMPILER_ID:GNU>:-fno-unswitch-loops>)
  list(APPEND objects $<TARGET_OBJECTS:lanewise_${isa}>)
endmacro()

# Only a fallback: every x86-64 processor of the last 15 years and every AArch64 one has better.
lanewise_add_isa(scalar -O1)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  # GCC's generic tuning splits unaligned 256-bit moves, for processors older than AVX2.
  set(avx2_flags -mavx2 -mfma -mf16c -mtune=skylake)
  lanewise_add_isa(sse -msse4.1)
  lanewise_add_isa(avx2 ${avx2_flags})
  # GCC 12 warns of the undefined vectors inside its own AVX-512 intrinsics.
  lanewise_add_isa(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  # GCC notes an old change of calling convention, which no private function can meet.
  lanewise_add_isa(neon -Wno-psabi)
  target_compile_options(lanewise_scalar PRIVATE -Wno-psabi)
endif()

add_library(lanewise ${objects})
add_library(lanewise::lanewise ALIAS lanewise)
target_compile_features(lanewise PUBLIC cxx_std_17)
target_include_directories(lanewise PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(lanewise PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The pool's threads outlive any dlclose, so their code must too.
if(BUILD_SHARED_LIBS)
  target_link_options(lanewise PRIVATE
    "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete;LINKER:-Bsymbolic-functions>")
else()
  target_link_options(lanewise INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")
  # Only Windows marks a static library's symbols differently.
  target_compile_definitions(lanewise INTERFACE $<$<PLATFORM_ID:Windows>:LANEWISE_STATIC>)
  target_compile_definitions(lanewise_baseline PRIVATE $<$<PLATFORM_ID:Windows>:LANEWISE_STATIC>)
endif()

# The same objects with nothing hidden, for tests of private parts.
add_library(lanewise_private STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(lanewise_private PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
