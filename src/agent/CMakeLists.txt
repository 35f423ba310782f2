dray_module(agent
  SOURCES agent.cpp attribution.cpp board.cpp guard.cpp guard_memory.cpp kernel_log.cpp monitor.cpp options.cpp page.cpp
          plugin_finder.cpp sampler.cpp series.cpp tainter.cpp
  PUBLIC dray_kube dray_kubelet dray_nvml dray_telemetry
  PRIVATE CLI11::CLI11)
target_compile_definitions(dray_agent PRIVATE DRAY_VERSION="${PROJECT_VERSION}")

add_executable(dray-agent main.cpp)
target_link_libraries(dray-agent PRIVATE dray_agent)
