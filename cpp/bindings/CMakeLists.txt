find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(pybind11 3.0 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(_native NO_EXTRAS ${sources})
lanewise_compile_options(_native)
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(_native PRIVATE lanewise)
set_target_properties(_native PROPERTIES
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _native DESTINATION .)
# Parsing and optimising pybind11 would otherwise take most of the build.
target_precompile_headers(_native PRIVATE numpy_api.h)
target_compile_options(_native PRIVATE $<$<CONFIG:Release>:-O2>)
set_source_files_properties(module.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
