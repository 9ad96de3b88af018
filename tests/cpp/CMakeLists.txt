find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(acl_data ${PROJECT_SOURCE_DIR}/tests/data/acl)
add_custom_command(OUTPUT acl_vectors.cpp
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/embed_acl_vectors.py ${acl_data}
    acl_vectors.cpp
  DEPENDS embed_acl_vectors.py ${acl_data}/vectors.json ${acl_data}/vectors.npz)

# The loops are in support/. Optimising the rest would cost far more time than it saves.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
list(APPEND test_sources main.cpp ${CMAKE_CURRENT_BINARY_DIR}/acl_vectors.cpp)
set_source_files_properties(${support_sources} PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(${test_sources} PROPERTIES COMPILE_OPTIONS -O0)

add_library(lanewise_test_objects OBJECT ${support_sources} ${test_sources})
lanewise_compile_options(lanewise_test_objects)
target_include_directories(lanewise_test_objects PRIVATE .)
target_compile_definitions(lanewise_test_objects PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(lanewise_test_objects PUBLIC lanewise_private doctest::doctest)

add_executable(lanewise_tests)
target_link_libraries(lanewise_tests PRIVATE lanewise_test_objects)
if(LANEWISE_SANITIZE)
  # This file would otherwise replace ASan's operator new.
  set_property(SOURCE support/allocations.cpp APPEND PROPERTY COMPILE_OPTIONS -fsanitize=address)
  # Of an inline function that the tests have too, the linker must meet the instrumented copy first.
  target_link_options(lanewise_tests PRIVATE
    "LINKER:--whole-archive,$<TARGET_FILE:lanewise_private>,--no-whole-archive")
endif()
add_test(NAME lanewise_tests COMMAND lanewise_tests)

# For emulators, which then need no libraries of their own.
add_executable(lanewise_tests_static EXCLUDE_FROM_ALL)
target_link_libraries(lanewise_tests_static PRIVATE lanewise_test_objects -static)

# Only the tests that have threads, for ThreadSanitizer.
add_executable(lanewise_thread_tests EXCLUDE_FROM_ALL
  main.cpp jit/code_test.cpp model/model_test.cpp runtime/concurrency_test.cpp
  runtime/thread_pool_test.cpp support/testing.cpp)
lanewise_compile_options(lanewise_thread_tests)
target_include_directories(lanewise_thread_tests PRIVATE .)
target_compile_definitions(lanewise_thread_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(lanewise_thread_tests PRIVATE lanewise_private doctest::doctest)
