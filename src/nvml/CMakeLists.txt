dray_module(nvml
  SOURCES library.cpp readings.cpp session.cpp
  PUBLIC dray_gpu
  PRIVATE ${CMAKE_DL_LIBS})
