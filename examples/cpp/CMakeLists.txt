# Builds against an installed Lanewise, or its sources with -DLANEWISE_SOURCE=FOLDER.
cmake_minimum_required(VERSION 3.20...4.0)
project(lanewise_examples LANGUAGES CXX)

if(LANEWISE_SOURCE)
  add_subdirectory(${LANEWISE_SOURCE} lanewise EXCLUDE_FROM_ALL)
else()
  find_package(lanewise REQUIRED)
endif()
enable_testing()

foreach(example residual_block convolution_block own_scheduler)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE lanewise::lanewise)
  add_test(NAME ${example} COMMAND ${example})
endforeach()

# It needs a model and a photograph: see ../models/README.md.
add_executable(classify_photo classify_photo.cpp)
target_link_libraries(classify_photo PRIVATE lanewise::lanewise)

find_package(Threads REQUIRED)
target_link_libraries(own_scheduler PRIVATE Threads::Threads)
