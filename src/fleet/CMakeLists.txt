dray_module(fleet PUBLIC dray_api dray_cel dray_vendors)
