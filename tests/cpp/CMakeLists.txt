find_package(doctest REQUIRED)

# Optimising the test bodies would cost far more time than it saves.
file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(lanewise_tests main.cpp ${test_sources})
lanewise_compile_options(lanewise_tests)
target_compile_options(lanewise_tests PRIVATE -O0)
target_compile_definitions(lanewise_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(lanewise_tests PRIVATE lanewise_private doctest::doctest)
add_test(NAME lanewise_tests COMMAND lanewise_tests)
