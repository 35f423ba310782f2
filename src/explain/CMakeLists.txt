dray_module(explain
  SOURCES demand.cpp doctor.cpp doctor_bugs.cpp doctor_claims.cpp doctor_pools.cpp doctor_restarts.cpp doctor_taints.cpp funnel.cpp
          ledger.cpp misspelling.cpp near_miss.cpp needs.cpp nodes.cpp replay.cpp search.cpp shortage.cpp summary.cpp supply.cpp
          why.cpp
  PUBLIC dray_plan)
