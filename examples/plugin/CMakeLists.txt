cmake_minimum_required(VERSION 3.20)
project(example_ops LANGUAGES CXX)

find_package(lanewise REQUIRED)

add_library(example_ops MODULE plugin.cpp prefix_sum.cpp stencil.cpp)
target_link_libraries(example_ops PRIVATE lanewise::lanewise)
set_target_properties(example_ops PROPERTIES CXX_VISIBILITY_PRESET hidden)
