cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS cpp/include/lanewise/version.h version_line REGEX "define LANEWISE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(lanewise VERSION ${version} LANGUAGES CXX
  DESCRIPTION "Fused SIMD tensor kernels for NumPy and C++")

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM" OR MSVC)
  message(FATAL_ERROR "Lanewise needs GCC or Clang, got ${CMAKE_CXX_COMPILER_ID}")
endif()
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
if(NOT DEFINED BUILD_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ON) # For this folder alone.
endif()

option(LANEWISE_INSTALL "Install the library, its headers and its package files" ${is_top_level})
option(LANEWISE_BUILD_ONCE "Make a clean build quicker, and rebuilding slower" OFF)
option(LANEWISE_PYTHON "Build the Python extension, and install in the layout of the wheel" OFF)
option(LANEWISE_TESTS "Build the C++ tests (needs doctest)" OFF)
option(LANEWISE_SANITIZE "Build with ASan and UBSan, for the C++ tests" OFF)
option(LANEWISE_SANITIZE_THREADS "Build with ThreadSanitizer, for lanewise_thread_tests" OFF)
option(LANEWISE_WERROR "Treat warnings as errors" OFF)

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(LANEWISE_PYTHON)
  if(NOT BUILD_SHARED_LIBS)
    message(FATAL_ERROR "LANEWISE_PYTHON needs the shared library, which plug-ins link to as well")
  endif()
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)

add_subdirectory(cpp/src)

if(LANEWISE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(LANEWISE_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
