dray_module(fleet
  SOURCES capacity.cpp expression.cpp facet.cpp fleet.cpp holdings.cpp matching.cpp patching.cpp pool.cpp select.cpp target.cpp users.cpp view.cpp
  PUBLIC dray_api dray_cel)
