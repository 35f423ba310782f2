dray_module(plan
  SOURCES budgets.cpp coverage.cpp drain.cpp events.cpp fence.cpp leftovers.cpp limit.cpp marking.cpp overlay.cpp
          rules.cpp taint.cpp write.cpp
  PUBLIC dray_fleet)
