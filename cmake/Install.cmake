# The library, its headers, and what find_package(lanewise) and pkg-config read.
include(CMakePackageConfigHelpers)

install(TARGETS lanewise EXPORT lanewiseTargets)
install(DIRECTORY cpp/include/ TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(EXPORT lanewiseTargets NAMESPACE lanewise:: DESTINATION ${package_dir})
configure_file(cmake/lanewiseConfig.cmake.in lanewiseConfig.cmake @ONLY)
write_basic_package_version_file(lanewiseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/lanewiseConfig.cmake ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake
  DESTINATION ${package_dir})

# Paths are relative to the .pc file, since a wheel does not know where it will be unpacked.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(NOT BUILD_SHARED_LIBS)
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
  set(static_flags "-pthread ${dl_flags}")
endif()
configure_file(cmake/lanewise.pc.in lanewise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
