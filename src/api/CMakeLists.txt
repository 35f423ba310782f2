dray_module(api
  PUBLIC dray_base Boost::json
  PRIVATE ${yaml_archive})
