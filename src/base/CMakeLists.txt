dray_module(base
  SOURCES address.cpp encoding.cpp quantity.cpp spelling.cpp text.cpp time.cpp
  PUBLIC fmt::fmt)
