dray_module(vendors PUBLIC dray_base)
