cmake_minimum_required(VERSION 3.20)
project(host_runtime LANGUAGES CXX)

find_package(lanewise REQUIRED)
find_package(Threads REQUIRED)

add_executable(host_runtime main.cpp)
target_link_libraries(host_runtime PRIVATE lanewise::lanewise Threads::Threads)
