dray_module(explain PUBLIC dray_plan)
