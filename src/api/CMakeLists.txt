dray_module(api
  PUBLIC dray_base Boost::json
  PRIVATE simdjson::simdjson Threads::Threads ${yaml_archive})
# simdjson's assertions would take a third of its time.
set_source_files_properties(encoding/document.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS $<$<CONFIG:Release>:NDEBUG>)
