dray_module(plan PUBLIC dray_fleet dray_scheduler)
