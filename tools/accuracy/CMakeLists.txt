# The accuracy sweep: a project of its own, outside the default build. See docs/accuracy.md.
cmake_minimum_required(VERSION 3.20...4.0)
project(lanewise_accuracy LANGUAGES CXX)

# Nothing of the library is built: it is here for the flags of its micro-kernels.
add_subdirectory(../.. lanewise EXCLUDE_FROM_ALL)

add_executable(accuracy main.cpp exact_cases.cpp report.cpp sample.cpp sweep.cpp)
lanewise_compile_options(accuracy)

foreach(isa scalar sse avx2 avx512 neon)
  if(TARGET lanewise_${isa})
    add_library(loops_${isa} OBJECT loops.cpp)
    lanewise_compile_options(loops_${isa})
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS)
      get_target_property(value lanewise_${isa} ${property})
      set_property(TARGET loops_${isa} PROPERTY ${property} "${value}")
    endforeach()
    target_link_libraries(accuracy PRIVATE loops_${isa})
  endif()
endforeach()

# Lets the compiler vectorise the reference and the comparison. No result is rounded differently.
set(sweep_flags -fno-math-errno -fno-trapping-math)
if(TARGET lanewise_avx2)
  list(APPEND sweep_flags -march=native)
endif()
set_source_files_properties(sweep.cpp PROPERTIES COMPILE_OPTIONS "${sweep_flags}")
