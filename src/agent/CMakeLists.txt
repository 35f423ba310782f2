dray_module(agent
  PUBLIC dray_amdgpu dray_kube dray_kubelet dray_nvml dray_telemetry
  PRIVATE CLI11::CLI11)
target_compile_definitions(dray_agent PRIVATE DRAY_VERSION="${PROJECT_VERSION}")
# The agent mostly waits, on every node, so its size counts for more than its speed.
target_compile_options(dray_agent PRIVATE $<$<CONFIG:Release>:-Os>)

add_executable(dray-agent main.cpp)
target_link_libraries(dray-agent PRIVATE dray_agent)
