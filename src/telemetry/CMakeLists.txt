dray_module(telemetry
  PUBLIC dray_base
  PRIVATE ${event_extra_archive} ${event_pthreads_archive} ${event_core_archive} Threads::Threads)
target_include_directories(dray_telemetry SYSTEM PRIVATE ${SPDLOG_HEADERS})
target_compile_definitions(dray_telemetry PRIVATE SPDLOG_FMT_EXTERNAL)
