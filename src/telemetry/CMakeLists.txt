dray_module(telemetry
  SOURCES log.cpp metrics.cpp server.cpp
  PUBLIC dray_base
  PRIVATE PkgConfig::httplib PkgConfig::prometheus spdlog::spdlog Threads::Threads)
