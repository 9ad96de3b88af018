# The library, its headers, and what find_package(lanewise) reads.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(TARGETS lanewise EXPORT lanewise)
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewiseConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(lanewiseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake DESTINATION ${package_dir})
