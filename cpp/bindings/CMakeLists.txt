find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 3.0 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_native NO_EXTRAS ${sources})
lanewise_compile_options(_native)
target_include_directories(_native PRIVATE .)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_native PRIVATE lanewise)
set_target_properties(_native PROPERTIES
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _native DESTINATION .)
target_compile_options(_native PRIVATE $<$<CONFIG:Release>:-O2>)

# Parsing and instantiating pybind11 for each file would otherwise take most of the build.
set_source_files_properties(module.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
if(LANEWISE_BUILD_ONCE)
  # As one file, so no two may define the same private name.
  set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(_native PRIVATE -Wno-shadow)
else()
  target_precompile_headers(_native PRIVATE numpy_api.h)
endif()
