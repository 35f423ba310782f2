cmake_minimum_required(VERSION 3.25)
project(dray VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2") # g++ 12 gives false warnings at -O3
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers)
add_compile_options(-fno-strict-aliasing) # Before 1.86, Boost's flat_map casts between two kinds of pair.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # False alarms inside std::string, std::variant and std::optional (GCC bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()

option(DRAY_TESTS "Build the tests and the simulated kubelet" ON)
option(DRAY_UNITY "Compile the files of each folder together" ON)
option(DRAY_FUZZ "Build the libFuzzer targets instead; needs clang" OFF)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CLI11 REQUIRED)
find_package(CURL 7.77 REQUIRED)
find_path(FMT_HEADERS fmt/format.h REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_path(SPDLOG_HEADERS spdlog/logger.h REQUIRED)
find_package(Threads REQUIRED)

# All but libc, libcurl, OpenSSL and simdjson is linked in. Debian has no archive of simdjson.
foreach(library re2 yaml)
  find_library(${library}_archive lib${library}.a REQUIRED)
endforeach()

include(cmake/module.cmake)

# A module may depend only on those before it.
foreach(module base calendar cel os api kube vendors fleet scheduler plan explain gpu nvml amdgpu kubelet telemetry controller cli agent)
  add_subdirectory(src/${module})
endforeach()

include(cmake/install.cmake)
include(cmake/portable.cmake)

if(DRAY_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(DRAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
