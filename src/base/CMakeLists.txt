dray_module(base)
target_include_directories(dray_base SYSTEM PUBLIC ${FMT_HEADERS})
set_property(SOURCE fmt.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON) # Its instantiations must come before any use.
