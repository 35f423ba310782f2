dray_module(os PUBLIC dray_base Threads::Threads)
