dray_module(plan
  SOURCES amending.cpp budgets.cpp coverage.cpp demand.cpp impact.cpp patch.cpp patch_coverage.cpp trust.cpp verdict.cpp
          drain.cpp events.cpp fence.cpp leftovers.cpp limit.cpp marking.cpp node_drain.cpp node_marks.cpp node_upgrade.cpp upgrade.cpp upgrade_target.cpp overlay.cpp
          restart.cpp rules.cpp taint.cpp watchdog.cpp write.cpp
  PUBLIC dray_fleet)
