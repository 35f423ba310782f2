find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

# Tests are compiled far more often than they are run for long.
add_compile_options(-O0 $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>) # ccache needs the second.

add_library(simulated_kubelet STATIC support/simulated_agent.cpp support/simulated_kubelet.cpp)
target_include_directories(simulated_kubelet PUBLIC .)
target_link_libraries(simulated_kubelet PUBLIC dray_kube)
add_executable(simulated-kubelet support/simulated_kubelet_main.cpp)
target_link_libraries(simulated-kubelet PRIVATE simulated_kubelet)

# So that the compiler and the linter see it; ./dev fuzz builds the real thing.
add_library(fuzz_targets OBJECT fuzz/cel_fuzzer.cpp fuzz/parser_fuzzer.cpp)
target_include_directories(fuzz_targets PRIVATE .)
target_link_libraries(fuzz_targets PRIVATE dray_calendar dray_fleet dray_kube dray_kubelet)

add_subdirectory(nvml)

add_library(test_support STATIC support/agent.cpp support/builders.cpp support/main.cpp support/plugin_nodes.cpp
                                support/process.cpp support/world.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC dray_kube dray_plan GTest::gmock rapidcheck)
target_compile_definitions(test_support
  PUBLIC DRAY_PROGRAM="$<TARGET_FILE:dray>" DRAY_AGENT="$<TARGET_FILE:dray-agent>" DRAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
         DRAY_TEST_DRIVER="$<TARGET_FILE:test-dra-driver>" DRAY_NVML_DIR="${CMAKE_CURRENT_BINARY_DIR}/nvml")
target_precompile_headers(test_support PRIVATE support/precompiled.h)
add_custom_target(tested-programs DEPENDS dray dray-agent nvml_current nvml_old)

# Makes the program NAME-tests from every .cpp file in some folders.
function(test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "FOLDERS;LINKS;RUNS")
  list(TRANSFORM program_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${program_FOLDERS})
  add_executable(${name}-tests ${sources})
  target_link_libraries(${name}-tests PRIVATE test_support ${program_LINKS})
  target_precompile_headers(${name}-tests REUSE_FROM test_support)
  if(program_RUNS)
    add_dependencies(${name}-tests ${program_RUNS})
  endif()
endfunction()

add_custom_target(unit-tests)
function(unit_tests module)
  test_program(${module} FOLDERS unit/${module} ${ARGN})
  add_dependencies(unit-tests ${module}-tests)
  gtest_discover_tests(${module}-tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

unit_tests(api)
unit_tests(calendar)
unit_tests(cel)
unit_tests(kube LINKS PkgConfig::httplib RUNS dray)
unit_tests(fleet LINKS dray_explain RUNS dray)
unit_tests(plan LINKS dray_explain simulated_kubelet)
unit_tests(explain LINKS dray_explain)
unit_tests(controller LINKS dray_controller)
unit_tests(cli LINKS dray_cli RUNS dray dray-agent)
unit_tests(agent LINKS dray_agent RUNS tested-programs)
unit_tests(compatibility LINKS dray_agent RUNS tested-programs)

add_test(NAME support.AFilterThatMatchesNothingFails COMMAND sh -c "! \"$0\" --gtest_filter=NoSuchTest" $<TARGET_FILE:api-tests>)
set_tests_properties(support.AFilterThatMatchesNothingFails PROPERTIES LABELS unit)

dray_protos(driver_protos dra_driver/dra dra_driver/registration)
add_executable(test-dra-driver dra_driver/main.cpp)
target_link_libraries(test-dra-driver PRIVATE dray_kube driver_protos)

test_program(cluster FOLDERS cluster node
  LINKS simulated_kubelet dray_agent dray_controller dray_explain dray_kubelet kubelet_protos RUNS tested-programs test-dra-driver)
# One entry for each control plane, since that takes seconds to start.
foreach(plane Plain134 Rules134 Upgrades134 Taints134 Shares134 Plain132 FaultsWithRules FaultsWithOverlays Deaf134
              Beta134 NoDra Mixed134 MixedRules134 Plugins132 Plugins134 Time134 TimeRules134 Repairs134)
  add_test(NAME cluster.${plane} COMMAND cluster-tests --gtest_filter=${plane}*)
  set_tests_properties(cluster.${plane} PROPERTIES LABELS cluster TIMEOUT 1200)
endforeach()
# These have a real kubelet too.
foreach(plane Guard134 Kubelet134 Kubelet132 Withhold134 Withhold132 Dra134 Restore134 RepairDra134 RepairPlugin132)
  add_test(NAME node.${plane} COMMAND sh -c "'${PROJECT_SOURCE_DIR}/scripts/node' check || exit 77; exec \"$0\" \"$1\""
                                      $<TARGET_FILE:cluster-tests> --gtest_filter=${plane}*)
  set_tests_properties(node.${plane} PROPERTIES LABELS node TIMEOUT 1800 SKIP_RETURN_CODE 77)
endforeach()

add_subdirectory(install)
