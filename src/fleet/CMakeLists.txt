dray_module(fleet
  SOURCES fleet.cpp pool.cpp select.cpp target.cpp users.cpp view.cpp
  PUBLIC dray_api)
