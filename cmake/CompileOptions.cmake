# What every target of ours is compiled with.
function(lanewise_compile_options target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17
    CXX_STANDARD_REQUIRED ON
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PRIVATE
    ${lanewise_SOURCE_DIR}/cpp/include ${lanewise_SOURCE_DIR}/cpp/src)
  # A contracted a * b + c rounds once, and would no longer give NumPy's bits.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${LANEWISE_WERROR}>:-Werror>)
endfunction()
