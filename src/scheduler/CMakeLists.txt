dray_module(scheduler PUBLIC dray_fleet)
