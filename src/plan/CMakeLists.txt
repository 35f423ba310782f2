dray_module(plan PUBLIC dray_calendar dray_fleet dray_scheduler)
