dray_module(controller
  SOURCES controller.cpp evictor.cpp instruments.cpp lanes.cpp loop.cpp outlet.cpp overlay_churn.cpp reconciler.cpp
          upgrader.cpp workers.cpp
  PUBLIC dray_kube dray_telemetry)
