dray_module(controller
  SOURCES controller.cpp evictor.cpp instruments.cpp lanes.cpp loop.cpp outlet.cpp overlay_churn.cpp reconciler.cpp
          sweeper.cpp upgrader.cpp watchdog.cpp workers.cpp
  PUBLIC dray_kube dray_telemetry)
