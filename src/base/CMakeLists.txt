dray_module(base
  SOURCES encoding.cpp quantity.cpp text.cpp time.cpp
  PUBLIC fmt::fmt)
