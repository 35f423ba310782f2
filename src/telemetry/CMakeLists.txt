# OpenSSL stays a shared library: libcurl loads it anyway, and it gets security updates without a new build of dray.
find_package(OpenSSL 3 REQUIRED)
find_library(crypt_archive libcrypt.a REQUIRED)

dray_module(telemetry
  PUBLIC dray_base
  PRIVATE dray_api dray_os OpenSSL::SSL ${crypt_archive} ${yaml_archive})
target_include_directories(dray_telemetry SYSTEM PRIVATE ${SPDLOG_HEADERS})
target_compile_definitions(dray_telemetry PRIVATE SPDLOG_FMT_EXTERNAL)
