dray_module(plan
  SOURCES amending.cpp budgets.cpp coverage.cpp drain.cpp events.cpp fence.cpp impact.cpp leftovers.cpp limit.cpp
          marking.cpp node_drain.cpp node_marks.cpp node_upgrade.cpp overlay.cpp patch.cpp patch_coverage.cpp
          restart.cpp rules.cpp taint.cpp trust.cpp unmet.cpp upgrade.cpp upgrade_target.cpp verdict.cpp watchdog.cpp
          write.cpp
  PUBLIC dray_fleet)
