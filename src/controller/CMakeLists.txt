dray_module(controller PUBLIC dray_kube dray_plan dray_telemetry)
