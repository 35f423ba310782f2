dray_module(gpu PUBLIC dray_plan)
