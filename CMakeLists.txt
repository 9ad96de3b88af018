cmake_minimum_required(VERSION 3.20...4.0)

file(STRINGS cpp/include/lanewise/version.h version_line REGEX "define LANEWISE_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(lanewise VERSION ${version} LANGUAGES CXX)

option(LANEWISE_PYTHON "Build the Python extension, and install in the layout of the wheel" OFF)
option(LANEWISE_TESTS "Build the C++ tests (needs doctest)" OFF)
option(LANEWISE_SANITIZE "Build with ASan and UBSan, for the C++ tests" OFF)
option(LANEWISE_WERROR "Treat warnings as errors" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(LANEWISE_PYTHON)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)

add_subdirectory(cpp/src)
include(cmake/Install.cmake)

if(LANEWISE_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(LANEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
