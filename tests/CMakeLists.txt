find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

# Tests are compiled far more often than they are run for long.
add_compile_options(-O0)

add_library(simulated_kubelet STATIC support/simulated_kubelet.cpp)
target_include_directories(simulated_kubelet PUBLIC .)
target_link_libraries(simulated_kubelet PUBLIC dray_kube)
add_executable(simulated-kubelet support/simulated_kubelet_main.cpp)
target_link_libraries(simulated-kubelet PRIVATE simulated_kubelet)

# So that the compiler and the linter see it; ./dev fuzz builds the real thing.
add_library(fuzz_targets OBJECT fuzz/cel_fuzzer.cpp fuzz/parser_fuzzer.cpp)
target_include_directories(fuzz_targets PRIVATE .)
target_link_libraries(fuzz_targets PRIVATE dray_kube)

add_subdirectory(nvml)

add_library(test_support STATIC support/agent.cpp support/builders.cpp support/process.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC dray_controller dray_explain dray_gpu GTest::gmock GTest::gtest_main)
target_compile_definitions(test_support
  PUBLIC DRAY_PROGRAM="$<TARGET_FILE:dray>" DRAY_AGENT="$<TARGET_FILE:dray-agent>" DRAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
         DRAY_NVML_DIR="${CMAKE_CURRENT_BINARY_DIR}/nvml")
add_custom_target(tested-programs DEPENDS dray dray-agent nvml_current nvml_old)

add_executable(unit-tests
  unit/agent_test.cpp unit/api_test.cpp unit/base_test.cpp unit/cel_corpus_test.cpp unit/cel_test.cpp unit/cli_test.cpp
  unit/client_faults_test.cpp unit/completion_test.cpp unit/controller_test.cpp unit/corpus_test.cpp
  unit/doctor_test.cpp unit/drain_test.cpp unit/enforcement_test.cpp unit/files_test.cpp unit/fleet_test.cpp
  unit/gpu_test.cpp unit/impact_test.cpp unit/kubeconfig_test.cpp unit/node_drain_test.cpp unit/patch_test.cpp
  unit/reports_test.cpp unit/rollout.cpp unit/selector_test.cpp
  unit/summary_test.cpp unit/upgrade_test.cpp
  unit/watchdog_test.cpp unit/why_test.cpp unit/world.cpp)
target_link_libraries(unit-tests PRIVATE test_support rapidcheck PkgConfig::httplib)
add_dependencies(unit-tests tested-programs)
gtest_discover_tests(unit-tests NO_PRETTY_VALUES PROPERTIES LABELS unit ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 120)

dray_protos(driver_protos node/dra node/registration)
add_executable(test-dra-driver node/dra_driver.cpp)
target_link_libraries(test-dra-driver PRIVATE dray_kube driver_protos)

add_executable(cluster-tests
  node/dra_test.cpp node/guard_test.cpp node/peers.cpp node/real_node.cpp
  cluster/agent_test.cpp cluster/client_test.cpp cluster/control_plane.cpp cluster/controller_test.cpp cluster/cordon_test.cpp
  cluster/drain_test.cpp cluster/patch_test.cpp cluster/reports_test.cpp cluster/scenario.cpp
  cluster/node_drain_test.cpp cluster/selector_test.cpp cluster/upgrade_test.cpp cluster/why_test.cpp
  cluster/faults_test.cpp cluster/relay.cpp cluster/upgrades.cpp cluster/watchdog_test.cpp)
target_link_libraries(cluster-tests PRIVATE test_support simulated_kubelet dray_kubelet kubelet_protos)
target_compile_definitions(cluster-tests PRIVATE DRAY_TEST_DRIVER="$<TARGET_FILE:test-dra-driver>")
add_dependencies(cluster-tests tested-programs test-dra-driver)
set(DRAY_TESTS_LEFT_OUT "" CACHE STRING "The cluster tests not to run, as --gtest_filter has patterns")
# One entry for each control plane, since that takes seconds to start.
foreach(plane Plain134 Rules134 Upgrades134 Taints134 Shares134 Plain132 FaultsWithRules FaultsWithOverlays Deaf134
              Beta134 NoDra)
  add_test(NAME cluster.${plane} COMMAND cluster-tests --gtest_filter=${plane}*-${DRAY_TESTS_LEFT_OUT})
  set_tests_properties(cluster.${plane} PROPERTIES LABELS cluster TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "Running 0 tests")
endforeach()
# These have a real kubelet too.
foreach(plane Guard134 Kubelet134 Kubelet132 Dra134)
  add_test(NAME node.${plane} COMMAND sh -c "'${PROJECT_SOURCE_DIR}/scripts/node' check || exit 77; exec \"$0\" \"$1\""
                                      $<TARGET_FILE:cluster-tests> --gtest_filter=${plane}*)
  set_tests_properties(node.${plane} PROPERTIES LABELS node TIMEOUT 1800 SKIP_RETURN_CODE 77)
endforeach()

add_subdirectory(install)
