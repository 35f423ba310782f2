dray_module(base
  SOURCES address.cpp encoding.cpp fmt.cpp quantity.cpp spelling.cpp text.cpp time.cpp)
target_include_directories(dray_base SYSTEM PUBLIC ${FMT_HEADERS})
