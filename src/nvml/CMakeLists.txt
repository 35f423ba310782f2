dray_module(nvml
  PUBLIC dray_gpu
  PRIVATE ${CMAKE_DL_LIBS})
