dray_module(gpu
  SOURCES counters.cpp health.cpp health_codec.cpp health_taint.cpp locate.cpp tenancy.cpp xid.cpp
  PUBLIC dray_plan)
