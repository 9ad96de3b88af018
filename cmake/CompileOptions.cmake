# What every target of ours is compiled with.
function(lanewise_compile_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17
    CXX_STANDARD_REQUIRED ON
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD OFF)
  target_include_directories(${target} PRIVATE
    ${lanewise_SOURCE_DIR}/cpp/include ${lanewise_SOURCE_DIR}/cpp/src)
  # A contracted a * b + c rounds once, and would no longer give NumPy's bits.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${LANEWISE_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # It cannot tell that the spare slots of a PerAxis, left unset for speed, are never read.
    target_compile_options(${target} PRIVATE -Wno-maybe-uninitialized)
  endif()
  if(LANEWISE_SANITIZE)
    lanewise_sanitize(${target})
  elseif(LANEWISE_SANITIZE_THREADS AND NOT target MATCHES "^lanewise_(scalar|sse|avx.*|neon)$")
    # Micro-kernels hold no state, so they stay as the release build has them.
    target_compile_options(${target} PRIVATE -fsanitize=thread -O0 -g1)
  endif()
endfunction()

# Micro-kernels are slow to instrument, so one ISA of each architecture stands for the rest.
# So are the tests, which are not what is being checked.
function(lanewise_sanitize target)
  if(target MATCHES "^lanewise_(avx2|neon)$")
    # These checks would keep every inlined lambda's captures in memory.
    set(options -O1 -fno-sanitize-address-use-after-scope
      -fno-sanitize=null,alignment,object-size,pointer-overflow)
  elseif(target MATCHES "^lanewise_(scalar|sse|avx512|test_objects)$")
    return()
  else()
    set(options -O0 -g1)
  endif()
  target_compile_options(${target} PRIVATE
    -fsanitize=address,undefined -fno-sanitize-recover=all ${options})
endfunction()

if(LANEWISE_SANITIZE)
  add_link_options(-fsanitize=address,undefined)
elseif(LANEWISE_SANITIZE_THREADS)
  add_link_options(-fsanitize=thread)
endif()
