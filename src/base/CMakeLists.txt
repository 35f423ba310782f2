dray_module(base
  SOURCES address.cpp encoding.cpp quantity.cpp text.cpp time.cpp
  PUBLIC fmt::fmt)
